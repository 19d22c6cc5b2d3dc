#include "jit_code.h"

#include "machine_code.h"
#include "perf_map.h"
#include "perf_map_file.h"
#include "perf_map_name.h"

#include <string.h>

/* A map that is absent or deleted is looked for this often. */
#define OPEN_INTERVAL SECOND
/* A map that is not used for this long is closed: its process may have exited. */
#define MAX_UNUSED (300 * SECOND)

enum {
    MAX_PROCESSES = 64,
    MAX_TOTAL_ENTRIES = 2 * PERF_MAP_MAX_ENTRIES,
    MAX_CACHED = 20000,          /* functions and return addresses of one process */
    PROLOGUE_SEARCH_SIZE = 1024, /* V8 checks arguments and tiers before it makes a frame */
};

struct jit_function {
    const struct frame *frame;
    uint64_t prologue; /* the address of its `push %rbp`; 0 if none was found */
};

struct jit_process {
    pid_t pid;
    uint64_t image;
    struct perf_map *map; /* may be NULL */
    nanos opened_at, used_at;
    struct unwinder *unwinder;
    struct target *target; /* of the last jit_process_of() */

    /* Reading code takes the target's mmap_lock, so what it shows is kept. Both are keyed by
     * key_of(). */
    struct map functions; /* struct jit_function */
    struct map calls;     /* bool: whether a call ends at the address */
};

static void clear_caches(struct jit_process *process)
{
    map_free_all(&process->functions);
    map_free_all(&process->calls);
}

static void free_process(struct jit_process *process)
{
    perf_map_free(process->map);
    clear_caches(process);
    free(process);
}

void jit_processes_free(struct unwinder *unwinder)
{
    VEC_EACH (process, unwinder->jit_processes)
        free_process(*process);
    VEC_FREE(unwinder->jit_processes);
}

static int compare_latest_first(const void *left, const void *right)
{
    const struct jit_process *const *a = left, *const *b = right;
    return ORDER((*b)->used_at, (*a)->used_at);
}

/* Keeps the most recently used processes that are within the limits, and always `current`. */
static void drop_least_used(struct unwinder *unwinder, const struct jit_process *current)
{
    VEC_SORT(unwinder->jit_processes, compare_latest_first);
    size_t kept = 0, entries = 0;
    VEC_EACH (entry, unwinder->jit_processes) {
        struct jit_process *process = *entry;
        entries += process->map ? perf_map_entry_count(process->map) : 0;
        bool fits = kept < MAX_PROCESSES && entries <= MAX_TOTAL_ENTRIES;
        if (process == current || (fits && current->used_at - process->used_at < MAX_UNUSED))
            unwinder->jit_processes.at[kept++] = process;
        else
            free_process(process);
    }
    unwinder->jit_processes.len = kept;
}

static struct jit_process *find_process(struct unwinder *unwinder, const struct target *target)
{
    VEC_EACH (process, unwinder->jit_processes)
        if ((*process)->pid == target->pid && (*process)->image == target->image)
            return *process;
    struct jit_process *process = NEW(struct jit_process);
    *process = (struct jit_process){.pid = target->pid, .image = target->image};
    VEC_PUSH(unwinder->jit_processes, process);
    return process;
}

/* A deleted map stays in use until there is another: its process may still be writing to it. */
static void open_if_due(struct jit_process *process, nanos now)
{
    bool wanted = !process->map || perf_map_is_deleted(process->map);
    if (!wanted || (process->opened_at && now - process->opened_at < OPEN_INTERVAL))
        return;
    process->opened_at = now;
    int fd = perf_map_file_open(process->target);
    if (fd < 0)
        return;
    perf_map_free(process->map);
    clear_caches(process);
    process->map = perf_map_new(fd);
}

struct jit_process *jit_process_of(struct unwinder *unwinder, struct target *target)
{
    nanos now = clock_now();
    struct jit_process *process = find_process(unwinder, target);
    process->unwinder = unwinder;
    process->target = target;
    process->used_at = now;
    open_if_due(process, now);
    if (process->functions.len + process->calls.len > MAX_CACHED)
        clear_caches(process);
    if (process->map) {
        bool first = perf_map_entry_count(process->map) == 0;
        nanos began = first ? clock_read(CLOCK_THREAD_CPUTIME_ID) : 0;
        perf_map_update(process->map);
        if (first)
            unwinder->modules.loading += clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    }
    drop_least_used(unwinder, process);
    return process->map ? process : NULL;
}

/* Addresses are reused for other code, which then has another entry. `entry` may be NULL. */
static uint64_t key_of(const struct perf_map_entry *entry, uint64_t address)
{
    return hash_number(hash_number(0, entry ? entry->id : 0), address);
}

/* Unlike target_code_at(), a miss costs nothing: most words on a stack are not in code. */
static struct mapping *code_mapping_at(struct target *target, uint64_t address)
{
    struct mapping *mapping = target_mapping_before(target, address);
    return mapping && mapping->executable && address < mapping->end ? mapping : NULL;
}

/* Code in a file is read from the file: a page that is absent would be faulted in. */
static size_t read_code(struct jit_process *process, uint64_t address, uint8_t *code, size_t size)
{
    struct target *target = process->target;
    struct mapping *mapping = code_mapping_at(target, address);
    if (!mapping)
        return 0;
    if (size > mapping->end - address)
        size = mapping->end - address;
    struct module *module = module_of(&process->unwinder->modules, target, mapping);
    if (!module) {
        bool safe = !mapping->inode || target_is_resident(target, address, size);
        return safe ? target_read(target, address, code, size) : 0;
    }
    size_t available = 0;
    const uint8_t *bytes =
        module_bytes(module, module_address(module, mapping, address), &available);
    if (size > available)
        size = available;
    if (size)
        memcpy(code, bytes, size);
    return size;
}

static uint64_t find_prologue(struct jit_process *process, uint64_t start, uint64_t size)
{
    /* The move has two encodings. */
    static const uint8_t prologues[][4] = {{0x55, 0x48, 0x89, 0xe5}, {0x55, 0x48, 0x8b, 0xec}};
    uint8_t code[PROLOGUE_SEARCH_SIZE];
    size_t len = read_code(process, start, code, size < sizeof code ? size : sizeof code);
    for (size_t at = 0; at + sizeof *prologues <= len; at++) {
        ARRAY_EACH (prologue, prologues)
            if (memcmp(code + at, *prologue, sizeof *prologue) == 0)
                return start + at;
    }
    return 0;
}

static struct jit_function *add_function(struct jit_process *process, uint64_t key, uint64_t start,
                                         uint64_t size)
{
    struct jit_function *function = NEW(struct jit_function);
    function->prologue = find_prologue(process, start, size);
    map_put(&process->functions, key, function);
    return function;
}

static enum prologue prologue_at(const struct jit_function *function, uint64_t address)
{
    if (!function->prologue || address <= function->prologue)
        return PROLOGUE_NOT_SEEN;
    return address == function->prologue + 1 ? PROLOGUE_HALFWAY : PROLOGUE_PASSED;
}

bool jit_look_up(struct jit_process *process, uint64_t address, struct jit_address *found)
{
    const struct perf_map_entry *entry = perf_map_find(process->map, address);
    if (!entry)
        return false;
    uint64_t key = key_of(entry, entry->start);
    struct jit_function *function = map_get(&process->functions, key);
    if (!function) {
        struct shared_stacks *stacks = process->unwinder->stacks;
        char name[PERF_MAP_NAME_SIZE];
        if (!shared_stacks_accepts_frames(stacks) || !perf_map_read_name(process->map, entry, name))
            return false;
        function = add_function(process, key, entry->start, entry->size);
        function->frame = shared_stacks_keep_frame(stacks, perf_map_name_to_frame(name));
    }
    *found =
        (struct jit_address){.frame = function->frame, .prologue = prologue_at(function, address)};
    return true;
}

enum prologue jit_prologue_at(struct jit_process *process, uint64_t start, uint64_t address)
{
    uint64_t key = key_of(NULL, start);
    const struct jit_function *function = map_get(&process->functions, key);
    /* A prologue that lies past the function's end also lies past `address`. */
    if (!function)
        function = add_function(process, key, start, PROLOGUE_SEARCH_SIZE);
    return prologue_at(function, address);
}

enum return_address jit_check_return_address(struct jit_process *process, uint64_t address)
{
    const struct mapping *mapping = code_mapping_at(process->target, address - 1);
    if (!mapping)
        return RETURN_ADDRESS_NO;
    uint64_t key = key_of(perf_map_find(process->map, address - 1), address);
    bool *follows_call = map_get(&process->calls, key);
    if (!follows_call) {
        uint8_t code[X86_LONGEST_CALL] = {0};
        size_t size =
            address - mapping->start < sizeof code ? address - mapping->start : sizeof code;
        if (read_code(process, address - size, code + sizeof code - size, size) < size)
            return RETURN_ADDRESS_UNREADABLE;
        follows_call = NEW(bool);
        *follows_call = code_ends_in_x86_call(code);
        map_put(&process->calls, key, follows_call);
    }
    return *follows_call ? RETURN_ADDRESS_YES : RETURN_ADDRESS_NO;
}
