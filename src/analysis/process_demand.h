/* What each process's sockets say, beside what its threads do. For deciding idleness. */
#pragma once

#include "threadtop/analysis/summary.h"

/* Requests count if there are some for this share of the time. */
#define MOSTLY_PENDING 0.6
/* Without a known age, a queue must be there for this share of the time. */
#define THROUGHOUT 0.9
/* Seconds after which a client that has been read is kept waiting. */
#define LATE_TO_ANSWER 1.0
/* And after which a server's own request is slow. */
#define SLOW_PEER 0.5

struct process_demand {
    bool listens;
    const struct demand_row *unserved;    /* the largest queue of clients that it has not read */
    const struct demand_row *unanswered;  /* and of those that it has */
    const struct demand_row *outstanding; /* the largest set of its own requests that are slow */
    double clients;                       /* mean connections that wait, however briefly, or may */
    double blocked;                       /* mean threads that wait for that peer themselves */
    double running;
    double at_work; /* mean threads that run, or are in no rest and no doubtful wait */
    size_t threads;
    bool serves;                   /* a thread waits for events or signals */
    bool parks_requests;           /* its event loop is known to wait only when nothing is due */
    const struct wait_row *poller; /* its wait for events, if it has just one */
    bool has_pollers;
    bool woken;               /* by an event, in the range */
    struct wait_row *suspect; /* the likeliest reason for `unserved` or `unanswered` */
    double held_up;           /* mean threads, for any known cause */
};

/* A map for process_demand_of(). Free it with map_free_all(). */
struct map process_demand_read(const struct summary *summary);
/* Adds an empty entry if the process has none. */
struct process_demand *process_demand_of(struct map *processes, pid_t pid);
