/* A module's call frame information (CFI), from libdw, as the few kinds of rule that are applied.
 */
#pragma once

#include "threadtop/symbols/module.h"

/* The size of a word, and DWARF register numbers. */
struct machine {
    int word, sp, fp, ra;
    bool ra_is_pc; /* and not a link register */
};
extern const struct machine cfi_machines[]; /* by enum abi */

/* A value is a base plus an offset, or with `load` the word stored there. */
struct rule {
    enum { UNKNOWN, UNDEFINED, UNCHANGED, FROM_CFA, FROM_SP, FROM_FP, FROM_PC } base;
    bool load;
    int64_t offset;
};

/* One row of CFI: the rules for a range of addresses. */
struct row {
    Dwarf_Frame *frame; /* NULL if there are none; the caller frees it */
    uint64_t start, end;
    bool signal;
    struct rule cfa;
};

struct row cfi_row_at(struct module *module, const struct machine *machine, uint64_t address);
struct rule cfi_register_rule(const struct machine *machine, Dwarf_Frame *row, int number);
