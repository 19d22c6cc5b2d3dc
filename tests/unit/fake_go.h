/* A small made-up Go process and its host, for the unit tests and the fuzzer of the Go reader. Its
 * one segment has the format of Go 1.20, and its goroutines wait in each way that names an object.
 */
#pragma once

#include "runtime/readers/runtime_ops.h"
#include "threadtop/os/descriptor.h"
#include "threadtop/symbols/shared_stacks.h"

#include <stdio.h>
#include <string.h>

#define WORD UINT64_C(8)

/* Addresses. */
enum {
    IMAGE = 0x400000,
    TEXT = IMAGE + 0x100,
    TABLE = IMAGE + 0x1000,
    NAMES = TABLE + 0x80,
    UNITS = TABLE + 0x400,
    FILES = TABLE + 0x410,
    VALUES = TABLE + 0x440,
    FUNCTIONS = TABLE + 0x600,
    RECORDS = FUNCTIONS + 0x100,
    INLINE_TREE = IMAGE + 0x1f00,
    TYPES = IMAGE + 0x2000,
    MODULEDATA = IMAGE + 0x3000,
    ALLGS = MODULEDATA + 0x200,
    ALLM = MODULEDATA + 0x220,
    MUTEX = MODULEDATA + 0x230,
    REASONS = MODULEDATA + 0x240,
    PAUSE_TOTAL = MODULEDATA + 0x300,
    HEAP = IMAGE + 0x4400,
    M = HEAP + 0x100,
    G0 = HEAP + 0x200,
    CHANNEL = HEAP + 0x300,
    COND = HEAP + 0x380,
    POLL_DESC = HEAP + 0x400,
    SUDOGS = HEAP + 0x500,
    GS = HEAP + 0x800,
    STACKS = HEAP + 0x1000,
    IMAGE_END = IMAGE + 0x6000,
};

/* Sizes, and the offsets of fields. */
enum {
    FUNCTION_BYTES = 64,
    RECORD_BYTES = 72,
    FRAME_BYTES = 24,
    STACK_BYTES = 256,
    SUDOG_BYTES = 32,
    G_BYTES = 128,
    G_M = 16,
    G_SCHED = 24,
    G_SYSCALL_SP = 48,
    G_SYSCALL_PC = 56,
    G_STATUS = 64,
    G_ID = 72,
    G_REASON = 80,
    G_RUNS = 81,
    G_START = 88,
    G_WAITING = 96,
    WRAPPER_ID = 21,
    FAKE_TID = 77,
    FAKE_FD = 9,
    FIRST_LINE = 10, /* of each function; its second half is on the next line */
};

enum fake_function {
    GOEXIT,
    GOPARK,
    DEFERRETURN,
    ALLGADD,
    MCOMMONINIT,
    GOROUTINEHEADER,
    MARK_TERMINATION,
    SEMACQUIRE,
    LOCK_SLOW,
    CHANRECV,
    NOTIFY_WAIT,
    COND_WAIT,
    NETPOLLBLOCK,
    POLL_WAIT,
    SYSTEMSTACK,
    SWITCH,
    SIGTRAMP,
    FUTEX,
    WORK,
    WRAPPER,
    FUNCTION_COUNT,
};

enum fake_goroutine { ON_MUTEX, ON_CHANNEL, ON_COND, ON_SOCKET, ON_THREAD, GOROUTINE_COUNT };

struct fake_go {
    uint8_t bytes[IMAGE_END - IMAGE];
    uint64_t names_end, values_end, types_end;
    nanos now;
    unsigned reads, lookups;
    /* If set, it is called after each read, and may change the memory as a running program does. */
    void (*after_read)(struct fake_go *fake, uint64_t address);
    const uint8_t *file; /* what the binary's file holds; `bytes` unless it is replaced */
    struct shared_stacks stacks;
    struct language_host host;
};

static inline void put_bytes(struct fake_go *fake, uint64_t address, const void *bytes, size_t size)
{
    memcpy(fake->bytes + (address - IMAGE), bytes, size);
}

static inline void put_number(struct fake_go *fake, uint64_t address, uint64_t value, size_t size)
{
    put_bytes(fake, address, &value, size);
}

static inline void put_word(struct fake_go *fake, uint64_t address, uint64_t value)
{
    put_number(fake, address, value, WORD);
}

static inline uint64_t append(struct fake_go *fake, uint64_t *end, const void *bytes, size_t size)
{
    uint64_t address = *end;
    put_bytes(fake, address, bytes, size);
    *end += size;
    return address;
}

static inline uint64_t entry_of(enum fake_function function)
{
    return TEXT + (uint64_t)function * FUNCTION_BYTES;
}

/* A return address in the function's second half, where main.work has an inlined call. */
static inline uint64_t inside(enum fake_function function)
{
    return entry_of(function) + FUNCTION_BYTES - 4;
}

static inline uint64_t g_of(enum fake_goroutine goroutine)
{
    return GS + (uint64_t)goroutine * G_BYTES;
}

static inline uint64_t stack_of(enum fake_goroutine goroutine)
{
    return STACKS + (uint64_t)goroutine * STACK_BYTES;
}

/* A table with one value for each half of a function. Returns its offset. */
static inline uint64_t add_values(struct fake_go *fake, int first, int second)
{
    const uint8_t same[] = {(uint8_t)(2 * (first + 1)), FUNCTION_BYTES, 0};
    const uint8_t rising[] = {(uint8_t)(2 * (first + 1)), FUNCTION_BYTES / 2,
                              (uint8_t)(2 * (second - first)), FUNCTION_BYTES / 2, 0};
    if (first == second)
        return append(fake, &fake->values_end, same, sizeof same) - VALUES;
    return append(fake, &fake->values_end, rising, sizeof rising) - VALUES;
}

static inline uint64_t add_name(struct fake_go *fake, const char *name)
{
    return append(fake, &fake->names_end, name, strlen(name) + 1) - NAMES;
}

static inline void put_function(struct fake_go *fake, enum fake_function function, const char *name,
                                uint8_t id, uint8_t flags)
{
    uint64_t record = RECORDS + (uint64_t)function * RECORD_BYTES;
    put_number(fake, FUNCTIONS + function * WORD, entry_of(function) - TEXT, 4);
    put_number(fake, FUNCTIONS + function * WORD + 4, record - FUNCTIONS, 4);
    put_number(fake, record + 4, add_name(fake, name), 4);
    put_number(fake, record + 16, add_values(fake, FRAME_BYTES, FRAME_BYTES), 4);
    put_number(fake, record + 20, add_values(fake, 0, 0), 4);
    put_number(fake, record + 24, add_values(fake, FIRST_LINE, FIRST_LINE + 1), 4);
    put_number(fake, record + 28, 3, 4);
    put_bytes(fake, record + 40, (uint8_t[]){id, flags, 0, 4}, 4);
    if (function == WORK)
        put_number(fake, record + 52, add_values(fake, -1, 0), 4);
}

static inline void put_table(struct fake_go *fake)
{
    static const struct {
        const char *name;
        uint8_t id, flags;
    } functions[FUNCTION_COUNT] = {
        [GOEXIT] = {"runtime.goexit", .flags = 1},
        [GOPARK] = {"runtime.gopark"},
        [DEFERRETURN] = {"runtime.deferreturn", .id = WRAPPER_ID},
        [ALLGADD] = {"runtime.allgadd"},
        [MCOMMONINIT] = {"runtime.mcommoninit"},
        [GOROUTINEHEADER] = {"runtime.goroutineheader"},
        [MARK_TERMINATION] = {"runtime.gcMarkTermination"},
        [SEMACQUIRE] = {"runtime.semacquire1"},
        [LOCK_SLOW] = {"sync.(*Mutex).lockSlow"},
        [CHANRECV] = {"runtime.chanrecv"},
        [NOTIFY_WAIT] = {"sync.runtime_notifyListWait"},
        [COND_WAIT] = {"sync.(*Cond).Wait"},
        [NETPOLLBLOCK] = {"runtime.netpollblock"},
        [POLL_WAIT] = {"internal/poll.runtime_pollWait"},
        [SYSTEMSTACK] = {"runtime.systemstack", .flags = 2},
        [SWITCH] = {"runtime.systemstack_switch"},
        [SIGTRAMP] = {"runtime.sigtramp", .flags = 1},
        [FUTEX] = {"runtime.futex"},
        [WORK] = {"main.work"},
        [WRAPPER] = {"main.main.gowrap1", .id = WRAPPER_ID},
    };
    const uint64_t header[] = {
        0x08010000fffffff1, FUNCTION_COUNT,   1, 0, NAMES - TABLE, UNITS - TABLE, FILES - TABLE,
        VALUES - TABLE,     FUNCTIONS - TABLE};
    put_bytes(fake, TABLE, header, sizeof header);
    put_bytes(fake, FILES, "main.go", sizeof "main.go");
    fake->names_end = NAMES;
    fake->values_end = VALUES + 1;
    for (int i = 0; i < FUNCTION_COUNT; i++)
        put_function(fake, i, functions[i].name, functions[i].id, functions[i].flags);
    put_number(fake, FUNCTIONS + FUNCTION_COUNT * WORD, entry_of(FUNCTION_COUNT) - TEXT, 4);
    put_number(fake, INLINE_TREE + 4, add_name(fake, "example.org/a.b/lib.Get[go.shape.int]"), 4);
}

struct fake_field {
    const char *name;
    uint64_t offset, size;
};

static inline uint64_t add_type_name(struct fake_go *fake, const char *name)
{
    uint64_t address = append(fake, &fake->types_end, (uint8_t[]){0, (uint8_t)strlen(name)}, 2);
    append(fake, &fake->types_end, name, strlen(name));
    fake->types_end += -fake->types_end % WORD;
    return address;
}

/* `fields` ends with one that has no name. */
static inline void add_struct(struct fake_go *fake, const char *name,
                              const struct fake_field *fields)
{
    uint64_t words[16][3];
    size_t count = 0;
    for (; fields[count].name; count++) {
        words[count][0] = add_type_name(fake, fields[count].name);
        words[count][1] = append(fake, &fake->types_end, &fields[count].size, WORD);
        words[count][2] = fields[count].offset;
    }
    uint64_t descriptor[10] = {[2] = UINT64_C(25) << 56, [8] = count};
    descriptor[5] = add_type_name(fake, name) - TYPES;
    descriptor[7] = append(fake, &fake->types_end, words, count * sizeof *words);
    append(fake, &fake->types_end, descriptor, sizeof descriptor);
}

#define ADD_STRUCT(fake, name, ...) add_struct(fake, name, (struct fake_field[]){__VA_ARGS__, {0}})

static inline void put_types(struct fake_go *fake)
{
    fake->types_end = TYPES;
    ADD_STRUCT(fake, "*runtime.gobuf", {"sp", 0, 8}, {"pc", 8, 8}, {"g", 16, 8});
    ADD_STRUCT(fake, "*runtime.g", {"stack", 0, 16}, {"m", G_M, 8}, {"sched", G_SCHED, 24},
               {"syscallsp", G_SYSCALL_SP, 8}, {"syscallpc", G_SYSCALL_PC, 8},
               {"atomicstatus", G_STATUS, 4}, {"goid", G_ID, 8}, {"waitreason", G_REASON, 1},
               {"trackingSeq", G_RUNS, 1}, {"startpc", G_START, 8}, {"waiting", G_WAITING, 8});
    ADD_STRUCT(fake, "*runtime.m", {"g0", 0, 8}, {"procid", 8, 8}, {"curg", 16, 8},
               {"alllink", 24, 8}, {"syscalltick", 32, 4});
    ADD_STRUCT(fake, "*runtime.sudog", {"g", 0, 8}, {"elem", 8, 8}, {"c", 16, 16});
    ADD_STRUCT(fake, "*runtime.pollDesc", {"fd", 0, 8}, {"rg", 8, 8}, {"wg", 16, 8},
               {"fdseq", 24, 8});
}

/* Makes the function's nth instruction `mov address(%rip),%rax`. */
static inline void put_reference(struct fake_go *fake, enum fake_function function, uint64_t nth,
                                 uint64_t address)
{
    uint64_t end = entry_of(function) + (nth + 1) * 7;
    put_bytes(fake, end - 7, (uint8_t[]){0x48, 0x8b, 0x05}, 3);
    put_number(fake, end - 4, address - end, 4);
}

static inline void put_globals(struct fake_go *fake)
{
    const uint64_t module[41] = {TABLE, NAMES,      [20] = TEXT,  [22] = TEXT, [24] = MODULEDATA,
                                 HEAP,  MODULEDATA, HEAP,         HEAP,        HEAP,
                                 HEAP,  HEAP,       [37] = TYPES, MODULEDATA,  [40] = INLINE_TREE};
    put_bytes(fake, MODULEDATA, module, sizeof module);
    put_bytes(fake, ALLGS, (uint64_t[]){HEAP, GOROUTINE_COUNT, GOROUTINE_COUNT}, 3 * WORD);
    for (uint64_t i = 0; i < 3; i++)
        put_reference(fake, ALLGADD, i, ALLGS + i * WORD);
    put_word(fake, ALLM, M);
    put_reference(fake, MCOMMONINIT, 0, ALLM);
    put_bytes(fake, M, (uint64_t[]){G0, FAKE_TID, g_of(ON_THREAD)}, 3 * WORD);
    put_word(fake, G0 + G_M, M);

    static const char *const reasons[] = {"", "GC assist marking", "parked"};
    for (size_t i = 0; i < ARRAY_LEN(reasons); i++) {
        put_word(fake, REASONS + 2 * i * WORD, NAMES + add_name(fake, reasons[i]));
        put_word(fake, REASONS + (2 * i + 1) * WORD, strlen(reasons[i]));
    }
    put_reference(fake, GOROUTINEHEADER, 0, REASONS);
    const uint64_t memstats[] = {PAUSE_TOTAL - WORD, PAUSE_TOTAL, PAUSE_TOTAL + WORD,
                                 PAUSE_TOTAL + 257 * WORD, PAUSE_TOTAL + 513 * WORD};
    for (size_t i = 0; i < ARRAY_LEN(memstats); i++)
        put_reference(fake, MARK_TERMINATION, i, memstats[i]);
    put_word(fake, PAUSE_TOTAL, 5 * MILLISECOND);
}

/* Where the nth frame of a stack begins, from 0. */
static inline uint64_t frame_of(enum fake_goroutine goroutine, uint64_t nth)
{
    return stack_of(goroutine) + nth * (FRAME_BYTES + WORD);
}

/* The goroutine is in `top`, under `callers`, main.work and a wrapper. */
static inline void put_goroutine(struct fake_go *fake, enum fake_goroutine goroutine,
                                 enum fake_function top, const enum fake_function *callers,
                                 size_t count)
{
    uint64_t g = g_of(goroutine), stack = stack_of(goroutine);
    put_word(fake, HEAP + goroutine * WORD, g);
    put_bytes(fake, g, (uint64_t[]){stack, stack + STACK_BYTES, 0, stack, inside(top), g},
              6 * WORD);
    put_number(fake, g + G_STATUS, 4, 4);
    put_word(fake, g + G_ID, goroutine + 1);
    put_number(fake, g + G_REASON, 2, 1);
    put_word(fake, g + G_START, entry_of(WRAPPER));
    for (size_t i = 0; i < count; i++)
        put_word(fake, frame_of(goroutine, i) + FRAME_BYTES, inside(callers[i]));
    put_word(fake, frame_of(goroutine, count) + FRAME_BYTES, inside(WORK));
    put_word(fake, frame_of(goroutine, count + 1) + FRAME_BYTES, inside(WRAPPER));
    put_word(fake, frame_of(goroutine, count + 2) + FRAME_BYTES, entry_of(GOEXIT) + 1);
}

static inline void put_goroutines(struct fake_go *fake)
{
    put_goroutine(fake, ON_MUTEX, GOPARK, (enum fake_function[]){SEMACQUIRE, LOCK_SLOW}, 2);
    put_word(fake, frame_of(ON_MUTEX, 1), SUDOGS);
    put_word(fake, frame_of(ON_MUTEX, 2), MUTEX + 4);
    put_bytes(fake, SUDOGS, (uint64_t[]){g_of(ON_MUTEX), MUTEX + 4}, 2 * WORD);

    put_goroutine(fake, ON_CHANNEL, GOPARK, (enum fake_function[]){CHANRECV}, 1);
    put_word(fake, g_of(ON_CHANNEL) + G_WAITING, SUDOGS + SUDOG_BYTES);
    put_bytes(fake, SUDOGS + SUDOG_BYTES, (uint64_t[]){g_of(ON_CHANNEL), 0, 0, CHANNEL}, 4 * WORD);

    put_goroutine(fake, ON_COND, GOPARK, (enum fake_function[]){NOTIFY_WAIT, COND_WAIT}, 2);
    put_word(fake, frame_of(ON_COND, 2) + WORD, COND);
    put_word(fake, COND + 48, COND + 48);

    put_goroutine(fake, ON_SOCKET, GOPARK, (enum fake_function[]){NETPOLLBLOCK, POLL_WAIT}, 2);
    put_word(fake, frame_of(ON_SOCKET, 3), POLL_DESC);
    put_bytes(fake, POLL_DESC, (uint64_t[]){FAKE_FD, g_of(ON_SOCKET), 0, 1}, 4 * WORD);

    put_goroutine(fake, ON_THREAD, SWITCH, NULL, 0);
    put_number(fake, g_of(ON_THREAD) + G_STATUS, 2, 4);
    put_word(fake, g_of(ON_THREAD) + G_M, M);
}

static inline size_t fake_read(void *context, uint64_t address, void *buffer, size_t size)
{
    struct fake_go *fake = context;
    fake->reads++;
    if (address < IMAGE || address >= IMAGE_END)
        return 0;
    size_t done = size < IMAGE_END - address ? size : IMAGE_END - address;
    memcpy(buffer, fake->bytes + (address - IMAGE), done);
    if (fake->after_read)
        fake->after_read(fake, address);
    return done;
}

static inline const char *fake_path(void *context, const char *modules)
{
    return "/bin/fake";
}

static inline const char *fake_symbol_at(void *context, uint64_t address)
{
    return address == MUTEX ? "main.ledger" : address == ALLGS ? "runtime.allgs" : NULL;
}

static inline bool fake_section(void *context, const char *modules, const char *name,
                                struct region *region)
{
    return false;
}

static inline enum abi fake_abi(void *context, const char *modules)
{
    return ABI_X86_64;
}

static inline bool fake_segment(void *context, const char *modules, size_t index,
                                struct region *region)
{
    const struct fake_go *fake = context;
    *region = (struct region){.address = IMAGE,
                              .size = HEAP - IMAGE,
                              .writable = true,
                              .bytes = fake->file,
                              .file_size = HEAP - IMAGE};
    return index == 0;
}

static inline const struct frame *fake_keep_frame(void *context, struct frame frame)
{
    struct fake_go *fake = context;
    return shared_stacks_keep_frame(&fake->stacks, frame);
}

static inline void fake_describe(void *context, int fd, bool writing, struct descriptor_info *info)
{
    struct fake_go *fake = context;
    fake->lookups++;
    *info = (struct descriptor_info){.resource.kind = RESOURCE_OUTBOUND};
    snprintf(info->name, sizeof info->name, "peer of %d", fd);
}

static inline nanos fake_now(void *context)
{
    const struct fake_go *fake = context;
    return fake->now;
}

static inline struct fake_go *fake_go_new(void)
{
    struct fake_go *fake = NEW(struct fake_go);
    put_table(fake);
    put_types(fake);
    put_globals(fake);
    put_goroutines(fake);
    shared_stacks_init(&fake->stacks);
    fake->file = fake->bytes;
    fake->host = (struct language_host){.memory = {.read = fake_read, .context = fake},
                                        .stacks = &fake->stacks,
                                        .context = fake,
                                        .path = fake_path,
                                        .abi = fake_abi,
                                        .symbol_at = fake_symbol_at,
                                        .section = fake_section,
                                        .segment = fake_segment,
                                        .keep_frame = fake_keep_frame,
                                        .describe_descriptor = fake_describe,
                                        .now = fake_now};
    return fake;
}

static inline void fake_go_free(struct fake_go *fake)
{
    shared_stacks_free(&fake->stacks);
    free(fake);
}
