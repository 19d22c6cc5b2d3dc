/* Finds the processes that have a pipe, a socket or a device open.
 *
 * The kernel has no such list, so it takes a scan of /proc/PID/fd for every process. The index
 * keeps each scan. A pipe reaches other processes almost only by fork, so a later search scans just
 * the processes that are new, and those that have closed or moved the descriptor. */
#pragma once

#include "threadtop/base/clock.h"
#include "threadtop/base/mem.h"

#include <stdbool.h>
#include <sys/types.h>

/* A search reports no more than this many processes besides the one that it starts from. */
enum { MAX_OPENERS = 16 };

struct fd_query {
    const char *link; /* as readlink(2) gives it for /proc/PID/fd/N */
    mode_t access;    /* S_IRUSR, S_IWUSR or both: the descriptor must be open for one of them */
    pid_t near;       /* the search starts here, and goes outwards by process id */
    nanos since;      /* scans before this time may predate the object, and are repeated */
    bool urgent;      /* it may use the part of the CPU budget that is kept in reserve */
    bool needs_one;   /* it may exceed the budget until it has found another process */
};

struct opener {
    pid_t pid;
    int fd; /* the lowest */
};

struct openers {
    struct opener at[MAX_OPENERS + 1]; /* nearest first */
    size_t len;
    bool complete; /* every process that may be inspected has been */
};

struct fd_index;

struct fd_index *fd_index_new(void);
void fd_index_free(struct fd_index *index);

/* A time by which the process had this open, for fd_query.since: its last scan, or else now. */
nanos fd_index_open_by(const struct fd_index *index, pid_t pid, const char *link);
/* Each descriptor that it returns has just been checked. threadtop itself is left out, unless the
 * search starts from it. */
struct openers fd_index_search(struct fd_index *index, const struct fd_query *query);
