/* Finds the children of the processes under watch, as they appear. */
#pragma once

#include "threadtop/base/map.h"
#include "threadtop/os/procfs.h"

struct child_tracker {
    const struct procfs *procfs;
    int loadavg; /* gives the id that was handed out last */
    pid_t checked,
        newest; /* ids up to the first have been looked at twice, up to the second once */
    nanos scan_due;
    bool scan_wanted;
    struct map zombies; /* ids that have ended, and may not have been reaped */
    nanos pruned_at;
};

struct child_callbacks {
    /* Whether the process is under watch. */
    bool (*is_watched)(void *context, pid_t pid);
    /* Whether a process with this parent ought to be. */
    bool (*belongs)(void *context, pid_t pid, pid_t parent);
    /* Offers one that ought; `born` says that it began since the watch did. */
    void (*adopt)(void *context, pid_t pid, bool born);
    void *context;
};

void child_tracker_open(struct child_tracker *tracker, const struct procfs *procfs);
void child_tracker_close(struct child_tracker *tracker);
/* The first call finds all the descendants that there are. */
void child_tracker_poll(struct child_tracker *tracker, const struct child_callbacks *callbacks,
                        nanos now, bool born);
/* Says that a process has ended, so that it is not offered again while it is a zombie. */
void child_tracker_mark_zombie(struct child_tracker *tracker, pid_t pid);
