/* Finds what a thread's page fault is waiting for: a mapped file, or swap.
 *
 * /proc does not give a fault's address. Where perf events are allowed, the major faults of a few
 * threads are sampled, and a recent one at the same instruction stands for the present one. That
 * shows nothing of a fault that never ends, for which the source is inferred from the mappings. */
#pragma once

#include "threadtop/os/target.h"
#include "worker.h"

/* All zeros is one that samples nothing. */
struct fault_sampler {
    VEC(struct fault_ring) rings;
};

/* Neither is set if it cannot be told. */
struct fault_source {
    const struct mapping *file;
    bool swap;
};

struct fault_source fault_look_up(struct fault_sampler *sampler, struct target *target,
                                  const struct job *job);
void fault_sampler_free(struct fault_sampler *sampler);
