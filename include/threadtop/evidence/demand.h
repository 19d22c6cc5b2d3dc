/* Demand: what a process's sockets say of the requests that it owes, and is owed. */
#pragma once

#include "threadtop/base/clock.h"
#include "threadtop/evidence/resource.h"

enum demand_kind {
    /* At an address that the process listens on. */
    DEMAND_LISTENING,  /* the listening sockets themselves */
    DEMAND_UNACCEPTED, /* connections in the listen queue */
    DEMAND_OVER_LIMIT, /* the same again, if the process has no free descriptor for them */
    DEMAND_UNREAD,     /* accepted connections with a request that it has not read */
    DEMAND_UNANSWERED, /* accepted connections with a request that it has read, and not answered */
    /* To a peer that it has connected to. */
    DEMAND_OUTSTANDING, /* connections that are being made, or on which a request awaits its reply
                         */
    DEMAND_QUIET,       /* those with nothing due: keep-alive, a subscription, a one-way log */
    DEMAND_IN_USE,      /* in place of those, if some have just had a prompt answer */
    DEMAND_KINDS,
};

extern const char *const demand_kind_names[DEMAND_KINDS];

/* The connections of one kind, at one address or to one peer. */
struct demand_sample {
    pid_t pid;
    enum demand_kind kind;
    const char *address; /* a peer's is spelled as in the resource of a wait for it */
    int connections;
    nanos oldest; /* how long the oldest request has waited; 0 if not known */
    /* LISTENING: connections accepted there, by any watched process, that may have a request in
     * progress. QUIET: connections that have waited for a reply since the previous reading. */
    int doubtful;
};
