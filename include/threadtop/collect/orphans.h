/* The descendants of a command that have lost their parents, as a daemon does. threadtop is their
 * subreaper, so they become its own children, and it has to reap them. */
#pragma once

#include "threadtop/collect/child_time.h"

#include <sys/types.h>

/* All zeros is for a watch without a command. */
struct orphans {
    pid_t command, self;
    pid_t own_child;          /* that threadtop has started for itself, and is left alone */
    uint64_t command_started; /* in clock ticks since boot */
    nanos reaped;             /* the CPU time of all that have been waited for */
    struct child_time time;
};

void orphans_open(struct orphans *orphans, pid_t command);
/* Whether the process with this id and parent is an orphan of the command. */
bool orphans_include(const struct orphans *orphans, pid_t pid, pid_t parent);
/* Reaps those that have ended. One that `is_watched`, which may be NULL, is left until its last
 * figures have been read.
 */
void orphans_reap(struct orphans *orphans, bool (*is_watched)(void *context, pid_t pid),
                  void *context);
