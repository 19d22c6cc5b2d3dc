#include "address_info.h"

#include "function_code.h"
#include "machine_code.h"

#include <string.h>

enum {
    MAX_ROWS = 64,      /* of CFI, searched backwards for a function's prologue */
    CODE_BEFORE = 1024, /* bytes before a sample's address, in which its loop may begin */
};

/* /proc gives no frame pointer. If a function's frame has a fixed size, the frame pointer can be
 * derived from the stack pointer and the prologue. */
static void measure_x86_frame(struct module *module, const struct row *row, uint64_t address,
                              struct address_info *info)
{
    static const int saved_registers[] = {3, 12, 13, 14, 15}; /* %rbx and %r12 to %r15 */
    const struct machine *machine = &cfi_machines[ABI_X86_64];
    const int64_t linkage = 2 * (int64_t)machine->word; /* the return address and the old %rbp */
    if (row->cfa.offset != linkage || row->cfa.load)
        return;
    int64_t pushed = 0;
    ARRAY_EACH (number, saved_registers) {
        struct rule rule = cfi_register_rule(machine, row->frame, *number);
        if (rule.base == FROM_CFA && rule.load && rule.offset > INT16_MIN &&
            -rule.offset - linkage > pushed)
            pushed = -rule.offset - linkage;
    }
    struct row earlier = *row;
    for (int i = 0; i < MAX_ROWS && (earlier.cfa.base != FROM_SP || earlier.cfa.offset != linkage);
         i++) {
        earlier = cfi_row_at(module, machine, earlier.start - 1);
        if (!earlier.frame)
            return;
        free(earlier.frame);
    }
    uint64_t size = 0;
    if (earlier.cfa.base != FROM_SP || earlier.cfa.offset != linkage ||
        !code_frame_size(module, earlier.start, address, row->end, &size))
        return;
    struct row first = cfi_row_at(module, machine, earlier.start - 1);
    free(first.frame);
    info->entry = first.start;
    info->fp_above = pushed + (int64_t)size;
}

static void measure_aarch64_frame(struct module *module, uint64_t address,
                                  struct address_info *info)
{
    struct aarch64_code function = function_code_at(module, address);
    info->entry = function.start;
    info->fp_above = aarch64_frame_pointer_offset(function, address);
}

/* Linkers write no CFI for aarch64's PLT, whose stubs leave the stack and x30 alone. */
static void describe_plt_stub(const struct module *module, uint64_t address,
                              struct address_info *info)
{
    if (!aarch64_is_in_plt_stub(segment_code(module, address), address))
        return;
    info->cfa = (struct rule){.base = FROM_SP};
    info->ra = info->fp = (struct rule){.base = UNCHANGED};
    info->has_rules = true;
}

static struct rule saved_or_unchanged(int64_t offset)
{
    return offset == IN_REGISTER ? (struct rule){.base = UNCHANGED}
                                 : (struct rule){.base = FROM_SP, .load = true, .offset = offset};
}

/* aarch64's vDSO has no CFI either. Its functions are small, and all return. */
static void describe_vdso_code(const struct module *module, uint64_t address,
                               struct address_info *info)
{
    struct aarch64_frame frame;
    if (!aarch64_frame_ahead(segment_code(module, address), address, &frame))
        return;
    info->cfa = (struct rule){.base = FROM_SP, .offset = frame.size};
    info->ra = saved_or_unchanged(frame.lr_slot);
    info->fp = saved_or_unchanged(frame.fp_slot);
    info->has_rules = true;
}

void address_info_clear_cache(struct unwinder *unwinder)
{
    size_t cursor = 0;
    for (struct module *module; (module = map_next(&unwinder->modules.by_file, &cursor));) {
        map_free(&module->addresses);
        map_free(&module->call_graph);
    }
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

const struct address_info *address_info_at(struct unwinder *unwinder, struct module *module,
                                           enum abi abi, uint64_t address, bool whole_function)
{
    struct address_info *info = map_get(&module->addresses, address << 1 | whole_function);
    if (info)
        return info;
    const struct machine *machine = &cfi_machines[abi];
    struct row row = cfi_row_at(module, machine, address);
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
        info->ra = cfi_register_rule(machine, row.frame, machine->ra);
        info->fp = cfi_register_rule(machine, row.frame, machine->fp);
        if (abi == ABI_X86_64 && row.cfa.base == FROM_FP)
            measure_x86_frame(module, &row, address, info);
        if (abi == ABI_AARCH64 && row.cfa.base == FROM_FP)
            measure_aarch64_frame(module, address, info);
    } else if (abi == ABI_AARCH64 && !strcmp(module->name, "[vdso]")) {
        /* Unless it is a sample's, the address is the last byte of an instruction that has run. */
        describe_vdso_code(module, (address + 1) & -(uint64_t)AARCH64_INSTRUCTION, info);
    } else if (abi == ABI_AARCH64) {
        describe_plt_stub(module, address & -(uint64_t)AARCH64_INSTRUCTION, info);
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
