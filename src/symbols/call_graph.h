/* The calls and jumps of a module's aarch64 functions. Addresses are the module's own. Results are
 * cached in the module, and allocated in `arena`. */
#pragma once

#include "threadtop/symbols/aarch64_code.h"
#include "threadtop/symbols/module.h"

struct branch_list {
    size_t count;
    struct branch at[];
};

enum { FRAME_UNKNOWN = -1 };

struct function_calls {
    uint64_t start, size;
    /* While it calls, how far its return address is above the stack pointer. FRAME_UNKNOWN if that
     * varies, or if it calls nothing. */
    int64_t return_slot;
    uint64_t plt_slot; /* if it is a stub of the PLT, the pointer through which it jumps */
    const struct branch_list *calls;
    const struct branch_list *exits; /* its jumps to other functions */
};

/* NULL if the function that holds `address` is not known. */
const struct function_calls *call_graph_function(struct module *module, struct arena *arena,
                                                 uint64_t address);

struct function_callers {
    const struct branch_list *calls; /* the direct ones */
    /* It may be entered in another way: it is exported, its address is taken, or code jumps to it.
     */
    bool has_other_entries;
};

/* Of the function or stub that begins at `target`. NULL if the module is too large to search. */
const struct function_callers *call_graph_callers(struct module *module, struct arena *arena,
                                                  uint64_t target);
