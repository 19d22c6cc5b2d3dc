/* How much of a thread's CPU time goes on waiting: in spin loops, and in loops that yield or poll.
 */
#pragma once

#include "threadtop/analysis/summary.h"

/* In CPUs. */
struct spin_time {
    double user, kernel;
    double in_locks; /* the part of `user` that belongs to contention for a known lock */
};

struct spin_time spin_time_of(const struct summary *summary, const struct thread_row *row);
/* Whether it makes the thread a busy waiter, rather than one that spins briefly before it sleeps.
 */
bool spin_time_is_notable(const struct thread_row *row, struct spin_time time);
/* The thread's time on a CPU without its spinning, in CPUs. */
double spin_time_work(const struct summary *summary, const struct thread_row *row);

/* Adds the places where the thread spins, other than for a known lock. */
void spin_time_add_sites(const struct summary *summary, const struct thread_row *row,
                         struct code_site_tally *tally);

/* Whether threads sleep on a lock in the same function as `site`, which may be NULL. */
bool site_has_sleepers(const struct summary *summary, const struct frame *site);
