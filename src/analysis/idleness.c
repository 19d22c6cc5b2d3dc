/* A wait starts with the idleness and cause of its kind (wait_kinds.def). The rules here revise
 * those by what else happened in the range. */
#include "idleness.h"

#include "threadtop/runtime/rules.h"
#include "thresholds.h"

#include <math.h>

/* A target that uses fewer CPUs than this may be short of input. */
#define SHORT_OF_WORK 0.6

typedef VEC(const struct stack_time *) stack_time_list;

static bool is_watched(const struct summary *summary, pid_t pid)
{
    VEC_EACH (process, summary->processes)
        if (process->pid == pid)
            return true;
    return false;
}

/* A pipe other than standard input may be how a process is given work, or how it wakes itself. It
 * is a cause only if it comes from outside the target, and the target is short of work. */
static void judge_pipe_read(const struct summary *summary, struct wait_row *wait)
{
    if (wait->cause != CAUSE_SLOW_WRITER || wait->idleness != IDLENESS_UNCLEAR)
        return;
    pid_t writer = resource_peer_process(&wait->resource);
    if (!writer || summary->states[STATE_RUNNING] >= SHORT_OF_WORK || is_watched(summary, writer))
        wait->cause = CAUSE_NONE;
}

static stack_time_list find_receivers(const struct summary *summary)
{
    stack_time_list receivers = {0};
    VEC_EACH (row, summary->threads)
        STACK_TIME_EACH (time, row)
            if (time->wait && time->stack && time->wait->kind->idleness == IDLENESS_IDLE &&
                runtime_uses_shared_receiver(time->stack))
                VEC_PUSH(receivers, time);
    return receivers;
}

/* The function that takes the lock, if the lock could be an idle pool's; else NULL. */
static const char *pool_function(const struct lock_row *lock)
{
    if (lock->holders.len || !lock->sites.len || lock->waiters < MIN_HELD_UP / 2)
        return NULL;
    return lock->sites.at->frame->function;
}

/* A pool may share one channel receiver behind a lock: one idle worker waits for a job with the
 * lock held, and the others wait for the lock. Such a lock records no holder, so this is only
 * likely. */
static void judge_locks(struct summary *summary)
{
    stack_time_list receivers = {0};
    bool searched = false;
    VEC_EACH (entry, summary->locks) {
        struct lock_row *lock = *entry;
        lock->cause = lock->kind->cause;
        const char *function = pool_function(lock);
        if (!function)
            continue;
        if (!searched)
            receivers = find_receivers(summary);
        searched = true;
        double receiving = 0;
        VEC_EACH (time, receivers)
            if (stack_has_function((*time)->stack, function))
                receiving += (*time)->mean_threads;
        if (receiving >= lock_row_contended(lock) / 2 && receiving <= 1 + MIN_HELD_UP)
            lock->cause = CAUSE_SHARED_RECEIVER;
    }
    VEC_FREE(receivers);
}

static void judge_wait(const struct summary *summary, struct wait_row *wait)
{
    wait->idleness = wait->kind->idleness;
    wait->cause = wait->kind->cause;
    judge_pipe_read(summary, wait);
    if (wait->lock && wait->lock->cause == CAUSE_SHARED_RECEIVER) {
        wait->idleness = IDLENESS_UNCLEAR;
        wait->cause = CAUSE_SHARED_RECEIVER;
    }
}

static void add_idle_time(struct summary *summary, struct thread_row *row)
{
    double idle = 0;
    for (size_t i = 0; i < row->wait_time_count; i++) {
        const struct wait_time *time = &row->wait_times[i];
        if (!wait_row_is_idle(time->wait))
            continue;
        idle += time->mean_threads;
        summary->idle[time->wait->kind->state] += time->mean_threads;
    }
    row->idle_share = idle > 0 ? fmin(idle / row->mean_threads, 1) : 0;
}

void idleness_decide(struct summary *summary)
{
    judge_locks(summary);
    VEC_EACH (wait, summary->waits)
        judge_wait(summary, *wait);
    VEC_EACH (row, summary->threads)
        add_idle_time(summary, row);
    add_idle_time(summary, &summary->short_lived);
}

enum idleness idleness_of_wait(const struct summary *summary, const struct wait *wait)
{
    const struct wait_row *row = map_get(&summary->waits_by_key, wait->key);
    return row ? row->idleness : wait->kind->idleness;
}
