/* libdw's own unwinder reports a truncated stack as complete, and guesses where there is no call
 * frame information (CFI). So this takes the CFI rules from libdw, caches them by address, and
 * applies them itself. */
#include "threadtop/symbols/unwind.h"

#include "jit_frame.h"
#include "machine_code.h"
#include "spin_loop.h"

#include <dwarf.h>
#include <string.h>

enum {
    MAX_CACHED_ADDRESSES = 200000,
    MAX_ROWS = 64,      /* of CFI, searched backwards for a function's prologue */
    CODE_BEFORE = 1024, /* bytes before a sample's address, in which its loop may begin */
    STACK_ALIGNMENT = 16,
    AARCH64_ADDRESS_BITS = 48, /* higher bits may hold a pointer authentication code */
};

/* The size of a word, and DWARF register numbers. */
struct machine {
    int word, sp, fp, ra;
};
static const struct machine machines[] = {
    [ABI_X86_64] = {.word = 8, .sp = 7, .fp = 6, .ra = 16},
    [ABI_I386] = {.word = 4, .sp = 4, .fp = 5, .ra = 8},
    [ABI_AARCH64] = {.word = 8, .sp = 31, .fp = 29, .ra = 30},
};

/* A value is a base plus an offset, or with `load` the word stored there. */
struct rule {
    enum { UNKNOWN, UNDEFINED, UNCHANGED, FROM_CFA, FROM_SP, FROM_FP } base;
    bool load;
    int64_t offset;
};

/* What is cached for a code address. */
struct address_info {
    struct rule cfa, ra, fp;
    struct rule lr;   /* known only in a signal frame */
    bool signal;      /* a signal frame: the next frame's pc is not a return address */
    bool has_rules;   /* CFI or a signal context */
    bool after_call;  /* a call instruction ends here, so the next address is a return address */
    uint64_t callee;  /* of that call, or 0 */
    uint64_t entry;   /* of the function, if `fp_above` is known */
    int64_t fp_above; /* how far the frame pointer is above the stack pointer; -1 if not known */
    struct sampled_code sampled; /* only for the innermost frame of a CPU sample */
    size_t frame_count;
    const struct frame *frames[];
};

static struct rule rule_of(const struct machine *machine, const Dwarf_Op *ops, size_t count,
                           bool load)
{
    struct rule rule = {.load = load};
    for (const Dwarf_Op *op = ops; op < ops + count; op++) {
        bool in_register =
            op->atom == DW_OP_bregx || (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31);
        if (op->atom == DW_OP_call_frame_cfa) {
            rule.base = FROM_CFA;
        } else if (in_register) {
            int number = op->atom == DW_OP_bregx ? (int)op->number : op->atom - DW_OP_breg0;
            rule.base = number == machine->sp ? FROM_SP : number == machine->fp ? FROM_FP : UNKNOWN;
            rule.offset = (int64_t)(op->atom == DW_OP_bregx ? op->number2 : op->number);
        } else if (op->atom == DW_OP_plus_uconst) {
            rule.offset = (int64_t)((uint64_t)rule.offset + op->number);
        } else if (op + 1 == ops + count && op->atom == (load ? DW_OP_stack_value : DW_OP_deref)) {
            rule.load = !load;
        } else {
            return (struct rule){.base = UNKNOWN};
        }
    }
    return rule;
}

static struct rule register_rule(const struct machine *machine, Dwarf_Frame *row, int number)
{
    Dwarf_Op buffer[3], *ops = NULL;
    size_t count = 0;
    if (dwarf_frame_register(row, number, buffer, &ops, &count))
        return (struct rule){.base = UNKNOWN};
    return count ? rule_of(machine, ops, count, true)
                 : (struct rule){.base = ops ? UNDEFINED : UNCHANGED};
}

/* One row of CFI: the rules for a range of addresses. */
struct row {
    Dwarf_Frame *frame; /* NULL if there are none; the caller frees it */
    uint64_t start, end;
    bool signal;
    struct rule cfa;
};

static struct row row_at(struct module *module, const struct machine *machine, uint64_t address)
{
    struct row row = {0};
    Dwarf_Addr bias = 0;
    Dwarf_CFI *cfi = dwfl_module_eh_cfi(module->handle, &bias);
    if (!cfi || dwarf_cfi_addrframe(cfi, address - bias, &row.frame)) {
        cfi = dwarf_getcfi(module_dwarf(module));
        bias = 0;
        if (!cfi || dwarf_cfi_addrframe(cfi, address - bias, &row.frame))
            return (struct row){0};
    }
    dwarf_frame_info(row.frame, &row.start, &row.end, &row.signal);
    row.start += bias;
    row.end += bias;
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (dwarf_frame_cfa(row.frame, &ops, &count) == 0)
        row.cfa = rule_of(machine, ops, count, false);
    return row;
}

/* /proc gives no frame pointer. If a function's frame has a fixed size, the frame pointer can be
 * derived from the stack pointer and the prologue. */
static void measure_frame(struct module *module, const struct row *row, uint64_t address,
                          struct address_info *info)
{
    static const int saved_registers[] = {3, 12, 13, 14, 15}; /* %rbx and %r12 to %r15 */
    const struct machine *machine = &machines[ABI_X86_64];
    const int64_t linkage = 2 * (int64_t)machine->word; /* the return address and the old %rbp */
    if (row->cfa.offset != linkage || row->cfa.load)
        return;
    int64_t pushed = 0;
    ARRAY_EACH (number, saved_registers) {
        struct rule rule = register_rule(machine, row->frame, *number);
        if (rule.base == FROM_CFA && rule.load && rule.offset > INT16_MIN &&
            -rule.offset - linkage > pushed)
            pushed = -rule.offset - linkage;
    }
    struct row earlier = *row;
    for (int i = 0; i < MAX_ROWS && (earlier.cfa.base != FROM_SP || earlier.cfa.offset != linkage);
         i++) {
        earlier = row_at(module, machine, earlier.start - 1);
        if (!earlier.frame)
            return;
        free(earlier.frame);
    }
    uint64_t size = 0;
    if (earlier.cfa.base != FROM_SP || earlier.cfa.offset != linkage ||
        !code_frame_size(module, earlier.start, address, row->end, &size))
        return;
    struct row first = row_at(module, machine, earlier.start - 1);
    free(first.frame);
    info->entry = first.start;
    info->fp_above = pushed + (int64_t)size;
}

static void clear_address_cache(struct unwinder *unwinder)
{
    size_t cursor = 0;
    for (struct module *module; (module = map_next(&unwinder->modules.by_file, &cursor));)
        map_free(&module->addresses);
    arena_free(&unwinder->address_arena);
    unwinder->cached_addresses = 0;
}

static struct sampled_code examine_code(const struct module *module, enum abi abi, uint64_t address)
{
    /* The address may be near the start of its segment. */
    for (size_t before = CODE_BEFORE; before; before /= 2) {
        struct code_bytes code = {.abi = abi};
        code.bytes = module_bytes(module, address - before, &code.size);
        if (code.size > before)
            return spin_loop_examine(&code, before);
    }
    return (struct sampled_code){.instruction = INSTRUCTION_ORDINARY};
}

static struct rule saved_at(int offset)
{
    return (struct rule){.base = offset ? FROM_SP : UNKNOWN, .load = true, .offset = offset};
}

/* musl's signal trampoline has no CFI, nor has that of aarch64's vDSO. */
static void use_signal_context(struct address_info *info, const struct signal_context *context)
{
    info->cfa = saved_at(context->sp);
    info->ra = saved_at(context->pc);
    info->fp = saved_at(context->fp);
    info->lr = saved_at(context->lr);
    info->fp_above = -1;
}

static const struct address_info *address_info_at(struct unwinder *unwinder, struct module *module,
                                                  enum abi abi, uint64_t address,
                                                  bool whole_function)
{
    struct address_info *info = map_get(&module->addresses, address << 1 | whole_function);
    if (info)
        return info;
    const struct machine *machine = &machines[abi];
    struct row row = row_at(module, machine, address);
    const struct frame *frames[MAX_INLINED];
    size_t count = 0;
    const struct signal_context *context = code_signal_context(module, abi, address + 1);
    bool signal = row.signal || context;
    if (signal) {
        frames[count++] = shared_stacks_keep_frame(
            unwinder->stacks, (struct frame){.function = SIGNAL_FRAME, .module = "[kernel]"});
    } else if (shared_stacks_accepts_frames(unwinder->stacks)) {
        /* Without a symbol, group samples by the CFI row instead of by function. */
        bool by_row = whole_function && row.frame && !module_symbol(module, address);
        count = module_frames(module, by_row ? row.start : address, whole_function,
                              unwinder->stacks, frames);
    }
    info = arena_zeroed(&unwinder->address_arena, sizeof *info + count * sizeof *frames);
    *info = (struct address_info){.cfa = row.cfa,
                                  .signal = signal,
                                  .has_rules = row.frame || context,
                                  .fp_above = -1,
                                  .frame_count = count};
    memcpy(info->frames, frames, count * sizeof *frames);
    info->after_call = code_follows_call(module, abi, address + 1, &info->callee);
    if (row.frame) {
        info->ra = register_rule(machine, row.frame, machine->ra);
        info->fp = register_rule(machine, row.frame, machine->fp);
        if (abi == ABI_X86_64 && row.cfa.base == FROM_FP)
            measure_frame(module, &row, address, info);
    }
    if (whole_function)
        info->sampled = examine_code(module, abi, address);
    if (context)
        use_signal_context(info, context);
    free(row.frame);
    map_put(&module->addresses, address << 1 | whole_function, info);
    unwinder->cached_addresses++;
    return info;
}

struct walk {
    struct unwinder *unwinder;
    struct target *target;
    const struct snapshot *snapshot;
    uint64_t pc, sp, fp, lr;
    bool interrupted; /* `pc` is not a return address */
    bool ran_out;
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
    const uint64_t bases[] = {
        [UNCHANGED] = unchanged, [FROM_CFA] = cfa, [FROM_SP] = walk->sp, [FROM_FP] = walk->fp};
    if (!bases[rule.base])
        return 0;
    uint64_t value = bases[rule.base] + (uint64_t)rule.offset;
    if (!rule.load)
        return value;
    const struct snapshot *snapshot = walk->snapshot;
    size_t word = (size_t)machines[snapshot->abi].word;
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

/* The rules for a frame whose code has no CFI; NULL if they cannot be told. */
static const struct address_info *infer_rules(struct walk *walk, struct jit_address code)
{
    static const struct address_info by_frame_pointer = {
        .cfa = {FROM_FP, .offset = 16}, .ra = {FROM_FP, true, 8}, .fp = {FROM_FP, true, 0}};
    static const struct address_info no_frame = {
        .cfa = {FROM_SP, .offset = 8}, .ra = {FROM_SP, true, 0}, .fp = {UNCHANGED}};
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

/* A JIT's own file can have code that is made in the same way, as V8's builtins are. `address` is
 * the file's for `pc`. */
static const struct address_info *infer_rules_in_file(struct walk *walk, struct module *module,
                                                      uint64_t address, uint64_t pc)
{
    if (!has_anonymous_code(walk->target) || !jit_of(walk))
        return NULL;
    const struct symbol *symbol = module_symbol(module, address);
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
    if (!mapping)
        return NULL;
    struct module *module = module_of(&unwinder->modules, walk->target, mapping);
    uint64_t address = module ? module_address(module, mapping, pc) : 0;
    if (!address)
        return push_jit_frame(walk, mapping, pc);
    const struct address_info *info = address_info_at(
        unwinder, module, walk->snapshot->abi, address, walk->snapshot->running && !walk->depth);
    if ((!walk->interrupted && !info->after_call && !info->signal) || !info->frame_count)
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
        walk->fp = (walk->sp + (uint64_t)info->fp_above + STACK_ALIGNMENT - 1) &
                   -(uint64_t)STACK_ALIGNMENT;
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
    if (!pc || !advances || walk->depth == MAX_STACK_DEPTH)
        return false;
    walk->lr = evaluate(walk, info->lr, cfa, 0);
    walk->fp = evaluate(walk, info->fp, cfa, walk->fp);
    walk->pc =
        walk->snapshot->abi == ABI_AARCH64 ? pc & ((UINT64_C(1) << AARCH64_ADDRESS_BITS) - 1) : pc;
    walk->sp = cfa;
    walk->interrupted = info->signal;
    return true;
}

const struct stack *unwind(struct unwinder *unwinder, struct target *target,
                           const struct snapshot *snapshot, bool *ran_out)
{
    *ran_out = false;
    if (snapshot->abi == ABI_OTHER)
        return NULL;
    if (unwinder->cached_addresses > MAX_CACHED_ADDRESSES)
        clear_address_cache(unwinder);
    /* A blocked thread's address is just past its system call, which may end the function. */
    struct walk walk = {.unwinder = unwinder,
                        .target = target,
                        .snapshot = snapshot,
                        .pc = snapshot->running ? snapshot->pc : snapshot->pc - 1,
                        .sp = snapshot->sp,
                        .fp = snapshot->fp,
                        .lr = snapshot->lr,
                        .interrupted = true};
    const struct address_info *info = NULL;
    while ((info = push_frames(&walk)) && info->ra.base != UNDEFINED && step_out(&walk, info))
        continue;
    bool cut = !info || info->ra.base != UNDEFINED;
    *ran_out = cut && walk.ran_out;
    size_t depth = cut && walk.verified_depth ? walk.verified_depth : walk.depth;
    if (!depth)
        return NULL;
    return shared_stacks_keep(unwinder->stacks, walk.frames, depth, cut);
}

void unwinder_free(struct unwinder *unwinder)
{
    arena_free(&unwinder->address_arena);
    jit_processes_free(unwinder);
    modules_free(&unwinder->modules);
}
