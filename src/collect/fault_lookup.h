/* Finds the mapped file that a thread's page fault is waiting for.
 *
 * /proc does not give a fault's address. Where perf events are allowed, the major faults of a few
 * threads are sampled, and a recent one at the same instruction stands for the present one. That
 * shows nothing of a fault that never ends, for which the file is inferred from the mappings. */
#pragma once

#include "threadtop/os/target.h"

/* All zeros is one that samples nothing. */
struct fault_sampler {
    VEC(struct fault_ring) rings;
};

/* The mapping behind a fault of target->tid at `pc`; NULL if it is not a file's, or cannot be told.
 * Without `may_infer`, only sampled faults count. */
const struct mapping *fault_look_up(struct fault_sampler *sampler, struct target *target,
                                    uint64_t pc, bool may_infer);
void fault_sampler_free(struct fault_sampler *sampler);
