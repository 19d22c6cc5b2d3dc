/* Reads a process's parked threads in turn, for what its clock cannot show: changes that take no
 * CPU time, and brief runs among many busy threads. */
#pragma once

#include "thread_set.h"

struct parked_rescan {
    nanos rescanned_at;
    double threads_due; /* threads */
    bool found_change;  /* a change, which is seldom the only one */
    cpu_set_t cpus_this_round;

    nanos swept_at;
    size_t sweep_index;     /* its place in the roster */
    unsigned pending_wraps; /* by the sweep, before a clock that adds up can be trusted */
};

/* The round that the sweep is in, and a whole one after it. */
enum { WRAPS_PER_FULL_SWEEP = 2 };

bool parked_rescan_is_due(const struct parked_rescan *rescan, nanos now);
/* Call it in every sample. */
void parked_rescan_step(struct parked_rescan *rescan, struct thread_set *set, bool all_threads);
