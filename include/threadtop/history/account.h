/* Splits one thread's time among running, runnable and its waits.
 *
 * The counters measure how long it ran and queued; the rest is blocked time. Samples give each wait
 * a weight, and a query shares the blocked time out by those weights. */
#pragma once

#include "threadtop/history/time_series.h"
#include "threadtop/history/wait.h"

/* A sample's place in time. */
struct tick {
    nanos previous, now;
    nanos period;
    bool after_gap; /* samples are missing between the two, as when threadtop itself was stopped */
};

/* What an account's time series holds, in seconds. Wait number n has its weight under TIME_WAIT +
 * n.
 */
enum {
    TIME_RUN,
    TIME_SYSTEM,
    TIME_QUEUED,
    TIME_BLOCKED,
    TIME_GAP_RUN,      /* the part of TIME_RUN that fell in a gap in the samples */
    TIME_GAP_BLOCKED,  /* not part of TIME_BLOCKED: no wait has a share in it */
    TIME_MAY_BE_BRIEF, /* the part of TIME_BLOCKED that waits too brief to sample could make up
                        */
    TIME_WAIT,
};

/* Nothing is committed until the thread runs again. Meanwhile it has been in `wait` from
 * `committed` until `ready_at`, and runnable since. So a parked thread costs nothing, and a starved
 * one, whose counter jumps when its wait ends, is counted once. */
struct account {
    struct time_series series;
    nanos committed;
    nanos ready_at;          /* NEVER while it is blocked */
    const struct wait *wait; /* NULL if it was in state R when last committed */
    bool tickless, closed;

    struct counters counters;
    nanos system;
    nanos period; /* of the samples, when it was last committed */
    nanos owed_run,
        owed_queued;           /* counted by the kernel, but with no room yet in the time series */
    nanos slack;               /* committed as blocked lately; late counts may explain this much */
    const struct wait *recent; /* the last wait that a sample named */
    unsigned streak;           /* samples since then */
};

/* `wait` is NULL for a thread in state R. */
void account_open(struct account *account, const struct thread_sample *sample,
                  const struct wait *wait, struct tick tick);
/* `unreadable_by_chance` says that an unreadable wait is bad luck rather than all that can be
 * known. */
void account_update(struct account *account, const struct thread_sample *sample,
                    const struct wait *wait, struct tick tick, bool unreadable_by_chance);
/* Whether the sample's counters differ from the last ones. */
bool account_has_run(const struct account *account, const struct thread_sample *sample);
/* A better name for the wait that it is in, from the start of that wait. */
void account_rename(struct account *account, const struct wait *wait);
/* Commits the rest of a thread that has gone since the previous sample. */
void account_close(struct account *account, struct tick tick);
/* Adds a closed account's time to `pool`, which is never opened. */
void account_pool(struct account *pool, const struct account *account, const struct waits *waits,
                  struct tally *scratch);

/* Fills `tally` for `range`, with each wait's weight turned into seconds. */
void account_sum(const struct account *account, const struct waits *waits, struct range range,
                 struct tally *tally);
