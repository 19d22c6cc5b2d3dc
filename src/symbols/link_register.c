#include "link_register.h"

#include "call_graph.h"
#include "machine_code.h"

#include <string.h>

enum {
    WORD = 8,
    MAX_CHAIN = 32, /* functions that one call can lead to by jumps */
    MAX_CANDIDATES = 256,
    SLOTS_SIZE = 2048,     /* bytes of the PLT's pointers that are read at once */
    MIN_ADDRESS_BITS = 36, /* of any kernel's configuration */
    MAX_ADDRESS_BITS = 52,
};

/* An address in a module. */
struct place {
    struct module *module; /* NULL if it is in none */
    uint64_t address;
    uint64_t bias; /* what to add to the module's addresses */
};

typedef VEC(struct place) place_set;

struct function {
    struct place start;
    const struct function_calls *code; /* NULL if it is not known */
};

/* The functions that may be running as the result of one call: its target, and all that this jumps
 * to, as a tail call or a stub of the PLT does. */
struct chain {
    struct function at[MAX_CHAIN];
    size_t count;
    bool open; /* there may be others */
};

struct search {
    struct unwinder *unwinder;
    struct target *target;
    const struct snapshot *snapshot;
    uint64_t sp;
    struct function leaf;

    link_candidates *candidates;
    place_set unsized; /* functions that have been tried, and whose frame size is not known */
    place_set entries; /* the targets of the proven candidates' calls */
    bool incomplete;

    uint64_t slots_address;
    size_t slots_size;
    uint8_t slots[SLOTS_SIZE];
};

/* The code takes the bits above the process's addresses, and the kernel maps the first libraries
 * and the vDSO near the top of those. */
uint64_t link_register_strip(const struct target *target, uint64_t address)
{
    uint64_t mask = (UINT64_C(1) << MIN_ADDRESS_BITS) - 1;
    uint64_t top = target->mappings.len ? target->mappings.at[target->mappings.len - 1].start : 0;
    while (mask < top && !(mask >> (MAX_ADDRESS_BITS - 1)))
        mask = mask << 1 | 1;
    return address & mask;
}

/* Most words that are looked up are no addresses of code, so a miss does not read the mappings. */
static struct place place_of(struct search *search, uint64_t address)
{
    struct mapping *mapping = target_mapping_before(search->target, address);
    if (!mapping || !mapping->executable || address >= mapping->end)
        return (struct place){0};
    struct module *module = module_of(&search->unwinder->modules, search->target, mapping);
    uint64_t own = module ? module_address(module, mapping, address) : 0;
    return (struct place){.module = own ? module : NULL, .address = own, .bias = address - own};
}

static struct place moved_to(struct place place, uint64_t address)
{
    place.address = address;
    return place;
}

static struct function function_at(struct search *search, struct place place)
{
    if (!place.module)
        return (struct function){0};
    const struct function_calls *code =
        call_graph_function(place.module, &search->unwinder->address_arena, place.address);
    return (struct function){.start = code ? moved_to(place, code->start) : place, .code = code};
}

static bool is_same_place(struct place a, struct place b)
{
    return a.address + a.bias == b.address + b.bias;
}

/* 0 if it cannot be read. It is not cached between stacks, since a first call changes it. */
static uint64_t read_plt_slot(struct search *search, uint64_t address)
{
    uint64_t offset = address % SLOTS_SIZE, value = 0;
    if (search->slots_address != address - offset) {
        search->slots_address = address - offset;
        search->slots_size =
            target_read(search->target, search->slots_address, search->slots, SLOTS_SIZE);
    }
    if (offset + WORD <= search->slots_size)
        memcpy(&value, search->slots + offset, WORD);
    return link_register_strip(search->target, value);
}

static bool chain_has(const struct chain *chain, const struct function *function)
{
    for (size_t i = 0; i < chain->count; i++)
        if (is_same_place(chain->at[i].start, function->start))
            return true;
    return false;
}

static void extend_chain(struct search *search, struct chain *chain, struct place place)
{
    struct function function = function_at(search, place);
    if (!function.code || chain->count == MAX_CHAIN)
        chain->open = true;
    else if (!chain_has(chain, &function))
        chain->at[chain->count++] = function;
}

/* The target of an indirect branch is in no module. */
static struct place target_of(struct place from, const struct branch *branch)
{
    return branch->target ? moved_to(from, branch->target) : (struct place){0};
}

static void follow_call(struct search *search, struct place callee, struct chain *chain)
{
    chain->count = 0;
    chain->open = false;
    extend_chain(search, chain, callee);
    for (size_t i = 0; i < chain->count; i++) {
        struct place start = chain->at[i].start;
        const struct function_calls *code = chain->at[i].code;
        if (code->plt_slot)
            extend_chain(search, chain,
                         place_of(search, read_plt_slot(search, code->plt_slot + start.bias)));
        for (size_t j = 0; j < code->exits->count; j++)
            extend_chain(search, chain, target_of(start, &code->exits->at[j]));
    }
}

/* If the word at this distance from the stack pointer is a return address, follows its call. */
static bool follow_stack_word(struct search *search, uint64_t slot, struct chain *chain)
{
    const struct snapshot *snapshot = search->snapshot;
    uint64_t offset = search->sp + slot - snapshot->sp, word = 0;
    if (snapshot->size < WORD || offset > snapshot->size - WORD)
        return false;
    memcpy(&word, snapshot->bytes + offset, WORD);
    struct place place = place_of(search, link_register_strip(search->target, word));
    struct branch call = {0};
    if (!place.module || word % AARCH64_INSTRUCTION ||
        (!code_follows_call(place.module, ABI_AARCH64, place.address, &call.target) &&
         !code_signal_context(place.module, ABI_AARCH64, place.address)))
        return false;
    follow_call(search, target_of(place, &call), chain);
    return true;
}

static void add_candidate(struct search *search, struct place next, bool proven)
{
    uint64_t address = next.address + next.bias;
    VEC_EACH (known, *search->candidates) {
        if (known->address == address) {
            known->proven |= proven;
            return;
        }
    }
    if (search->candidates->len < MAX_CANDIDATES)
        VEC_PUSH(*search->candidates, (struct link_candidate){address, proven});
    else
        search->incomplete = true;
}

/* False if it is there already. */
static bool add_place(place_set *set, struct place place)
{
    VEC_EACH (known, *set)
        if (is_same_place(*known, place))
            return false;
    VEC_PUSH(*set, place);
    return true;
}

/* The return address in `slot` is from a call that leads to this function. */
static void try_as_caller(struct search *search, const struct function *caller, uint64_t slot)
{
    bool fits = caller->code->return_slot == (int64_t)slot;
    bool may_fit = caller->code->return_slot == FRAME_UNKNOWN && caller->code->calls->count;
    if (!fits && !(may_fit && add_place(&search->unsized, caller->start)))
        return;
    const struct branch_list *calls = caller->code->calls;
    for (const struct branch *call = calls->at; call < calls->at + calls->count; call++) {
        struct chain chain;
        struct place callee = target_of(caller->start, call);
        follow_call(search, callee, &chain);
        bool proven = chain_has(&chain, &search->leaf);
        if (!fits) {
            search->incomplete |= proven;
            continue;
        }
        if (proven || chain.open)
            add_candidate(search, moved_to(caller->start, call->next), proven);
        if (proven)
            add_place(&search->entries, callee);
    }
}

static void add_callers_named_on_stack(struct search *search)
{
    for (uint64_t slot = 0; slot < MAX_CALLER_FRAME && slot < search->snapshot->size;
         slot += WORD) {
        struct chain chain;
        if (!follow_stack_word(search, slot, &chain))
            continue;
        for (size_t i = 0; i < chain.count; i++)
            try_as_caller(search, &chain.at[i], slot);
    }
}

static const struct function_callers *callers_of(struct search *search, struct place place)
{
    return call_graph_callers(place.module, &search->unwinder->address_arena, place.address);
}

/* Whether the stack and the code allow that this function was called through a pointer. */
static bool fits_unnamed_call(struct search *search, const struct function *function)
{
    struct chain chain;
    if (!follow_stack_word(search, (uint64_t)function->code->return_slot, &chain) || !chain.open)
        return false;
    const struct function_callers *callers = callers_of(search, function->start);
    return !callers || callers->has_other_entries;
}

/* The stack does not name a function that was called through a pointer. So this tries each one that
 * calls `entry`, which leads to the leaf. They are proven if the leaf can have no other caller. */
static void add_callers_of(struct search *search, struct place entry)
{
    const struct function_callers *callers = callers_of(search, entry);
    if (!callers)
        return;
    bool proven = is_same_place(entry, search->leaf.start) && !callers->has_other_entries;
    size_t first = search->candidates->len;
    for (size_t i = 0; i < callers->calls->count; i++) {
        uint64_t next = callers->calls->at[i].next;
        struct function caller = function_at(search, moved_to(entry, next - AARCH64_INSTRUCTION));
        if (!caller.code || caller.code->return_slot == FRAME_UNKNOWN)
            proven = false;
        else if (fits_unnamed_call(search, &caller))
            add_candidate(search, moved_to(entry, next), false);
    }
    for (size_t i = first; i < search->candidates->len; i++)
        search->candidates->at[i].proven = proven;
}

bool link_register_candidates(struct unwinder *unwinder, struct target *target,
                              const struct snapshot *snapshot, uint64_t pc, uint64_t sp,
                              link_candidates *candidates)
{
    struct search search = {.unwinder = unwinder,
                            .target = target,
                            .snapshot = snapshot,
                            .sp = sp,
                            .candidates = candidates};
    search.leaf = function_at(&search, place_of(&search, pc));
    if (!search.leaf.code)
        return false;
    add_place(&search.entries, search.leaf.start);
    add_callers_named_on_stack(&search);
    VEC_EACH (entry, search.entries)
        add_callers_of(&search, *entry);
    VEC_FREE(search.unsized);
    VEC_FREE(search.entries);
    return !search.incomplete;
}
