/* Tells a barrier at which a pool rests between steps from one at which it waits for work to end.
 */
#include "idleness.h"

/* "Mostly", as a share of the time for which the barrier is contended. */
#define MOST 0.5

static double time_at(const struct thread_row *row, const struct lock_row *barrier)
{
    double sum = 0;
    for (size_t i = 0; i < row->wait_time_count; i++)
        sum += row->wait_times[i].wait->lock == barrier ? row->wait_times[i].mean_threads : 0;
    return sum;
}

/* Time at another barrier counts as neither work nor rest: it is judged by itself. */
static double time_at_work(const struct thread_row *row, const struct lock_row *barrier)
{
    double sum = thread_row_mean(row, STATE_RUNNING) + thread_row_mean(row, STATE_RUNNABLE);
    for (size_t i = 0; i < row->wait_time_count; i++) {
        const struct wait_row *wait = row->wait_times[i].wait;
        if (wait->kind->cause != CAUSE_BARRIER && !wait_row_sets_pace(wait, &barrier->site))
            sum += row->wait_times[i].mean_threads;
    }
    return sum;
}

bool barrier_is_paced(const struct summary *summary, const struct lock_row *barrier)
{
    if (barrier->shared)
        return false;
    double most = MOST * lock_row_contended(barrier), work = 0, all_there = 0;
    size_t pool = 0;
    bool turnover = false;
    VEC_EACH (row, summary->threads) {
        if (row->pid != barrier->pid)
            continue;
        bool in_pool = time_at(row, barrier) >= most;
        pool += in_pool;
        turnover |= in_pool && thread_row_has_run(row) && !row->timed;
        work += in_pool ? 0 : time_at_work(row, barrier);
    }
    for (size_t count = pool; count < barrier->waiter_histogram.len; count++)
        all_there += barrier->waiter_histogram.at[count];
    return turnover && all_there >= most && work < most;
}

bool barrier_has_slack(const struct summary *summary, const struct lock_row *barrier)
{
    /* The locks come largest first, and only the first few can be paced. */
    for (size_t i = 0; i < summary->locks.len && i < MAX_INFERENCES; i++) {
        const struct lock_row *other = summary->locks.at[i];
        if (other->paced && other->pid == barrier->pid && !barrier->shared &&
            lock_row_contended(other) >= lock_row_contended(barrier))
            return true;
    }
    return barrier->paced;
}
