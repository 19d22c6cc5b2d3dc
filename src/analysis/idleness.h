/* What the parts that decide idleness share. doc/states.md has the evidence, in order of strength.
 *
 *   idleness.c          a wait's kind, the user's rules and the hints in its stack
 *   idleness_demand.c   the requests on its process's sockets
 *   idleness_goroutines.c  where goroutines differ from threads
 *   idleness_chains.c   what it waits for, once chains are known
 *   barrier_pace.c      whether anyone works while a pool waits at a barrier
 *   summary_wakers.c    who wakes it, in one case
 *   idleness_backlog.c  the clients that wait meanwhile */
#pragma once

#include "builder.h"

enum { MAX_INFERENCES = 8 }; /* of holders; each goes through all the threads */

static inline void wait_row_judge(struct wait_row *wait, enum idleness idleness,
                                  enum wait_cause cause, enum because because)
{
    wait->idleness = idleness;
    wait->cause = cause;
    wait->because = because;
}

/* Whether evidence other than its kind may decide it, and the user has not. */
static inline bool wait_row_is_open(const struct wait_row *wait)
{
    return wait->kind->flags & KIND_AMBIGUOUS && wait->because != BECAUSE_USER &&
           !wait->in_incident;
}

/* An event loop's wait for many descriptors. */
static inline bool wait_row_is_event_loop(const struct wait_row *wait)
{
    return wait_row_is_open(wait) && !resource_has_label(&wait->resource) &&
           (wait->kind->flags & KIND_AWAITS_EVENTS || wait->kind->id == WAIT_IO_URING);
}

/* Whether only a hint says that it is held up, by a full queue or by some resource. */
static inline bool wait_row_is_suspected(const struct wait_row *wait)
{
    return wait->idleness == IDLENESS_UNCLEAR &&
           (wait->cause == CAUSE_FULL_QUEUE || wait->cause == CAUSE_RESOURCE);
}

static inline bool wait_row_is_semaphore(const struct wait_row *wait)
{
    return wait->kind->id == WAIT_SEMAPHORE || wait->kind->id == WAIT_PYTHON_SEMAPHORE;
}

/* Whether its threads are in requests that have mostly had an answer, as event streams are. */
static inline bool wait_row_may_be_stream(const struct wait_row *wait)
{
    return wait->because == BECAUSE_REQUEST && wait->few_requests && !wait_row_is_semaphore(wait);
}

static inline bool wait_row_is_sleep(const struct wait_row *wait)
{
    if (wait->goroutines || wait->kind->state == STATE_FUTEX ||
        call_flags_by_name(wait->syscall) & (SYSCALL_SELECTS | SYSCALL_POLLS))
        return wait_kind_is_sleep(wait->kind);
    return call_flags_by_name(wait->syscall) & (SYSCALL_SLEEPS | SYSCALL_RESTARTS) &&
           wait->kind->state == STATE_SLEEP;
}

/* Whether its thread is between two jobs, as far as that can be told. A sleep is often part of one.
 */
static inline bool wait_row_is_rest(const struct wait_row *wait)
{
    if (!wait_row_is_idle(wait))
        return false;
    return !wait_row_is_sleep(wait) || !wait_row_is_open(wait) ||
           wait->site.hint == HINT_PERIODIC || wait->site.hint == HINT_WORK;
}

/* Whether its thread is between two jobs, or sleeps right in its start function, which is not that
 * of the threads that wait at `paced`. */
static inline bool wait_row_sets_pace(const struct wait_row *wait, const struct call_site *paced)
{
    return wait_row_is_rest(wait) ||
           (wait_row_is_idle(wait) && wait->site.in_entry && wait->site.entry != paced->entry);
}

/* Whether it keeps opening, and meanwhile mostly has all of its usual waiters while the rest of the
 * process is at rest. The thread that they wait for is then waiting for a clock or for work. */
bool barrier_is_paced(const struct summary *summary, const struct lock_row *barrier);
/* Whether it is paced, or its process spends more time at one that is, as at a step's start and
 * end. */
bool barrier_has_slack(const struct summary *summary, const struct lock_row *barrier);

void idleness_judge_demand(struct summary *summary);
void idleness_judge_goroutines(struct summary *summary);
/* Among so many, a name that nothing has confirmed is no reason for doubt. */
void idleness_clear_goroutine(struct wait_row *wait);
/* Call it after all other evidence, since it takes what that has left in doubt. */
void idleness_judge_backlog(struct summary *summary);
