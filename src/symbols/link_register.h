/* On aarch64 a function that calls no other, a leaf, keeps its return address in x30, the link
 * register, which /proc does not give. This lists the values that the stack and the code allow.
 *
 * The leaf's caller has saved its own return address, at a place that follows from its frame's
 * size. The call before that address names the caller, and the caller's code has the call of the
 * leaf. Stale words on the stack can fit too, so the unwinder must try every candidate. */
#pragma once

#include "threadtop/symbols/unwind.h"

enum { MAX_CALLER_FRAME = 64 << 10 }; /* bytes of the stack that are searched */

struct link_candidate {
    uint64_t address;
    /* The code shows both calls: of the leaf, and of its caller. Otherwise one may have been made
     * through a pointer, and the candidate can only rule others out. */
    bool proven;
};

typedef VEC(struct link_candidate) link_candidates;

/* `pc` is in the leaf, whose caller has the stack pointer `sp`. Returns false if there is a
 * possible caller that cannot be listed. */
bool link_register_candidates(struct unwinder *unwinder, struct target *target,
                              const struct snapshot *snapshot, uint64_t pc, uint64_t sp,
                              link_candidates *candidates);

/* Removes a pointer authentication code from a return address. */
uint64_t link_register_strip(const struct target *target, uint64_t address);
