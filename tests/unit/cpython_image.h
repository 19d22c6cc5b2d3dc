/* A small made-up CPython process, for the unit tests and the fuzzer. It has two threads: `worker`
 * waits in Account.withdraw for an RLock, and `holder` has that lock and the GIL. */
#pragma once

#include "runtime/readers/cpython/layout.h"
#include "runtime/readers/runtime_ops.h"
#include "threadtop/symbols/shared_stacks.h"

#include <string.h>

enum { IMAGE_START = 0x10000, IMAGE_SIZE = 24 << 10 };
enum { IMAGE_PID = 100, WORKER_TID = 101, HOLDER_TID = 102, IMAGE_PTHREAD_TID = 48 };
enum { IMAGE_X86_64_FUTEX = 202, IMAGE_BYTECODE_OFFSET = 4 };

struct image {
    struct py_layout layout;
    struct language_host host;
    struct shared_stacks stacks;
    size_t used;
    unsigned reads;
    void (*after_read)(struct image *image); /* may change the memory, as a running program does */
    uint64_t runtime, version, tid_description, interpreter, gil;
    uint64_t metatype, code_type, string_type, bytes_type, tuple_type, dict_type;
    uint64_t worker, holder, holder_pthread; /* two thread states, and a pthread_t */
    uint64_t withdraw, top_frame, rlock, semaphore;
    uint8_t bytes[IMAGE_SIZE];
};

static inline void image_put(struct image *image, uint64_t address, uint64_t value, size_t size)
{
    memcpy(image->bytes + (address - IMAGE_START), &value, size);
}

static inline void image_word(struct image *image, uint64_t address, uint64_t value)
{
    image_put(image, address, value, PY_WORD);
}

static inline uint64_t image_allocate(struct image *image, size_t size)
{
    uint64_t address = IMAGE_START + image->used;
    image->used += (size + PY_WORD - 1) / PY_WORD * PY_WORD;
    if (image->used > IMAGE_SIZE)
        abort();
    return address;
}

static inline uint64_t image_object(struct image *image, uint64_t type, size_t size)
{
    uint64_t object = image_allocate(image, size);
    image_word(image, object + PY_OBJECT_TYPE, type);
    return object;
}

static inline uint64_t image_type(struct image *image, const char *name)
{
    uint64_t type = image_object(image, image->metatype, PY_TYPE_DICT_OFFSET + PY_WORD);
    uint64_t text = image_allocate(image, strlen(name) + 1);
    memcpy(image->bytes + (text - IMAGE_START), name, strlen(name) + 1);
    image_word(image, type + PY_TYPE_NAME, text);
    return type;
}

/* Of `count` characters of `width` bytes. */
static inline uint64_t image_wide_string(struct image *image, const void *units, size_t count,
                                         size_t width, bool ascii)
{
    enum { KIND_SHIFT = 2, COMPACT = 1 << 5, ASCII = 1 << 6 };
    size_t start = ascii ? image->layout.object.ascii_text : image->layout.object.other_text;
    uint64_t string = image_object(image, image->string_type, start + count * width);
    image_word(image, string + PY_STRING_LENGTH, count);
    image_word(image, string + PY_STRING_STATE,
               width << KIND_SHIFT | COMPACT | (ascii ? ASCII : 0));
    memcpy(image->bytes + (string + start - IMAGE_START), units, count * width);
    return string;
}

static inline uint64_t image_string(struct image *image, const char *text)
{
    return image_wide_string(image, text, strlen(text), 1, true);
}

/* An instance with one attribute, in a dictionary of its own. */
static inline uint64_t image_instance(struct image *image, const char *type_name, uint64_t key,
                                      uint64_t value)
{
    enum { DICT_OFFSET = 16, INDEX_BYTES = 8, LOG2_INDEX_BYTES = 3, ENTRY_SIZE = 24 };
    bool is_old = image->layout.minor < 11;
    size_t header = is_old ? 40 : 32;
    uint64_t keys = image_allocate(image, header + INDEX_BYTES + ENTRY_SIZE);
    image_word(image, keys + PY_WORD, is_old ? INDEX_BYTES : LOG2_INDEX_BYTES << 8);
    image_word(image, keys + header - PY_WORD, 1);
    image_word(image, keys + header + INDEX_BYTES + PY_WORD, key);
    image_word(image, keys + header + INDEX_BYTES + PY_WORD + PY_WORD, value);
    uint64_t dict = image_object(image, image->dict_type, PY_DICT_VALUES + PY_WORD);
    image_word(image, dict + PY_DICT_KEYS, keys);
    uint64_t type = image_type(image, type_name);
    image_word(image, type + PY_TYPE_DICT_OFFSET, DICT_OFFSET);
    uint64_t instance = image_object(image, type, DICT_OFFSET + PY_WORD);
    image_word(image, instance + DICT_OFFSET, dict);
    return instance;
}

/* It has one local variable. All its instructions are on the line after its first. */
static inline uint64_t image_code(struct image *image, const char *name, const char *file, int line)
{
    enum { CODE_SIZE = 224, TABLE_SIZE = 2 };
    const struct py_layout *layout = &image->layout;
    uint64_t table = image_object(image, image->bytes_type, PY_BYTES_DATA + PY_WORD);
    image_word(image, table + PY_OBJECT_SIZE, TABLE_SIZE);
    uint64_t old_entry = layout->minor == 10 ? 0x0110 : 0x0100;
    image_word(image, table + PY_BYTES_DATA, layout->minor >= 11 ? 0x02ef : old_entry);
    uint64_t code = image_object(image, image->code_type, CODE_SIZE);
    image_word(image, code + layout->code.name, image_string(image, name));
    image_word(image, code + layout->code.file, image_string(image, file));
    image_word(image, code + layout->code.line_table, table);
    image_put(image, code + layout->code.first_line, (uint64_t)line, sizeof(int32_t));
    image_put(image, code + layout->code.local_count, 1, sizeof(int32_t));
    image_put(image, code + layout->code.stack_size, 2, sizeof(int32_t));
    return code;
}

static inline uint64_t image_frame(struct image *image, uint64_t code, uint64_t back, uint64_t self)
{
    const struct py_layout *layout = &image->layout;
    uint64_t frame = image_allocate(image, layout->frame.locals + (size_t)3 * PY_WORD);
    uint64_t index = layout->minor == 10 ? IMAGE_BYTECODE_OFFSET / 2 : IMAGE_BYTECODE_OFFSET;
    image_word(image, frame + layout->frame.back, back);
    image_word(image, frame + layout->frame.code, code);
    image_word(image, frame + layout->frame.position,
               layout->minor >= 11 ? code + layout->code.bytecode + index : index);
    image_word(image, frame + layout->frame.locals, self);
    return frame;
}

static inline void image_set_frame(struct image *image, uint64_t state, uint64_t frame)
{
    const struct py_layout *layout = &image->layout;
    uint64_t holder = state;
    if (layout->thread.cframe)
        memcpy(&holder, image->bytes + (state + layout->thread.cframe - IMAGE_START), PY_WORD);
    image_word(image, holder + layout->thread.frame, frame);
}

/* The new state becomes the first of the interpreter's. */
static inline uint64_t image_thread(struct image *image, pid_t tid, uint64_t next, uint64_t frame)
{
    const struct py_layout *layout = &image->layout;
    uint64_t pthread = image_allocate(image, IMAGE_PTHREAD_TID + PY_WORD);
    image_word(image, pthread + IMAGE_PTHREAD_TID, (uint64_t)tid);
    uint64_t state = image_allocate(image, layout->thread.id + PY_WORD);
    image_word(image, state + PY_THREAD_NEXT, next);
    image_word(image, state + PY_THREAD_INTERPRETER, image->interpreter);
    image_word(image, state + layout->thread.id, (uint64_t)tid);
    image_word(image, state + layout->thread.pthread, pthread);
    if (layout->thread.cframe)
        image_word(image, state + layout->thread.cframe,
                   image_allocate(image, (size_t)2 * PY_WORD));
    image_set_frame(image, state, frame);
    image_word(image, image->interpreter + layout->interpreter.threads, state);
    image->holder_pthread = tid == HOLDER_TID ? pthread : image->holder_pthread;
    return state;
}

static inline void image_publish_offsets(struct image *image)
{
    struct py_layout *layout = &image->layout;
    layout->interpreter.next = 0;
    layout->interpreter.threads = 8;
    layout->interpreter.gil = 16;
    layout->interpreter.collecting = 24;
    const uint32_t values[][2] = {{layout->published.threads, layout->interpreter.threads},
                                  {layout->published.gil, layout->interpreter.gil},
                                  {layout->published.gc, layout->interpreter.collecting},
                                  {layout->published.interpreters, layout->runtime.interpreters},
                                  {layout->published.frame, layout->thread.frame},
                                  {layout->published.pthread, layout->thread.pthread},
                                  {layout->published.locals, layout->frame.locals},
                                  {layout->published.bytecode, layout->code.bytecode}};
    ARRAY_EACH (value, values)
        image_word(image, image->runtime + (*value)[0], (*value)[1]);
}

static inline void image_add_runtime(struct image *image)
{
    enum { RUNTIME_SIZE = 1408, INTERPRETER_SIZE = 856, GIL_SIZE = 224 };
    const struct py_layout *layout = &image->layout;
    image->runtime = image_allocate(image, RUNTIME_SIZE);
    if (layout->minor >= 13)
        image_publish_offsets(image);
    image->interpreter = image_allocate(image, INTERPRETER_SIZE);
    image->gil = layout->runtime.gil ? image->runtime + layout->runtime.gil
                                     : image_allocate(image, GIL_SIZE);
    if (layout->interpreter.gil)
        image_word(image, image->interpreter + layout->interpreter.gil, image->gil);
    image_put(image, image->runtime + layout->runtime.initialized, 1, sizeof(int32_t));
    image_word(image, image->runtime + layout->runtime.interpreters, image->interpreter);
    image_word(image, image->runtime + layout->runtime.main_interpreter, image->interpreter);
    image->version = image_allocate(image, PY_WORD);
    image_word(image, image->version, 3U << 24 | (unsigned)layout->minor << 16);
    image->tid_description = image_allocate(image, (size_t)2 * PY_WORD);
    image_word(image, image->tid_description + PY_WORD, IMAGE_PTHREAD_TID);

    image->metatype = image_type(image, "type");
    image_word(image, image->metatype + PY_OBJECT_TYPE, image->metatype);
    image->code_type = image_type(image, "code");
    image->string_type = image_type(image, "str");
    image->bytes_type = image_type(image, "bytes");
    image->tuple_type = image_type(image, "tuple");
    image->dict_type = image_type(image, "dict");
}

static inline void image_add_threads(struct image *image)
{
    enum { LOCK_SEMAPHORE = 16, LOCK_OWNER = 24, LOCK_SIZE = 40, SEMAPHORE_SIZE = 32 };
    const struct py_layout *layout = &image->layout;
    image->semaphore = image_allocate(image, SEMAPHORE_SIZE);
    image->rlock = image_object(image, image_type(image, "_thread.RLock"), LOCK_SIZE);
    image_word(image, image->rlock + LOCK_SEMAPHORE, image->semaphore);

    uint64_t guard = image_string(image, "guard");
    uint64_t names = image_object(image, image->tuple_type, layout->object.tuple_items + PY_WORD);
    image_word(image, names + PY_OBJECT_SIZE, 1);
    image_word(image, names + layout->object.tuple_items, guard);
    image->withdraw = image_code(image, "withdraw", "/app/bank.py", 20);
    image_word(image, image->withdraw + layout->code.names, names);

    uint64_t thread = image_instance(image, "Thread", image_string(image, "_name"),
                                     image_string(image, "worker"));
    uint64_t bootstrap = image_code(image, "_bootstrap", "/usr/lib/python3.9/threading.py", 900);
    uint64_t outer = image_frame(image, bootstrap, 0, thread);
    uint64_t account = image_instance(image, "Account", guard, image->rlock);
    image->top_frame = image_frame(image, image->withdraw, outer, account);
    image_word(image, image->top_frame + layout->frame.locals + PY_WORD, image->rlock);
    image->worker = image_thread(image, WORKER_TID, 0, image->top_frame);

    uint64_t audit = image_frame(image, image_code(image, "audit", "/app/bank.py", 40), 0, 0);
    image->holder = image_thread(image, HOLDER_TID, image->worker, audit);
    image_word(image, image->rlock + LOCK_OWNER, image->holder_pthread);
    image_word(image, image->gil + PY_GIL_HOLDER, image->holder);
    image_word(image, image->gil + PY_GIL_LOCKED, 1);
}

static inline size_t image_read(void *context, uint64_t address, void *buffer, size_t size)
{
    struct image *image = context;
    uint64_t offset = address - IMAGE_START;
    size_t len = offset < IMAGE_SIZE ? IMAGE_SIZE - offset : 0;
    len = len < size ? len : size;
    if (len)
        memcpy(buffer, image->bytes + offset, len);
    image->reads++;
    if (image->after_read)
        image->after_read(image);
    return len;
}

static inline uint64_t image_symbol(void *context, const char *modules, const char *name)
{
    const struct image *image = context;
    if (strcmp(name, "_thread_db_pthread_tid") == 0)
        return image->tid_description;
    if (modules)
        return 0;
    if (strcmp(name, "_PyRuntime") == 0)
        return image->runtime;
    if (strcmp(name, "PyCode_Type") == 0)
        return image->code_type;
    return strcmp(name, "Py_Version") == 0 ? image->version : 0;
}

static inline const char *image_path(void *context, const char *modules)
{
    return modules ? NULL : "/usr/bin/python3";
}

static inline bool image_section(void *context, const char *modules, const char *name,
                                 struct region *region)
{
    return false;
}

static inline const struct frame *image_keep_frame(void *context, struct frame frame)
{
    struct image *image = context;
    return shared_stacks_keep_frame(&image->stacks, frame);
}

static inline const struct stack *image_unwind(void *context, const struct snapshot *snapshot)
{
    return NULL;
}

static inline struct call image_futex_wait(uint64_t futex)
{
    return (struct call){
        .status = CALL_INSIDE, .abi = ABI_X86_64, .number = IMAGE_X86_64_FUTEX, .args = {futex}};
}

static inline bool image_current_call(void *context, pid_t tid, struct call *call)
{
    const struct image *image = context;
    *call = image_futex_wait(image->semaphore);
    return tid == WORKER_TID;
}

static inline struct image *image_new(int minor)
{
    struct image *image = NEW(struct image);
    image->layout = *py_layout_of(minor);
    shared_stacks_init(&image->stacks);
    image->host = (struct language_host){.memory = {.read = image_read, .context = image},
                                         .stacks = &image->stacks,
                                         .context = image,
                                         .path = image_path,
                                         .symbol = image_symbol,
                                         .section = image_section,
                                         .keep_frame = image_keep_frame,
                                         .unwind = image_unwind,
                                         .current_call = image_current_call,
                                         .pid = IMAGE_PID};
    image_add_runtime(image);
    image_add_threads(image);
    return image;
}

static inline void image_free(struct image *image)
{
    shared_stacks_free(&image->stacks);
    free(image);
}

/* A native stack, from "module!function" for each frame, innermost first, and then NULL. */
static inline const struct stack *image_native_stack(struct image *image, const char *const *names)
{
    enum { MAX_FRAMES = 16 };
    const struct frame *frames[MAX_FRAMES];
    size_t depth = 0;
    for (; names[depth] && depth < MAX_FRAMES; depth++) {
        char *module = mem_strdup(names[depth]), *function = strchr(module, '!');
        *function++ = '\0';
        struct frame frame = {.module = module, .function = *function ? function : NULL};
        frames[depth] = image_keep_frame(image, frame);
        free(module);
    }
    return shared_stacks_keep(&image->stacks, frames, depth, false);
}
