/* The CPU time of a process's children that their own counters never showed, as they were too
 * brief.
 *
 * The kernel adds a child's time to a total when the parent waits for it, and what that total has
 * beyond the time that was seen is exact. Where the parent has the kernel reap its children
 * instead, their time is recorded nowhere, and is estimated from those that samples catch on a CPU.
 */
#pragma once

#include "threadtop/base/clock.h"

#include <stdbool.h>

/* All zeros is that of a process with no children so far. */
struct child_time {
    nanos accounted; /* the part of the kernel's total that has been counted, or is not ours to
                        count */
    nanos unseen;    /* the result; it only grows */
    nanos estimate;  /* not yet added to `unseen`; never above 0 */
};

/* `total` is the kernel's, for all the children that have been waited for. */
void child_time_update(struct child_time *time, nanos total);

/* What the samples saw of one child whose time is discarded. */
struct observations {
    unsigned count;
    nanos interval;  /* before the first */
    int on_cpu;      /* threads that were running at the first */
    nanos cpu;       /* used by the last */
    nanos last_gain; /* between the last two; 0 if it was blocked at the last */
};

/* What to add to a child's last `cpu`, for its time after that and for children that no sample saw.
 * It is right only on average, and may be below 0. */
nanos observations_estimate(const struct observations *observations);
void child_time_add_estimate(struct child_time *time, nanos estimate);
