/* Reads a process's parked threads in turn, for what its CPU clock cannot show.
 *
 * The rescan always runs, slowly, and reads stat: it finds changes that take no CPU time. The sweep
 * reads only schedstat, and only while the clock and the counters disagree: it finds brief runs
 * that are hidden among busy threads. */
#pragma once

#include "thread_set.h"

struct parked_rescan {
    nanos rescanned_at;
    double threads_due; /* the fraction of a thread that is left over from the last step */
    bool found_change;  /* one without a run, such as a freeze; so read all threads next */
    cpu_set_t cpus_this_round;

    nanos swept_at;
    size_t sweep_index;     /* its position in the set's `tasks` */
    unsigned pending_wraps; /* of the sweep, before a clock that equals the counters is trusted */
};

/* The sweep may be part way through the threads, so it has read them all after two wraps. */
enum { WRAPS_PER_FULL_SWEEP = 2 };

bool parked_rescan_is_due(const struct parked_rescan *rescan, nanos now);
/* Call it in every sample. */
void parked_rescan_step(struct parked_rescan *rescan, struct thread_set *set, bool all_threads);
