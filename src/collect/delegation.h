/* Decides whether a process leaves its work to its children, as a server's master, make, a script
 * or a supervisor does. Watching such a process alone would show only that it waits.
 *
 * It does if it has children, and
 *   - it has one thread, or
 *   - its main thread waits for a child (not just briefly, if the process is busy), or
 *   - two or more of its children run its own program, under the same name, or
 *   - it uses next to no CPU itself, while one child runs its program, or its descendants use CPU,
 *     or a thread waits for a child and none waits for clients.
 *
 * So a threaded service that does its own work, and has a helper, does not. Nor does an ancestor of
 * threadtop, such as init or the user's shell: its descendants are unrelated programs. */
#pragma once

#include "thread_set.h"

/* All zeros at first. */
struct delegation {
    unsigned checks;
    bool excluded; /* whatever its children do */
    nanos checked_at;
    nanos cpu;              /* the process's own, at that time */
    nanos busy_until;       /* it counts as doing its own work until then */
    nanos descendants_cpu;  /* at that time; -1 if it was not read */
    uint64_t reaped_faults; /* of the children that it had waited for by the first check */
    tid_list children;      /* that were alive at that time, as far as they are known */
    size_t next_task;       /* whose children are listed next, as an index in the set's tasks */
};

/* Call it once a sample, with the process's CPU time. It reads nothing for a process that has no
 * children and has not run. */
bool delegation_check(struct delegation *delegation, struct thread_set *set, nanos cpu);
void delegation_free(struct delegation *delegation);
