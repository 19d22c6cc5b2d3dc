/* Arranges a summary's chains of waits as trees.
 *
 * Waiters lead to the blocker that they wait for, and a blocker to the waiters that it is one of.
 * The largest group of waiters heads a tree, and its path is the trunk. Any other whose path runs
 * into a tree is a side branch of it. */
#pragma once

#include "threadtop/report/chains.h"

/* The threads or goroutines in one wait, or in all the waits for one lock. A thread that is in a
 * deadlock and waits for no lock has waiters of its own; and small waits at one site are summed. */
struct waiters {
    uint64_t key;
    const struct wait_row *wait; /* the most important */
    double mean_threads;
    double blockers; /* the part of them that other waiters wait for */
    bool matches;    /* the query */
    size_t similar;  /* the number of other small waits that have been added to `wait` */
    bool split;      /* threads in deadlocks have been taken out of them */
    const struct thread_row *only; /* set if they are one such thread */

    const struct thread_row *first, *other; /* of their threads; either may be NULL */
    size_t threads;
    bool one_pool; /* pools_name() is the same for all their names */

    struct blocker *blocker; /* NULL if not known */
    struct branch *branch;   /* that passes through them */
    struct branch *sides;    /* that join here, largest first */
    struct branch *last_side;
};

static inline double waiters_besides_blockers(const struct waiters *waiters)
{
    return waiters->mean_threads > waiters->blockers ? waiters->mean_threads - waiters->blockers
                                                     : 0;
}

/* A thread, or threads in turn, that others wait for. */
struct blocker {
    uint64_t key;
    const struct wait_node *node;        /* in the summary's graph; NULL in a deadlock */
    const struct incident_row *deadlock; /* or NULL */
    const struct thread_row *thread;     /* the main one; may be NULL */
    const struct wait_row *wait;         /* that it is mostly in; may be NULL */
    struct waiters *next;                /* NULL at the root */
    struct waiters *reached_from;        /* by the branch that passes through it */
};

struct branch {
    struct waiters *head;
    size_t steps;         /* blockers on it */
    struct waiters *last; /* the waiters after its last blocker, if they are on it; else NULL */
    bool also;    /* `head` is on another branch, and this is only the rest of its threads */
    bool cycle;   /* it leads back into itself */
    bool guessed; /* one of its steps is inferred */
    const struct incident_row *deadlock; /* that it passes through; may be NULL */
    double mean_threads;                 /* in all its waits and those of its side branches */
    struct branch *parent;               /* NULL for a trunk */
    struct branch *next_side;
};
typedef VEC(const struct branch *) branch_list;

/* The trunks, most important first. The caller frees the list; all else is in `arena`. */
branch_list chain_trees(const struct summary *summary, const struct chain_query *query,
                        struct arena *arena);
