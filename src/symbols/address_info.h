/* The unwinding rules and the frames of a code address, worked out once and cached. */
#pragma once

#include "cfi.h"
#include "spin_loop.h"
#include "threadtop/symbols/unwind.h"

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

/* The result is valid until the cache is cleared. */
const struct address_info *address_info_at(struct unwinder *unwinder, struct module *module,
                                           enum abi abi, uint64_t address, bool whole_function);

void address_info_clear_cache(struct unwinder *unwinder);
