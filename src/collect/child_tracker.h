/* Finds the children of the processes under watch, as they appear. */
#pragma once

#include "threadtop/base/map.h"
#include "threadtop/os/procfs.h"

struct child_tracker {
    const struct procfs *procfs;
    int loadavg;   /* /proc/loadavg, which gives the id that was allocated last */
    pid_t checked; /* ids up to this one have been checked twice */
    pid_t newest;  /* and up to this one, once */
    nanos scan_due;
    bool scan_wanted;
    struct map zombies; /* ids that have ended, and may not have been reaped */
    nanos pruned_at;
};

struct child_callbacks {
    /* Whether the process is under watch. */
    bool (*is_watched)(void *context, pid_t pid);
    /* Whether a process with this parent should be watched. */
    bool (*belongs)(void *context, pid_t pid, pid_t parent);
    /* Starts to watch it; `born` says that it began after the watch did. */
    void (*adopt)(void *context, pid_t pid, bool born);
    void *context;
};

void child_tracker_open(struct child_tracker *tracker, const struct procfs *procfs);
void child_tracker_close(struct child_tracker *tracker);
/* The first call finds all the descendants that there are. */
void child_tracker_poll(struct child_tracker *tracker, const struct child_callbacks *callbacks,
                        nanos now, bool born);
/* Makes the next poll find all the descendants that there are, as the first does. */
void child_tracker_request_scan(struct child_tracker *tracker);
/* Says that a process has ended, so that it is not offered again while it is a zombie. */
void child_tracker_mark_zombie(struct child_tracker *tracker, pid_t pid);
