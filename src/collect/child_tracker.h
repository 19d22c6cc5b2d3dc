/* Finds the children of the processes under watch, as they appear. */
#pragma once

#include "threadtop/base/clock.h"
#include "threadtop/base/map.h"

#include <stdbool.h>
#include <sys/types.h>

struct family {
    int loadavg; /* gives the id that was handed out last */
    pid_t checked,
        newest; /* ids up to the first have been looked at twice, up to the second once */
    nanos scan_due;
    bool scan_wanted;
    struct map zombies; /* ids that have ended, and may not have been reaped */
    nanos buried_at;
};

struct kin {
    /* Whether the process is under watch. */
    bool (*is_watched)(void *context, pid_t pid);
    /* Whether a process with this parent ought to be. */
    bool (*belongs)(void *context, pid_t pid, pid_t parent);
    /* Offers one that ought; `fresh` says that it began since the watch did. */
    void (*adopt)(void *context, pid_t pid, bool fresh);
    void *context;
};

void family_open(struct family *family);
void family_close(struct family *family);
/* The first call finds all the descendants that there are. */
void family_look(struct family *family, const struct kin *kin, nanos now, bool fresh);
/* Says that a process has ended, so that it is not offered again while it is a zombie. */
void family_mourn(struct family *family, pid_t pid);
