/* libdw's own unwinder reports a truncated stack as complete, and guesses where there is no call
 * frame information (CFI). So this takes the CFI rules from libdw, caches them by address, and
 * applies them itself. */
#include "threadtop/symbols/unwind.h"

#include "address_info.h"
#include "cfi.h"
#include "function_code.h"
#include "jit_frame.h"
#include "link_register.h"
#include "machine_code.h"
#include "spin_loop.h"

#include <string.h>

enum {
    MAX_CACHED_ADDRESSES = 200000,
    STACK_ALIGNMENT = 16,
};

struct walk {
    struct unwinder *unwinder;
    struct target *target;
    const struct snapshot *snapshot;
    uint64_t pc, sp, fp, lr;
    bool interrupted; /* `pc` is not a return address */
    bool ran_out;
    bool refuted;            /* it has met a return address that cannot be one */
    struct jit_process *jit; /* NULL if the process has no perf map, or until `jit_sought` */
    bool jit_sought;

    const struct frame *frames[MAX_STACK_DEPTH];
    size_t depth;

    /* To check a derived frame pointer: the function that the next frame must have called. */
    const struct module *expected_module;
    uint64_t expected_callee;
    size_t verified_depth; /* if not 0, later frames are dropped unless the stack ends properly */
};

/* 0 if the value is not known. */
static uint64_t evaluate(struct walk *walk, struct rule rule, uint64_t cfa, uint64_t unchanged)
{
    const uint64_t bases[] = {[UNCHANGED] = unchanged,
                              [FROM_CFA] = cfa,
                              [FROM_SP] = walk->sp,
                              [FROM_FP] = walk->fp,
                              [FROM_PC] = walk->pc};
    if (!bases[rule.base])
        return 0;
    uint64_t value = bases[rule.base] + (uint64_t)rule.offset;
    if (!rule.load)
        return value;
    const struct snapshot *snapshot = walk->snapshot;
    size_t word = (size_t)cfi_machines[snapshot->abi].word;
    uint64_t at = value - snapshot->sp;
    if (snapshot->size < word || at > snapshot->size - word) {
        walk->ran_out |= value > snapshot->sp;
        return 0;
    }
    value = 0;
    memcpy(&value, snapshot->bytes + at, word); /* all these machines are little-endian */
    return value;
}

static void push(struct walk *walk, const struct frame *frame)
{
    if (walk->depth < MAX_STACK_DEPTH)
        walk->frames[walk->depth++] = frame;
}

static const struct frame *with_instruction(const struct walk *walk,
                                            const struct address_info *info)
{
    const struct snapshot *snapshot = walk->snapshot;
    struct frame frame = *info->frames[0];
    frame.instruction = spin_loop_instruction(&info->sampled, snapshot->registers, snapshot->flags);
    if (frame.instruction == INSTRUCTION_ORDINARY)
        return info->frames[0];
    return shared_stacks_keep_frame(walk->unwinder->stacks, frame);
}

static struct jit_process *jit_of(struct walk *walk)
{
    if (!walk->jit_sought)
        walk->jit = jit_process_of(walk->unwinder, walk->target);
    walk->jit_sought = true;
    return walk->jit;
}

/* From here on, frames are kept only if the stack ends properly. */
static void doubt_later_frames(struct walk *walk)
{
    if (!walk->verified_depth)
        walk->verified_depth = walk->depth;
}

/* The rules for an x86-64 function that has pushed nothing. */
static const struct address_info no_frame = {
    .cfa = {FROM_SP, .offset = 8}, .ra = {FROM_SP, true, 0}, .fp = {UNCHANGED}};

/* The rules for a frame whose code has no CFI; NULL if they cannot be told. */
static const struct address_info *infer_rules(struct walk *walk, struct jit_address code)
{
    static const struct address_info by_frame_pointer = {
        .cfa = {FROM_FP, .offset = 16}, .ra = {FROM_FP, true, 8}, .fp = {FROM_FP, true, 0}};
    static const struct address_info pushed_fp = {
        .cfa = {FROM_SP, .offset = 16}, .ra = {FROM_SP, true, 8}, .fp = {UNCHANGED}};
    struct jit_frame frame = {
        .sp = walk->sp, .fp = walk->fp, .interrupted = walk->interrupted, .code = code};
    enum frame_layout layout = jit_frame_layout(walk->jit, walk->snapshot, &frame);
    if (layout == LAYOUT_UNKNOWN)
        return NULL;
    if (layout == LAYOUT_FRAME_POINTER)
        return &by_frame_pointer;
    doubt_later_frames(walk);
    return layout == LAYOUT_NO_FRAME ? &no_frame : &pushed_fp;
}

static void push_unnamed(struct walk *walk, const struct mapping *mapping)
{
    if (walk->expected_module || walk->verified_depth)
        return;
    bool named = mapping->inode || *mapping->path == '[';
    struct frame frame = {.module = named ? basename(mapping->path) : JIT_MODULE};
    push(walk, shared_stacks_keep_frame(walk->unwinder->stacks, frame));
}

/* Like push_frames(), for code that is in no ELF file. */
static const struct address_info *push_jit_frame(struct walk *walk, const struct mapping *mapping,
                                                 uint64_t pc)
{
    struct jit_address code;
    if (!jit_of(walk) || !jit_look_up(walk->jit, pc, &code)) {
        push_unnamed(walk, mapping);
        return NULL;
    }
    bool can_check = !walk->interrupted && walk->snapshot->abi == ABI_X86_64;
    if (can_check && jit_check_return_address(walk->jit, walk->pc) != RETURN_ADDRESS_YES)
        return NULL;
    if (walk->expected_module)
        doubt_later_frames(walk);
    walk->expected_module = NULL;
    push(walk, code.frame);
    return infer_rules(walk, code);
}

static bool has_anonymous_code(const struct target *target)
{
    VEC_EACH (mapping, target->mappings)
        if (mapping->executable && !*mapping->path)
            return true;
    return false;
}

/* Assembly may lack CFI, as glibc 2.17's pthread_barrier_wait does. */
static const struct address_info *infer_leaf_rules(struct walk *walk, const struct module *module,
                                                   const struct symbol *symbol, uint64_t address)
{
    if (!symbol || !walk->interrupted || walk->snapshot->abi != ABI_X86_64 ||
        !code_is_frameless(module, symbol->address, address))
        return NULL;
    doubt_later_frames(walk);
    return &no_frame;
}

/* A JIT's own file can have code that is made in the same way, as V8's builtins are. `address` is
 * the file's for `pc`. */
static const struct address_info *infer_rules_in_file(struct walk *walk, struct module *module,
                                                      uint64_t address, uint64_t pc)
{
    const struct symbol *symbol = module_symbol(module, address);
    if (!has_anonymous_code(walk->target) || !jit_of(walk))
        return infer_leaf_rules(walk, module, symbol, address);
    struct jit_address code = {.prologue = PROLOGUE_NOT_SEEN};
    if (symbol)
        code.prologue = jit_prologue_at(walk->jit, pc - (address - symbol->address), pc);
    return infer_rules(walk, code);
}

/* Adds the frames at the walk's address, and returns its rules; NULL if it cannot go on. */
static const struct address_info *push_frames(struct walk *walk)
{
    struct unwinder *unwinder = walk->unwinder;
    uint64_t pc = walk->pc - !walk->interrupted;
    struct mapping *mapping = target_code_at(walk->target, pc);
    walk->refuted = !mapping;
    if (!mapping)
        return NULL;
    struct module *module = module_of(&unwinder->modules, walk->target, mapping);
    uint64_t address = module ? module_address(module, mapping, pc) : 0;
    if (!address)
        return push_jit_frame(walk, mapping, pc);
    const struct address_info *info = address_info_at(
        unwinder, module, walk->snapshot->abi, address, walk->snapshot->running && !walk->depth);
    walk->refuted = !walk->interrupted && !info->after_call && !info->signal;
    if (walk->refuted || !info->frame_count)
        return NULL;
    if (walk->expected_module &&
        (module != walk->expected_module || info->callee != walk->expected_callee))
        doubt_later_frames(walk);
    walk->expected_module = NULL;
    push(walk, with_instruction(walk, info));
    for (size_t i = 1; i < info->frame_count; i++)
        push(walk, info->frames[i]);
    if (!info->has_rules)
        return infer_rules_in_file(walk, module, address, pc);
    if (!walk->fp && info->fp_above >= 0) {
        walk->fp = walk->sp + (uint64_t)info->fp_above;
        if (walk->snapshot->abi == ABI_X86_64)
            walk->fp = (walk->fp + STACK_ALIGNMENT - 1) & -(uint64_t)STACK_ALIGNMENT;
        walk->expected_module = module;
        walk->expected_callee = info->entry;
    }
    return info;
}

static bool step_out(struct walk *walk, const struct address_info *info)
{
    uint64_t cfa = evaluate(walk, info->cfa, 0, 0);
    uint64_t pc = evaluate(walk, info->ra, cfa, walk->lr);
    /* A handler may run on an alternate stack, at any address. */
    bool advances = info->signal || cfa >= walk->sp + !walk->lr;
    walk->refuted = cfa && (!advances || (!pc && info->ra.load && !walk->ran_out));
    if (!pc || !advances || walk->depth == MAX_STACK_DEPTH)
        return false;
    walk->lr = evaluate(walk, info->lr, cfa, 0);
    walk->fp = evaluate(walk, info->fp, cfa, walk->fp);
    walk->pc = walk->snapshot->abi == ABI_AARCH64 ? link_register_strip(walk->target, pc) : pc;
    walk->sp = cfa;
    /* Out-of-line code, such as glibc 2.17's _L_lock stubs, is jumped to and jumps back. */
    walk->interrupted = info->signal || info->ra.base == FROM_PC;
    return true;
}

/* Goes on from a frame whose rules are `info`, and returns whether the stack is cut. */
static bool finish(struct walk *walk, const struct address_info *info)
{
    while (info && info->ra.base != UNDEFINED && step_out(walk, info))
        info = push_frames(walk);
    bool cut = !info || info->ra.base != UNDEFINED;
    walk->ran_out &= cut;
    if (cut && walk->verified_depth)
        walk->depth = walk->verified_depth;
    return cut;
}

/* The walk for one value of the link register. */
struct trial {
    struct walk walk;
    bool cut;
    size_t caller_start, caller_end; /* the frames of the leaf's caller, with its inlined calls */
    uint64_t caller_cfa;
};

/* False if the stack shows that the value is wrong. */
static bool try_link(const struct walk *leaf, const struct address_info *info, uint64_t link,
                     struct trial *trial)
{
    struct walk *walk = &trial->walk;
    *trial = (struct trial){.walk = *leaf, .caller_start = leaf->depth};
    walk->lr = link;
    const struct address_info *caller = step_out(walk, info) ? push_frames(walk) : NULL;
    trial->caller_end = walk->depth;
    trial->caller_cfa = caller ? evaluate(walk, caller->cfa, 0, 0) : 0;
    walk->expected_module = NULL; /* the search has made that check */
    trial->cut = finish(walk, caller);
    return !walk->refuted;
}

static bool is_same_name(const char *a, const char *b)
{
    return a && b && !strcmp(a, b);
}

/* What is true of both frames; NULL if nothing is. */
static const struct frame *common_frame(struct shared_stacks *stacks, const struct frame *a,
                                        const struct frame *b)
{
    struct frame frame = {.module = a->module};
    if (!is_same_name(a->module, b->module))
        return NULL;
    if (is_same_name(a->function, b->function)) {
        frame.function = a->function;
        frame.inlined = a->inlined;
        frame.file = is_same_name(a->file, b->file) ? a->file : NULL;
    } else if (a->inlined) {
        return NULL;
    }
    return shared_stacks_keep_frame(stacks, frame);
}

/* Reduces the caller's frames in `kept` to what they share with those of `other`: two calls in one
 * function leave it without a line. False if the two do not even agree on the frames further out.
 */
static bool intersect(struct trial *kept, const struct trial *other)
{
    struct walk *walk = &kept->walk;
    const struct frame *const *theirs = other->walk.frames;
    size_t outer = walk->depth - kept->caller_end;
    if (kept->caller_cfa != other->caller_cfa || outer != other->walk.depth - other->caller_end ||
        memcmp(walk->frames + kept->caller_end, theirs + other->caller_end,
               outer * sizeof *theirs) != 0)
        return false;
    size_t first = kept->caller_end;
    for (size_t i = other->caller_end; first > kept->caller_start && i > other->caller_start; i--) {
        const struct frame **frame = &walk->frames[first - 1];
        bool differs = *frame != theirs[i - 1];
        if (differs && !(*frame = common_frame(walk->unwinder->stacks, *frame, theirs[i - 1])))
            break;
        first--;
        if (differs)
            break;
    }
    size_t dropped = first - kept->caller_start;
    memmove(walk->frames + kept->caller_start, walk->frames + first,
            (walk->depth - first) * sizeof *theirs);
    walk->depth -= dropped;
    kept->caller_end -= dropped;
    return kept->caller_end > kept->caller_start;
}

/* Like finish(), from an aarch64 function whose return address is in a register that is not known.
 * It keeps what holds for every candidate that the stack does not refute. */
static bool finish_without_link(struct walk *walk, const struct address_info *info)
{
    link_candidates candidates = {0};
    bool agree = link_register_candidates(walk->unwinder, walk->target, walk->snapshot, walk->pc,
                                          evaluate(walk, info->cfa, 0, 0), &candidates);
    struct trial kept, trial;
    bool found = false, proven = false;
    VEC_EACH (candidate, candidates) {
        if (!agree || !try_link(walk, info, candidate->address, &trial))
            continue;
        if (found)
            agree = intersect(&kept, &trial);
        else
            kept = trial;
        found = true;
        proven |= candidate->proven;
    }
    VEC_FREE(candidates);
    if (agree && proven && !kept.walk.ran_out) {
        *walk = kept.walk;
        return kept.cut;
    }
    /* A longer copy may hold the caller's return address, or refute a candidate. */
    walk->ran_out = found ? kept.walk.ran_out : walk->snapshot->size < MAX_CALLER_FRAME;
    return true;
}

/* Returns whether the stack is cut. */
static bool walk_stack(struct walk *walk, struct unwinder *unwinder, struct target *target,
                       const struct snapshot *snapshot)
{
    /* A blocked thread's address is just past its system call, which may end the function. */
    *walk = (struct walk){.unwinder = unwinder,
                          .target = target,
                          .snapshot = snapshot,
                          .pc = snapshot->running ? snapshot->pc : snapshot->pc - 1,
                          .sp = snapshot->sp,
                          .fp = snapshot->fp,
                          .lr = snapshot->lr,
                          .interrupted = true};
    if (snapshot->abi == ABI_OTHER)
        return true;
    if (unwinder->cached_addresses > MAX_CACHED_ADDRESSES)
        address_info_clear_cache(unwinder);
    const struct address_info *info = push_frames(walk);
    bool lacks_link =
        snapshot->abi == ABI_AARCH64 && info && info->ra.base == UNCHANGED && !snapshot->running;
    return lacks_link ? finish_without_link(walk, info) : finish(walk, info);
}

const struct stack *unwind(struct unwinder *unwinder, struct target *target,
                           const struct snapshot *snapshot, bool *ran_out)
{
    struct walk walk;
    bool cut = walk_stack(&walk, unwinder, target, snapshot);
    *ran_out = walk.ran_out;
    return walk.depth ? shared_stacks_keep(unwinder->stacks, walk.frames, walk.depth, cut) : NULL;
}

struct frame_registers unwind_last_frame(struct unwinder *unwinder, struct target *target,
                                         const struct snapshot *snapshot)
{
    struct walk walk;
    walk_stack(&walk, unwinder, target, snapshot);
    return (struct frame_registers){.pc = walk.pc, .sp = walk.sp, .fp = walk.fp};
}

void unwinder_free(struct unwinder *unwinder)
{
    arena_free(&unwinder->address_arena);
    jit_processes_free(unwinder);
    modules_free(&unwinder->modules);
}
