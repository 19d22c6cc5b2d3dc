#include "call_graph.h"

#include "cfi.h"
#include "function_code.h"

#include <string.h>

enum {
    MAX_SEARCHED_MODULE = 32 << 20, /* bytes */
    MAX_CALLERS = 1024,
    MAX_FRAME_SIZE = 1 << 20,
};

enum cached { CACHED_FUNCTION, CACHED_CALLERS };

typedef VEC(struct branch) branch_vector;

/* Stands for NULL in the cache. */
static const char not_known;

static const struct branch_list *keep_branches(struct arena *arena, branch_vector *branches)
{
    size_t size = branches->len * sizeof *branches->at;
    struct branch_list *list = arena_zeroed(arena, sizeof *list + size);
    list->count = branches->len;
    if (size)
        memcpy(list->at, branches->at, size);
    VEC_FREE(*branches);
    return list;
}

static int64_t return_slot_at(struct module *module, struct aarch64_code function, uint64_t next)
{
    const struct machine *machine = &cfi_machines[ABI_AARCH64];
    uint64_t call = next - AARCH64_INSTRUCTION;
    struct row row = cfi_row_at(module, machine, call);
    if (!row.frame)
        return FRAME_UNKNOWN;
    struct rule ra = cfi_register_rule(machine, row.frame, machine->ra);
    free(row.frame);
    int64_t base = row.cfa.base == FROM_SP ? 0 : FRAME_UNKNOWN;
    if (row.cfa.base == FROM_FP)
        base = aarch64_frame_pointer_offset(function, call);
    uint64_t slot = (uint64_t)base + (uint64_t)row.cfa.offset + (uint64_t)ra.offset;
    bool is_saved = !row.cfa.load && ra.base == FROM_CFA && ra.load;
    return base >= 0 && is_saved && slot < MAX_FRAME_SIZE ? (int64_t)slot : FRAME_UNKNOWN;
}

static const void *describe_function(struct module *module, struct arena *arena, uint64_t address)
{
    struct aarch64_code code = {.start = address};
    code.bytes = module_bytes(module, address, &code.size);
    uint64_t plt_slot = aarch64_plt_slot(code, address);
    if (plt_slot || aarch64_is_plt_header(code))
        code.size = 0;
    else if (!(code = function_code_at(module, address)).bytes)
        return NULL;

    branch_vector calls = {0}, exits = {0};
    for (size_t at = 0; at < code.size; at += AARCH64_INSTRUCTION) {
        struct branch branch = aarch64_branch_at(code, code.start + at);
        if (branch.kind == DIRECT_CALL || branch.kind == INDIRECT_CALL)
            VEC_PUSH(calls, branch);
        else if (branch.kind != NO_BRANCH && branch.target - code.start >= code.size)
            VEC_PUSH(exits, branch);
    }
    struct function_calls *function = ARENA_NEW(arena, struct function_calls);
    function->start = code.start;
    function->size = code.size;
    function->plt_slot = plt_slot;
    function->return_slot =
        calls.len ? return_slot_at(module, code, calls.at[0].next) : FRAME_UNKNOWN;
    function->calls = keep_branches(arena, &calls);
    function->exits = keep_branches(arena, &exits);
    return function;
}

static uint64_t loaded_size(const struct module *module)
{
    uint64_t size = 0;
    GElf_Phdr segment;
    for (int i = 0; size <= MAX_SEARCHED_MODULE && gelf_getphdr(module->image.elf, i, &segment);
         i++)
        if (segment.p_type == PT_LOAD)
            size += segment.p_filesz < module->image.size ? segment.p_filesz : module->image.size;
    return size;
}

/* A pointer in the data, the addend of a relocation and a dynamic symbol's value are all the
 * address itself. */
static bool is_in_any_word(const struct module *module, uint64_t target)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(module->image.elf, i, &segment); i++) {
        size_t size = 0;
        const uint8_t *bytes =
            segment.p_type == PT_LOAD ? module_bytes(module, segment.p_vaddr, &size) : NULL;
        if (bytes && memmem(bytes, size, &target, sizeof target))
            return true;
    }
    return false;
}

static const void *search_module(struct module *module, struct arena *arena, uint64_t target)
{
    if (loaded_size(module) > MAX_SEARCHED_MODULE)
        return NULL;
    struct aarch64_code code = segment_code(module, target);
    struct aarch64_code own = function_code_at(module, target);
    struct function_callers *callers = ARENA_NEW(arena, struct function_callers);
    branch_vector calls = {0};
    for (size_t at = 0; at < code.size; at += AARCH64_INSTRUCTION) {
        struct branch branch = aarch64_branch_at(code, code.start + at);
        if (branch.target == target && branch.kind == DIRECT_CALL)
            VEC_PUSH(calls, branch);
        else if (branch.target == target && code.start + at - own.start >= own.size)
            callers->has_other_entries = true;
    }
    if (calls.len > MAX_CALLERS) {
        VEC_FREE(calls);
        return NULL;
    }
    callers->calls = keep_branches(arena, &calls);
    callers->has_other_entries |=
        is_in_any_word(module, target) || aarch64_may_take_address(code, target);
    return callers;
}

static const void *cached(struct module *module, struct arena *arena, enum cached kind,
                          uint64_t address)
{
    uint64_t key = hash_number(kind, address);
    const void *result = map_get(&module->call_graph, key);
    if (!result) {
        nanos began = clock_read(CLOCK_THREAD_CPUTIME_ID);
        result = kind == CACHED_FUNCTION ? describe_function(module, arena, address)
                                         : search_module(module, arena, address);
        module->set->loading += clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
        map_put(&module->call_graph, key, (void *)(result ? result : &not_known));
    }
    return result == &not_known ? NULL : result;
}

const struct function_calls *call_graph_function(struct module *module, struct arena *arena,
                                                 uint64_t address)
{
    return cached(module, arena, CACHED_FUNCTION, address);
}

const struct function_callers *call_graph_callers(struct module *module, struct arena *arena,
                                                  uint64_t target)
{
    return cached(module, arena, CACHED_CALLERS, target);
}
