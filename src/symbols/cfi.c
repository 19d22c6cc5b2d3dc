#include "cfi.h"

#include <dwarf.h>

const struct machine cfi_machines[] = {
    [ABI_X86_64] = {.word = 8, .sp = 7, .fp = 6, .ra = 16},
    [ABI_I386] = {.word = 4, .sp = 4, .fp = 5, .ra = 8},
    [ABI_AARCH64] = {.word = 8, .sp = 31, .fp = 29, .ra = 30},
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
