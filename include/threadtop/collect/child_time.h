/* The CPU time of a process's children that their own counters never showed, as they were too brief.
 *
 * The kernel adds a child's time to a total when the parent waits for it, and what that total has
 * beyond the time that was seen is exact. Where the parent has the kernel reap its children instead,
 * their time is recorded nowhere, and is estimated from those that samples catch on a CPU. */
#pragma once

#include "threadtop/base/clock.h"

#include <stdbool.h>

/* All zeros is that of a process with no children so far. */
struct child_time {
    nanos accounted; /* the part of the kernel's total that has been counted, or is not ours to count */
    nanos unseen;    /* the result; it only grows */
    nanos vanished;  /* the least that the kernel's total must be, if the parent waits */
    nanos estimate;  /* not yet added to `unseen`; never above 0 */
    bool discarded;  /* the kernel's total has been found to leave children out */
};

/* `total` is the kernel's, from before the watch. */
void child_time_start(struct child_time *time, nanos total);
/* A child has ended, of which `seen` was counted. `vanished` says that it has been reaped too. */
void child_time_add_ended(struct child_time *time, nanos seen, bool vanished);
/* `total` is the kernel's, in whole units of `tick`. `current` says that it was read after the last
 * child vanished. */
void child_time_update(struct child_time *time, nanos total, nanos tick, bool current);

/* For a child whose time will be discarded, in the first sample after its birth. Of its threads,
 * `on_cpu` are running, and they have used `seen` so far. */
void child_time_add_born(struct child_time *time, nanos interval, int on_cpu, nanos seen);
