/* The demand on the target over a range of time. */
#pragma once

#include "threadtop/evidence/demand.h"

/* A process whose sockets were not read has no rows. A connection that cannot be judged is in none.
 */
struct demand_row {
    pid_t pid;
    enum demand_kind kind;
    const char *address;
    double connections; /* mean, over the time that readings cover */
    double share;       /* of that time, in which there were any */
    double oldest; /* seconds that a request was seen to have waited, at most; 0 if not known */
    /* Of LISTENING: the mean number of connections accepted there, by any watched process, that
     * could not be judged. They may have requests in progress, as over a Unix socket. */
    double unjudged;
};
typedef VEC(struct demand_row) demand_list;
