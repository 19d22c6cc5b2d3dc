/* The memory of a small made-up JVM, with its tables, for the unit tests and the fuzzer.
 *
 * Each of its threads is in Unsafe.park, interpreted, under Account.debit, which is inlined into
 * Account.transfer. All fields of the JVM's structures have different offsets. */
#pragma once

#include "runtime/readers/hotspot/reader.h"
#include "runtime/readers/runtime_ops.h"
#include "threadtop/symbols/shared_stacks.h"

#include <assert.h>
#include <string.h>

enum {
    IMAGE_START = 0x100000,
    IMAGE_SIZE = 96 << 10,
    IMAGE_STRUCT = 1024, /* the size of each of the JVM's structures */
    IMAGE_OBJECT = 64,
    IMAGE_SEGMENT_SHIFT = 7,
    IMAGE_CODE_SIZE = 4096,
    IMAGE_THREADS = 3,
    IMAGE_FIRST_TID = 100,
    IMAGE_MAX_WRITES = 2048,
    IMAGE_FIRST_LINE = 40, /* of each method, at bci 0; the next line begins at bci 4 */
};

/* The offsets of fields in objects. */
enum {
    AT_CLASS = 8,
    AT_FIRST = 16,
    AT_EETOP = 24,
    AT_BLOCKER = 32,
    AT_STATUS = 40,
    AT_HOLDER = 48
};

struct image_thread {
    uint64_t address, object, stack, futex;
};

struct image {
    struct vm_layout vm;
    struct language_host host;
    struct shared_stacks stacks;
    nanos now;
    unsigned reads;

    uint64_t exports, heap, interpreter, call_stub, nmethod, compiled_pc;
    uint64_t object_class, thread_class, string_class, bytes_class, lock_class, account_class;
    uint64_t park, transfer;
    struct image_thread threads[IMAGE_THREADS];

    size_t used, write_count;
    uint64_t writes[IMAGE_MAX_WRITES]; /* the addresses that hold something */
    uint8_t bytes[IMAGE_SIZE];
};

static const struct image_row {
    const char *member, *name;
    size_t offset;
} image_rows[] = {
#define FIRST_NAME(name, ...) name
#define VM(member, since, until, ...)                                                              \
    {#member, FIRST_NAME(__VA_ARGS__, ), offsetof(struct vm_layout, member)},
#include "runtime/readers/hotspot/layout.def"
#undef VM
};

/* The exported variables, by the endings of their names. All tables have entries of one layout. */
enum { ENTRY_TYPE = 0, ENTRY_NAME = 8, ENTRY_STATIC = 16, ENTRY_VALUE = 24, ENTRY_SIZE = 32 };
static const struct image_export {
    const char *ending;
    uint64_t value;
} image_exports[] = {
    {"Structs"},
    {"Types"},
    {"Constants"},
    {"Stride", ENTRY_SIZE},
    {"TypeNameOffset", ENTRY_TYPE},
    {"NameOffset", ENTRY_NAME},
    {"IsStaticOffset", ENTRY_STATIC},
    {"Offset", ENTRY_VALUE},
};

static inline uint64_t image_allocate(struct image *image, size_t size)
{
    uint64_t address = IMAGE_START + image->used;
    image->used += (size + 15) / 16 * 16;
    assert(image->used <= IMAGE_SIZE);
    return address;
}

static inline void image_write(struct image *image, uint64_t address, const void *bytes,
                               size_t size)
{
    memcpy(image->bytes + (address - IMAGE_START), bytes, size);
    if (image->write_count < IMAGE_MAX_WRITES)
        image->writes[image->write_count++] = address;
}

static inline void image_put(struct image *image, uint64_t address, uint64_t value)
{
    image_write(image, address, &value, sizeof value);
}

static inline uint64_t image_get(const struct image *image, uint64_t address)
{
    uint64_t value;
    memcpy(&value, image->bytes + (address - IMAGE_START), sizeof value);
    return value;
}

static inline uint64_t image_copy(struct image *image, const void *bytes, size_t size)
{
    uint64_t address = image_allocate(image, size + 1);
    image_write(image, address, bytes, size);
    return address;
}

static inline uint64_t image_word(struct image *image, uint64_t value)
{
    return image_copy(image, &value, sizeof value);
}

static inline void image_put_handle(struct image *image, uint64_t address, uint64_t object)
{
    image_put(image, address, image->vm.version == 11 ? object : image_word(image, object));
}

/* A number below 191 in UNSIGNED5. */
static inline uint8_t image_number(const struct image *image, unsigned number)
{
    return (uint8_t)(number + (image->vm.version >= 21));
}

static inline void image_choose_layout(struct image *image)
{
    struct vm_layout *vm = &image->vm;
    uint64_t offset = 0;
    ARRAY_EACH (row, image_rows) {
        bool is_static = strcmp(row->member + strlen(row->member) - 3, "_at") == 0;
        uint64_t value = is_static ? image_allocate(image, WORD) : (offset += WORD);
        memcpy((char *)image + offsetof(struct image, vm) + row->offset, &value, sizeof value);
    }
    assert(offset < IMAGE_STRUCT);
    vm->pool_size = vm->const_method_size = vm->flag_size = offset + WORD;
    vm->symbol_length = vm->anchor_sp = vm->space_low = vm->block_used = vm->lock_stack_top = 0;
    vm->symbol_body = vm->anchor_pc = vm->space_high = vm->block_size = vm->lock_stack_base = WORD;
    vm->anchor_fp = 2 * (uint64_t)WORD;
    vm->code_heap_memory = vm->wrapper_anchor = 0;
    vm->thread_anchor = offset + WORD;
    vm->thread_lock_stack = vm->thread_anchor + 3 * (uint64_t)WORD;
    vm->being_initialized = 3;
    vm->fully_initialized = 4;
    vm->method_hidden = 8;
    vm->mark_class_shift = 42;
}

static inline void image_add_tables(struct image *image)
{
    enum { FIELDS, SIZES, CONSTANTS, TABLES };
    uint64_t next[TABLES];
    image->exports = image_allocate(image, ARRAY_LEN(image_exports) * WORD);
    for (size_t i = 0; i < ARRAY_LEN(image_exports); i++) {
        if (i < TABLES)
            next[i] = image_allocate(image, (ARRAY_LEN(image_rows) + 1) * ENTRY_SIZE);
        image_put(image, image->exports + i * WORD, i < TABLES ? next[i] : image_exports[i].value);
    }
    ARRAY_EACH (row, image_rows) {
        const char *name = row->name, *field = strstr(name, "::_");
        int table = field ? FIELDS : strncmp(name, "sizeof ", 7) == 0 ? SIZES : CONSTANTS;
        const char *type = table == SIZES ? name + 7 : name;
        uint64_t entry = next[table], value;
        next[table] += ENTRY_SIZE;
        image_put(image, entry + ENTRY_TYPE,
                  image_copy(image, type, field ? (size_t)(field - type) : strlen(type)));
        name = field ? field + 2 : name;
        image_put(image, entry + ENTRY_NAME, image_copy(image, name, strlen(name)));
        memcpy(&value, (char *)&image->vm + row->offset, sizeof value);
        image_put(image, entry + ENTRY_VALUE, value);
    }
}

/* Returns its index in the pool. */
static inline unsigned image_add_constant(struct image *image, uint64_t pool, const char *text)
{
    uint64_t symbol = image_word(image, strlen(text));
    image_allocate(image, strlen(text));
    image_write(image, symbol + image->vm.symbol_body, text, strlen(text));
    uint64_t index = image_get(image, pool + image->vm.pool_length);
    image_put(image, pool + image->vm.pool_size + index * WORD, symbol);
    image_put(image, pool + image->vm.pool_length, index + 1);
    return (unsigned)index;
}

/* `fields` ends with NULL. They are a word apart, from AT_FIRST. */
static inline uint64_t image_add_class(struct image *image, const char *name,
                                       const char *const *fields)
{
    const struct vm_layout *vm = &image->vm;
    uint64_t class = image_allocate(image, IMAGE_STRUCT),
             pool = image_allocate(image, IMAGE_STRUCT);
    image_add_constant(image, pool, name);
    image_put(image, class + vm->class_name, image_get(image, pool + vm->pool_size));
    image_put(image, class + vm->class_super, image->object_class);
    image_put(image, class + vm->class_constants, pool);
    image_put(image, class + vm->class_init_state, vm->fully_initialized);
    image_put(image, pool + vm->pool_holder, class);
    image_put(image, (vm->version == 11 ? class : pool) + vm->source_file_index,
              image_add_constant(image, pool, "Bank.java"));

    uint64_t array = image_allocate(image, 128), at = array + sizeof(uint32_t);
    unsigned count = 0;
    while (fields && fields[count])
        count++;
    image_put(image, array, 60);
    if (vm->version >= 21) {
        image_write(image, at, (uint8_t[]){image_number(image, count), 1}, 2);
        at += 2;
    }
    for (unsigned i = 0; i < count; i++) {
        unsigned index = image_add_constant(image, pool, fields[i]), offset = AT_FIRST + i * WORD;
        uint8_t stream[] = {image_number(image, index), 1, image_number(image, offset), 1, 1};
        uint16_t slots[] = {0, (uint16_t)index, 0, 0, (uint16_t)(offset << 2 | 1), 0};
        size_t size = vm->version >= 21 ? sizeof stream : sizeof slots;
        image_write(image, at, vm->version >= 21 ? (void *)stream : slots, size);
        at += size;
    }
    image_put(image, class + vm->class_fields, array);
    image_put(image, class + vm->class_field_count, count);
    return class;
}

static inline uint64_t image_add_method(struct image *image, uint64_t class, const char *name,
                                        unsigned code_size)
{
    const struct vm_layout *vm = &image->vm;
    uint64_t method = image_allocate(image, IMAGE_STRUCT),
             body = image_allocate(image, IMAGE_STRUCT);
    uint64_t pool = image_get(image, class + vm->class_constants);
    image_put(image, method + vm->method_const, body);
    image_put(image, body + vm->const_method_pool, pool);
    image_put(image, body + vm->const_method_name, image_add_constant(image, pool, name));
    image_put(image, body + vm->const_method_words, IMAGE_STRUCT / WORD);
    image_put(image, body + vm->const_method_code_size, code_size);
    image_put(image, body + vm->const_method_flags, code_size > 0);
    uint8_t lines[] = {255, image_number(image, 0), image_number(image, 2 * IMAGE_FIRST_LINE),
                       4 << 3 | 1, 0};
    image_write(image, body + vm->const_method_size + code_size, lines, sizeof lines);
    return method;
}

/* Compiles `transfer` with `callee` inlined, at the one place that there is for an nmethod. */
static inline void image_compile(struct image *image, uint64_t callee, unsigned compile_id)
{
    enum { CODE = IMAGE_STRUCT, METADATA = CODE + 64, PCS = METADATA + 16, SCOPES = PCS + 16 };
    const struct vm_layout *vm = &image->vm;
    uint64_t blob = image->nmethod, base = vm->version >= 25 ? 0 : blob;
    image->compiled_pc = blob + CODE + 32;
    image_put(image, blob - vm->block_size + vm->block_used, true);
    image_put(image, blob + vm->blob_name, image_copy(image, "nmethod", strlen("nmethod")));
    image_put(image, blob + vm->blob_size, SCOPES + 32);
    image_put(image, blob + vm->blob_frame_size, 4);
    image_put(image, blob + vm->blob_frame_complete, 8);
    image_put(image, blob + vm->blob_code, base + CODE);
    image_put(image, blob + vm->blob_mutable_data, blob + METADATA);
    image_put(image, blob + vm->nmethod_immutable_data, blob);
    image_put(image, blob + vm->nmethod_method, image->transfer);
    image_put(image, blob + vm->nmethod_id, compile_id);
    image_put(image, blob + vm->nmethod_deopt, base + CODE + 48);
    image_put(image, blob + vm->nmethod_metadata, METADATA);
    image_put(image, blob + vm->nmethod_pcs, PCS);
    image_put(image, blob + vm->nmethod_pcs_end, SCOPES);
    image_put(image, blob + vm->nmethod_scopes, base + SCOPES);
    image_put(image, blob + METADATA, image->transfer);
    image_put(image, blob + METADATA + WORD, callee);
    image_write(image, blob + PCS, (uint32_t[]){32, 4}, 2 * sizeof(uint32_t));
    /* At 1: no caller, the first method, bci 0. At 4: that caller, the second method, bci 5. */
    static const uint8_t scopes[] = {0, 0, 1, 1, 1, 2, 6};
    for (size_t i = 0; i < sizeof scopes; i++)
        image_write(image, blob + SCOPES + i, &(uint8_t){image_number(image, scopes[i])}, 1);
}

static inline void image_add_code(struct image *image)
{
    enum { SEGMENTS = IMAGE_CODE_SIZE >> IMAGE_SEGMENT_SHIFT, NMETHOD_SEGMENT = 4 };
    const struct vm_layout *vm = &image->vm;
    image->used = (image->used + IMAGE_STRUCT - 1) / IMAGE_STRUCT * IMAGE_STRUCT;
    uint64_t code = image_allocate(image, IMAGE_CODE_SIZE), map = image_allocate(image, SEGMENTS);
    for (unsigned i = NMETHOD_SEGMENT; i < SEGMENTS; i++)
        image_write(image, map + i, &(uint8_t){(uint8_t)(i - NMETHOD_SEGMENT)}, 1);
    image->interpreter = code + 64;
    image->call_stub = code + 32;
    image->nmethod = code + (NMETHOD_SEGMENT << IMAGE_SEGMENT_SHIFT) + vm->block_size;

    uint64_t all = image_allocate(image, IMAGE_STRUCT); /* the heap, its array and the StubQueue */
    image_put(image, all + vm->code_heap_memory + vm->space_low, code);
    image_put(image, all + vm->code_heap_memory + vm->space_high, code + IMAGE_CODE_SIZE);
    image_put(image, all + vm->code_heap_segment_map, map);
    image_put(image, all + vm->code_heap_segment_shift, IMAGE_SEGMENT_SHIFT);
    image_put(image, all + vm->array_length, 1);
    image_put(image, all + vm->array_data, image_word(image, all));
    image_put(image, all + vm->stub_queue_buffer, image->interpreter);
    image_put(image, all + vm->stub_queue_limit, 64);
    image_put(image, vm->code_heaps_at, all);
    image_put(image, vm->interpreter_at, all);
    image_put(image, vm->call_stub_return_at, image->call_stub);
    image_compile(image, image_add_method(image, image->account_class, "debit", 8), 1);
}

static inline uint64_t image_add_object(struct image *image, uint64_t class, uint64_t first_field)
{
    uint64_t object = image_allocate(image, IMAGE_OBJECT);
    image_put(image, object, 1);
    image_put(image, object + AT_CLASS, class);
    image_put(image, object + AT_FIRST, first_field);
    return object;
}

/* In words from the stack's start. */
enum {
    STACK_INTERPRETER_FP = 12,
    STACK_COMPILED_SP = 14,
    STACK_STUB_SP = 18,
    STACK_STUB_FP = 26,
    STACK_WRAPPER = 28,
    STACK_WORDS = 32,
};

static inline uint64_t image_slot(const struct image_thread *thread, int slot)
{
    return thread->stack + (uint64_t)slot * WORD;
}

static inline void image_add_stack(struct image *image, struct image_thread *thread)
{
    const struct vm_layout *vm = &image->vm;
    thread->stack = image_allocate(image, (size_t)STACK_WORDS * WORD);
    image_put(image, thread->address + vm->thread_stack_base, image_slot(thread, STACK_WORDS));
    image_put(image, thread->address + vm->thread_stack_size, (uint64_t)STACK_WORDS * WORD);
    uint64_t anchor = thread->address + vm->thread_anchor;
    image_put(image, anchor + vm->anchor_sp, image_slot(thread, 2));
    image_put(image, anchor + vm->anchor_fp, image_slot(thread, STACK_INTERPRETER_FP));
    image_put(image, image_slot(thread, 1), image->interpreter);
    image_put(image, image_slot(thread, STACK_INTERPRETER_FP - 3), image->park);
    image_put(image, image_slot(thread, STACK_INTERPRETER_FP - 1),
              image_slot(thread, STACK_COMPILED_SP));
    image_put(image, image_slot(thread, STACK_INTERPRETER_FP + 1), image->compiled_pc);
    image_put(image, image_slot(thread, STACK_STUB_SP - 2), image_slot(thread, STACK_STUB_FP));
    image_put(image, image_slot(thread, STACK_STUB_SP - 1), image->call_stub);
    image_put(image, image_slot(thread, STACK_STUB_FP - 6), image_slot(thread, STACK_WRAPPER));
}

static inline void image_add_thread(struct image *image, int index, uint64_t list)
{
    const struct vm_layout *vm = &image->vm;
    struct image_thread *thread = &image->threads[index];
    uint64_t bytes = image_add_object(image, image->bytes_class, strlen("teller"));
    image_write(image, bytes + AT_FIRST + (vm->version >= 25 ? 4 : 8), "teller", strlen("teller"));
    thread->address = image_allocate(image, IMAGE_STRUCT);
    thread->object = image_add_object(image, image->thread_class,
                                      image_add_object(image, image->string_class, bytes));
    image_put(image, thread->object + AT_EETOP, thread->address);
    image_put(image, thread->object + AT_STATUS, STATUS_PARKED);
    image_put(image, thread->object + AT_HOLDER, thread->object);
    image_put_handle(image, thread->address + vm->thread_object, thread->object);
    image_put_handle(image, thread->address + vm->thread_mounted, thread->object);
    image_put(image, thread->address + vm->thread_os_thread, thread->address);
    image_put(image, thread->address + vm->os_thread_id, IMAGE_FIRST_TID + (uint64_t)index);
    image_put(image, thread->address + vm->thread_owner_id, 10 + (uint64_t)index);
    image_put(image, thread->address + vm->thread_terminated, vm->not_terminated);
    image_put(image, thread->address + vm->thread_next, image_get(image, vm->first_thread_at));
    image_put(image, vm->first_thread_at, thread->address);
    image_put(image, list + (uint64_t)index * WORD, thread->address);
    thread->futex = image_allocate(image, IMAGE_OBJECT) + IMAGE_OBJECT - WORD;
    image_add_stack(image, thread);
}

static inline void image_park(struct image *image, int waiter, uint64_t blocker)
{
    image_put(image, image->threads[waiter].object + AT_BLOCKER, blocker);
}

static inline uint64_t image_add_lock(struct image *image, int owner)
{
    return image_add_object(image, image->lock_class, image->threads[owner].object);
}

static inline void image_enter_monitor(struct image *image, int waiter, int owner)
{
    const struct vm_layout *vm = &image->vm;
    uint64_t monitor = image_allocate(image, IMAGE_STRUCT);
    image_put_handle(image, monitor + vm->monitor_object,
                     image_add_object(image, image->account_class, 0));
    image_put(image, monitor + vm->monitor_owner,
              vm->version >= 25 ? 10 + (uint64_t)owner : image_slot(&image->threads[owner], 4));
    image_put(image, image->threads[waiter].address + vm->thread_pending_monitor, monitor);
}

static inline size_t image_read(void *context, uint64_t address, void *buffer, size_t size)
{
    struct image *image = context;
    uint64_t offset = address - IMAGE_START;
    image->reads++;
    if (offset >= IMAGE_SIZE)
        return 0;
    size = size < IMAGE_SIZE - offset ? size : IMAGE_SIZE - offset;
    memcpy(buffer, image->bytes + offset, size);
    return size;
}

static inline uint64_t image_symbol(void *context, const char *modules, const char *name)
{
    const struct image *image = context;
    for (size_t i = 0; i < ARRAY_LEN(image_exports); i++) {
        size_t len = strlen(image_exports[i].ending);
        if (strlen(name) > len && strcmp(name + strlen(name) - len, image_exports[i].ending) == 0)
            return image->exports + i * WORD;
    }
    return 0;
}

static inline const struct frame *image_keep_frame(void *context, struct frame frame)
{
    return shared_stacks_keep_frame(&((struct image *)context)->stacks, frame);
}

static inline enum abi image_abi(void *context, const char *modules)
{
    return ABI_X86_64;
}

static inline const struct stack *image_unwind(void *context, const struct snapshot *snapshot)
{
    return NULL;
}

static inline nanos image_now(void *context)
{
    return ((struct image *)context)->now;
}

static inline void image_add_classes(struct image *image)
{
    image->object_class = image_add_class(image, "java/lang/Object", NULL);
    image->thread_class = image_add_class(
        image, "java/lang/Thread",
        (const char *[]){"name", "eetop", "parkBlocker", "threadStatus", "holder", NULL});
    image->string_class =
        image_add_class(image, "java/lang/String", (const char *[]){"value", "coder", NULL});
    image->bytes_class = image_add_class(image, "[B", NULL);
    image->lock_class = image_add_class(image, "java/util/concurrent/locks/ReentrantLock$Sync",
                                        (const char *[]){"exclusiveOwnerThread", NULL});
    image->account_class = image_add_class(image, "org/bank/Account", NULL);
    image->park = image_add_method(image, image_add_class(image, "jdk/internal/misc/Unsafe", NULL),
                                   "park", 0);
    image->transfer = image_add_method(image, image->account_class, "transfer", 8);
    image_put(image, image->vm.thread_class_at, image->thread_class);
}

static inline struct image *image_new(int version)
{
    struct image *image = NEW(struct image);
    const struct vm_layout *vm = &image->vm;
    image->host = (struct language_host){.memory = {.read = image_read, .context = image},
                                         .stacks = &image->stacks,
                                         .context = image,
                                         .symbol = image_symbol,
                                         .keep_frame = image_keep_frame,
                                         .unwind = image_unwind,
                                         .abi = image_abi,
                                         .now = image_now};
    shared_stacks_init(&image->stacks);
    image->now = SECOND;
    image->vm.version = version;
    image_choose_layout(image);
    image_add_tables(image);
    image_put(image, vm->version_at, (uint64_t)version);
    image->heap = image_allocate(image, IMAGE_STRUCT); /* and the ThreadsList */
    image_put(image, vm->heap_at, image->heap);
    image_put(image, image->heap + vm->heap_collections, 0);
    image_add_classes(image);
    image_add_code(image);
    uint64_t list = image_allocate(image, (size_t)IMAGE_THREADS * WORD);
    image_put(image, vm->thread_list_at, image->heap);
    image_put(image, image->heap + vm->list_threads, list);
    image_put(image, image->heap + vm->list_length, IMAGE_THREADS);
    for (int i = 0; i < IMAGE_THREADS; i++)
        image_add_thread(image, i, list);
    return image;
}

static inline void image_free(struct image *image)
{
    shared_stacks_free(&image->stacks);
    free(image);
}

static inline struct snapshot image_snapshot(const struct image *image, int index, int first_slot)
{
    uint64_t sp = image_slot(&image->threads[index], first_slot);
    return (struct snapshot){.abi = ABI_X86_64,
                             .sp = sp,
                             .bytes = image->bytes + (sp - IMAGE_START),
                             .size = (size_t)(STACK_WORDS - first_slot) * WORD};
}

static inline enum reading_result image_read_thread(struct image *image, void *reader, int index,
                                                    struct thread_reading *reading)
{
    struct snapshot snapshot = image_snapshot(image, index, 0);
    struct call call = {.args = {image->threads[index].futex}, .sp = snapshot.sp};
    struct thread_query query = {
        .tid = IMAGE_FIRST_TID + index, .call = &call, .snapshot = &snapshot};
    *reading = (struct thread_reading){0};
    return hotspot_ops.language->read_thread(reader, &query, reading);
}
