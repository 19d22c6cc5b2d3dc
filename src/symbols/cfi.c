#include "cfi.h"

#include <dwarf.h>

const struct machine cfi_machines[] = {
    [ABI_X86_64] = {.word = 8, .sp = 7, .fp = 6, .ra = 16, .ra_is_pc = true},
    [ABI_I386] = {.word = 4, .sp = 4, .fp = 5, .ra = 8, .ra_is_pc = true},
    [ABI_AARCH64] = {.word = 8, .sp = 31, .fp = 29, .ra = 30},
};

static struct rule in_register(const struct machine *machine, const Dwarf_Op *op)
{
    bool extended = op->atom == DW_OP_bregx;
    int number = extended ? (int)op->number : op->atom - DW_OP_breg0;
    struct rule rule = {.offset = (int64_t)(extended ? op->number2 : op->number)};
    if (number == machine->sp)
        rule.base = FROM_SP;
    else if (number == machine->fp)
        rule.base = FROM_FP;
    else if (number == machine->ra && machine->ra_is_pc)
        rule.base = FROM_PC;
    return rule;
}

static bool adds_constant(const Dwarf_Op *op, const Dwarf_Op *end)
{
    return op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts && op + 1 < end &&
           (op[1].atom == DW_OP_plus || op[1].atom == DW_OP_minus);
}

static struct rule rule_of(const struct machine *machine, const Dwarf_Op *ops, size_t count,
                           bool load)
{
    struct rule rule = {.load = load};
    for (const Dwarf_Op *op = ops; op < ops + count; op++) {
        if (op->atom == DW_OP_call_frame_cfa) {
            rule.base = FROM_CFA;
        } else if (op->atom == DW_OP_bregx ||
                   (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)) {
            rule = in_register(machine, op);
            rule.load = load;
        } else if (adds_constant(op, ops + count)) {
            uint64_t term = op[1].atom == DW_OP_plus ? op->number : -op->number;
            rule.offset = (int64_t)((uint64_t)rule.offset + term);
            op++;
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

struct rule cfi_register_rule(const struct machine *machine, Dwarf_Frame *row, int number)
{
    Dwarf_Op buffer[3], *ops = NULL;
    size_t count = 0;
    if (dwarf_frame_register(row, number, buffer, &ops, &count))
        return (struct rule){.base = UNKNOWN};
    return count ? rule_of(machine, ops, count, true)
                 : (struct rule){.base = ops ? UNDEFINED : UNCHANGED};
}

struct row cfi_row_at(struct module *module, const struct machine *machine, uint64_t address)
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
