/* Infers who has a lock or a resource that names no holder, or who empties a queue.
 *
 * Whoever has got past a wait is still under the function that waited, or under one of its callers.
 * Failing that, it is one of the waiters, while it does not wait; or the only other thread at work.
 */
#include "holder_shares.h"
#include "idleness.h"
#include "threadtop/runtime/rules.h"
#include "thresholds.h"

#include <math.h>
#include <string.h>

/* The time of a lock's holders is about the time for which it is contended. */
#define LEAST_OF_CONTENDED 0.4
#define MOST_OF_CONTENDED 1.5
/* A thread is at work if it is not at rest for this share of its time. */
#define AT_WORK 0.7

/* The waiters of one lock, or of one row. */
struct waiters {
    struct builder *builder;
    const struct lock_row *lock; /* or NULL */
    const struct wait_row *wait; /* or NULL */
    const struct call_site *site;
    struct map threads, processes; /* sets, of thread_row and process_row */
    double wakeups;
    bool turnover, goroutines;
};

static bool includes(const struct waiters *waiters, const struct wait_row *wait)
{
    if (!wait || waiters->lock)
        return wait && wait->lock == waiters->lock;
    if (wait->kind == waiters->wait->kind && wait->kind->cause == CAUSE_RESOURCE &&
        !(wait->kind->flags & KIND_AMBIGUOUS))
        return true;
    /* Rows at one site differ by their resource, or by a caller. */
    return wait == waiters->wait ||
           (wait->kind == waiters->wait->kind && wait->kind->flags & KIND_AMBIGUOUS &&
            wait->site.frame && wait->site.frame == waiters->site->frame &&
            wait->site.frame->function);
}

/* A waiter that polls, or whose wait times out, runs without getting anything. */
static bool only_polls(const struct waiters *waiters, const struct thread_row *row)
{
    return row->wait_time_count == 1 && includes(waiters, row->wait_now) &&
           (row->timed || row->wait_now->kind->state == STATE_SLEEP);
}

static void find_waiters(struct waiters *waiters)
{
    TASK_EACH(row, waiters->builder->summary)
    {
        bool waited = false;
        for (size_t i = 0; i < row->wait_time_count; i++)
            waited |= includes(waiters, row->wait_times[i].wait);
        if (!waited || !row->pid)
            continue;
        map_put(&waiters->threads, row->key, waiters);
        map_put(&waiters->processes, (uint64_t)row->pid, waiters);
        waiters->goroutines |= row->goroutines != NULL;
        waiters->wakeups += row->wakeups;
        waiters->turnover |= thread_row_has_run(row) && !only_polls(waiters, row);
    }
}

/* Keeps the shares of this rank, if their time could be that of the holders. */
static struct inferred *try_rank(const struct waiters *waiters, const share_list *all, size_t rank)
{
    bool must_run = waiters->lock && waiters->lock->kind->flags & KIND_HOLDER_RUNS;
    share_list chosen = {0};
    double sum = 0;
    VEC_EACH (share, *all) {
        if (share->rank == rank && !(must_run && share->time->wait)) {
            VEC_PUSH(chosen, *share);
            sum += share->time->mean_threads;
        }
    }
    const struct lock_row *lock = waiters->lock;
    double contended = lock ? lock_row_contended(lock) : fmin(waiters->wait->mean_threads, 1);
    bool exclusive = lock ? !lock->read_held && lock->kind->cause == CAUSE_LOCK
                          : waiters->wait->cause == CAUSE_FILE_LOCK;
    bool fits = sum > 0 && sum >= LEAST_OF_CONTENDED * contended &&
                (!exclusive || sum <= MOST_OF_CONTENDED * contended);
    struct inferred *inferred = fits ? holder_shares_sum(waiters->builder, &chosen) : NULL;
    VEC_FREE(chosen);
    return inferred;
}

/* What the waiters get now and then is not kept by a thread that never runs. */
static bool could_hold(const struct waiters *waiters, const struct thread_row *row)
{
    return !waiters->turnover || thread_row_has_run(row);
}

/* Ranks each stack by how many frames it shares with the waiters', and takes the closest. */
static struct inferred *infer_by_stack(const struct waiters *waiters)
{
    const struct stack *stack = waiters->site->stack;
    if (!waiters->site->frame || stack->cut)
        return NULL;
    size_t at_site = stack->depth - waiters->site->depth, closest = 0, least = at_site;
    const char *function = waiters->site->frame->function;
    const char *callee =
        waiters->site->depth ? stack->frames[waiters->site->depth - 1]->function : NULL;
    share_list shares = {0};
    TASK_EACH(row, waiters->builder->summary)
    {
        STACK_TIME_EACH (time, row) {
            if (!time->stack || !row->pid || includes(waiters, time->wait) ||
                !could_hold(waiters, row))
                continue;
            size_t rank = stacks_shared_depth(stack, time->stack);
            bool spins = !time->wait && callee && stack_has_function(time->stack, callee);
            if (rank >= at_site || (function && stack_has_function(time->stack, function)))
                rank = at_site;
            /* One that runs in the same call is a waiter that spins. */
            if (spins)
                continue;
            /* So is one that is blocked at the very same place, on a futex that has been named. */
            if (waiters->wait && time->wait && time->stack == stack)
                continue;
            /* One that waits for a lock which a waiter holds is behind it, not ahead. */
            if (waiters->wait && time->wait && time->wait->lock &&
                time->wait->lock->held.wait == waiters->wait)
                continue;
            /* Further out, a thread that rests has no more to do with it than its code has. */
            if (rank < at_site && ((time->wait && wait_row_is_rest(time->wait)) ||
                                   !stacks_share_own_code(stack, time->stack)))
                continue;
            VEC_PUSH(shares, (struct share){row, time, rank});
            closest = rank > closest ? rank : closest;
            least = rank < least ? rank : least;
        }
    }
    struct inferred *inferred = NULL;
    for (size_t rank = closest; !inferred && rank >= least; rank--) {
        VEC_EACH (share, shares)
            share->rank = share->rank > rank ? rank : share->rank;
        inferred = try_rank(waiters, &shares, rank);
    }
    VEC_FREE(shares);
    return inferred;
}

/* The mean number of requests that the waiters' processes have taken on and not answered. */
static double requests_in_progress(const struct waiters *waiters)
{
    double requests = 0;
    VEC_EACH (row, waiters->builder->summary->demand)
        if (map_get(&waiters->processes, (uint64_t)row->pid))
            requests += row->kind == DEMAND_UNANSWERED || row->kind == DEMAND_UNREAD
                            ? row->connections
                            : row->unjudged;
    return requests;
}

static bool awaits_connection(const struct wait_row *wait)
{
    return wait && (wait->kind->id == WAIT_ACCEPT || wait->serves_clients);
}

static struct inferred *infer_from_turns(const struct waiters *waiters)
{
    share_list shares = {0};
    double waiting = 0, serving = 0;
    VEC_EACH (row, waiters->builder->summary->threads) {
        if (!map_get(&waiters->threads, row->key))
            continue;
        STACK_TIME_EACH (time, row) {
            if (includes(waiters, time->wait)) {
                waiting += time->mean_threads;
                continue;
            }
            VEC_PUSH(shares, (struct share){row, time, awaits_connection(time->wait)});
            serving += awaits_connection(time->wait) ? 0 : time->mean_threads;
        }
    }
    /* If the other threads account for the requests, the waiters have none. They are then queueing
     * for their turn to accept one. */
    double requests = requests_in_progress(waiters);
    struct inferred *inferred =
        requests > 0 && requests < serving + waiting / 2 ? try_rank(waiters, &shares, 1) : NULL;
    VEC_EACH (share, shares)
        share->rank = 0;
    inferred = inferred ? inferred : try_rank(waiters, &shares, 0);
    VEC_FREE(shares);
    return inferred;
}

/* Threads that were started in one function, have like names, and are at work. */
struct pool {
    share_list shares;
    double wakeups;
    bool only_sleeps;
};

/* Not if it waits as the waiters do, as at the next queue of a pipeline. */
static bool is_work(const struct waiters *waiters, const struct stack_time *time)
{
    /* Go's own threads sleep between goroutines. */
    if (waiters->goroutines && time->wait && !time->wait->goroutines &&
        wait_row_is_idle(time->wait))
        return false;
    return !time->wait || (!wait_row_is_rest(time->wait) &&
                           !(waiters->wait && time->wait->cause == waiters->wait->cause));
}

static void add_if_at_work(const struct waiters *waiters, const struct thread_row *row,
                           struct map *pools)
{
    double work = 0, sleep = 0;
    uint64_t entry = 0;
    STACK_TIME_EACH (time, row) {
        work += is_work(waiters, time) ? time->mean_threads : 0;
        sleep += is_work(waiters, time) && time->wait && wait_row_is_idle(time->wait)
                     ? time->mean_threads
                     : 0;
    }
    /* A thread that keeps sleeping is part of it only if both it and the waiters go on. */
    bool only_sleeps = sleep >= AT_WORK * work;
    if (work < AT_WORK || !could_hold(waiters, row) ||
        (only_sleeps && (!waiters->turnover || !thread_row_has_run(row))))
        return;
    STACK_TIME_EACH (time, row)
        entry = entry ? entry : builder_call_site(waiters->builder, time->stack)->entry;
    entry = hash_bytes(entry, row->name, strcspn(row->name, "0123456789"));
    struct pool *pool = map_get(pools, entry);
    if (!pool) {
        pool = NEW(struct pool);
        pool->only_sleeps = true;
        map_put(pools, entry, pool);
    }
    pool->wakeups += row->wakeups;
    pool->only_sleeps &= only_sleeps;
    STACK_TIME_EACH (time, row)
        if (is_work(waiters, time))
            VEC_PUSH(pool->shares, (struct share){row, time});
}

/* A queue's consumer wakes a producer for each item, so the two wake about equally often. */
static double distance(const struct waiters *waiters, const struct pool *pool)
{
    return pool->only_sleeps ? 1 + fabs(log((pool->wakeups + 1) / (waiters->wakeups + 1))) : 0;
}

static struct inferred *infer_by_elimination(const struct waiters *waiters)
{
    struct map pools = {0};
    TASK_EACH(row, waiters->builder->summary)
    if (map_get(&waiters->processes, (uint64_t)row->pid) && !map_get(&waiters->threads, row->key))
        add_if_at_work(waiters, row, &pools);
    const struct pool *best = NULL;
    bool tied = false;
    size_t cursor = 0;
    for (const struct pool *pool; (pool = map_next(&pools, &cursor));) {
        double lead = best ? distance(waiters, best) - distance(waiters, pool) : 1;
        tied = lead > 0 ? false : tied || lead == 0;
        best = lead > 0 ? pool : best;
    }
    /* Goroutines have no count of wake-ups to choose among pools by. */
    bool sure = best && !tied && (!(waiters->lock || waiters->goroutines) || pools.len == 1);
    /* A barrier is likelier to wait for the one pool that works than for any that sleeps. */
    sure |= best && !tied && !best->only_sleeps && waiters->lock &&
            waiters->lock->kind->cause == CAUSE_BARRIER;
    struct inferred *inferred = sure ? try_rank(waiters, &best->shares, 0) : NULL;
    cursor = 0;
    for (struct pool *pool; (pool = map_next(&pools, &cursor));)
        VEC_FREE(pool->shares);
    map_free_all(&pools);
    return inferred;
}

/* A handler that takes a lock in a function that it has interrupted waits for its own thread. */
static struct inferred *infer_from_handler(const struct waiters *waiters,
                                           const struct thread_row *row,
                                           const struct stack_time *time)
{
    const struct stack *stack = time->stack;
    size_t signal = 1;
    while (signal < stack->depth && !(stack->frames[signal]->function &&
                                      strcmp(stack->frames[signal]->function, SIGNAL_FRAME) == 0))
        signal++;
    for (size_t inner = 0; inner < signal; inner++) {
        for (size_t outer = signal + 1; outer < stack->depth; outer++) {
            const struct frame *a = stack->frames[inner], *b = stack->frames[outer];
            if (!a->function || !b->function || strcmp(a->function, b->function) != 0)
                continue;
            struct share share = {row, time};
            struct inferred *inferred =
                holder_shares_sum(waiters->builder, &(share_list){&share, 1, 1});
            inferred->handler = stack->frames[signal - 1];
            inferred->interrupted = b;
            return inferred;
        }
    }
    return NULL;
}

/* Of several, the one that has been waiting for longest. A title is the latest, so it is of use
 * only if its process has not run since the range. */
static struct inferred *infer_from_title(const struct waiters *waiters)
{
    struct share best = {0};
    size_t count = 0;
    VEC_EACH (row, waiters->builder->summary->threads) {
        if (!row->wait_now || includes(waiters, row->wait_now) || !could_hold(waiters, row) ||
            !runtime_title_holds_lock(waiters->lock->kind, row->process->title))
            continue;
        count++;
        STACK_TIME_EACH (time, row)
            if (time->wait == row->wait_now && (!best.row || row->waited > best.row->waited))
                best = (struct share){row, time};
    }
    if (!best.row)
        return NULL;
    struct inferred *inferred = holder_shares_sum(waiters->builder, &(share_list){&best, 1, 1});
    inferred->threads = count;
    inferred->by_title = true;
    return inferred;
}

static struct inferred *infer_for_lock(const struct waiters *waiters)
{
    struct inferred *inferred = NULL;
    if (waiters->lock->kind->cause == CAUSE_BARRIER) {
        inferred = waiters->turnover && !waiters->lock->paced ? infer_from_turns(waiters) : NULL;
        inferred = inferred ? inferred : infer_by_stack(waiters);
        return inferred || !waiters->turnover ? inferred : infer_by_elimination(waiters);
    }
    VEC_EACH (row, waiters->lock->threads)
        STACK_TIME_EACH (time, *row)
            if (!inferred && time->stack && includes(waiters, time->wait) &&
                (*row)->wait_now == time->wait && (*row)->waited >= LONG_WAIT)
                inferred = infer_from_handler(waiters, *row, time);
    if (!inferred)
        inferred = infer_from_title(waiters);
    /* Readers do not run the code of the writers that wait for them. */
    if (!inferred && !waiters->lock->read_held)
        inferred = infer_by_stack(waiters);
    if (!inferred && !waiters->lock->read_held)
        inferred = infer_from_turns(waiters);
    if (inferred || waiters->lock->kind->flags & KIND_HELD_BY_SESSION)
        return inferred;
    inferred = infer_by_elimination(waiters);
    /* A lock that never changes hands may have been leaked. Only a thread that is stuck too is
     * blamed. */
    bool stuck = inferred && inferred->activity.wait &&
                 !wait_row_is_idle(inferred->activity.wait) &&
                 !thread_row_has_run(inferred->thread);
    return waiters->turnover || stuck ? inferred : NULL;
}

static const struct inferred *infer_for_wait(const struct waiters *waiters)
{
    const struct wait_row *wait = waiters->wait;
    if (wait->cause == CAUSE_FULL_QUEUE)
        return wait->wakers ? wait->wakers : infer_by_elimination(waiters);
    if (wait->cause == CAUSE_FILE_LOCK)
        return infer_from_turns(waiters);
    struct inferred *inferred = infer_by_stack(waiters);
    if (inferred || wait->cause != CAUSE_RESOURCE || !(wait->kind->flags & KIND_AMBIGUOUS))
        return inferred;
    /* Whoever completes a future does not run the code that waits for it. */
    if (wait->kind->cause == CAUSE_RESOURCE)
        return infer_by_elimination(waiters);
    inferred = infer_from_turns(waiters);
    /* The other pool at work beside a stream is its publisher, which holds nothing. */
    return inferred || !wait->passing || wait_row_may_be_stream(wait)
               ? inferred
               : infer_by_elimination(waiters);
}

static const struct inferred *infer(struct waiters waiters)
{
    find_waiters(&waiters);
    const struct inferred *inferred =
        waiters.lock ? infer_for_lock(&waiters) : infer_for_wait(&waiters);
    map_free(&waiters.threads);
    map_free(&waiters.processes);
    return inferred;
}

static bool may_have_holder(const struct wait_row *wait)
{
    if (wait->lock || wait->in_incident || wait->mean_threads < MIN_HELD_UP)
        return false;
    if (wait_row_is_idle(wait))
        return wait->site.hint == HINT_TASK && wait->kind->state == STATE_FUTEX &&
               !wait_row_is_sleep(wait) && wait_row_is_open(wait) && wait_row_has_turnover(wait);
    if (wait->cause == CAUSE_FILE_LOCK)
        return wait->peer_varies;
    return wait->cause == CAUSE_FULL_QUEUE || wait->cause == CAUSE_RESOURCE ||
           wait->cause == CAUSE_UNKNOWN_FUTEX || wait->kind->id == WAIT_SYSV_SEMAPHORE;
}

static int compare_sizes(const void *left, const void *right)
{
    const struct wait_row *a = *(struct wait_row *const *)left,
                          *b = *(struct wait_row *const *)right;
    return a->mean_threads != b->mean_threads ? ORDER(b->mean_threads, a->mean_threads)
                                              : ORDER(a->key, b->key);
}

void builder_infer_holders(struct builder *builder)
{
    struct summary *summary = builder->summary;
    size_t count = 0;
    VEC_EACH (entry, summary->locks) {
        struct lock_row *lock = *entry;
        if (count == MAX_INFERENCES || lock->holders.len || lock->waiters < MIN_HELD_UP ||
            lock->kind->flags & KIND_NO_HOLDER)
            continue;
        lock->paced = lock->kind->cause == CAUSE_BARRIER && barrier_is_paced(summary, lock);
        lock->inferred =
            infer((struct waiters){.builder = builder, .lock = lock, .site = &lock->site});
        count++;
    }
    VEC(struct wait_row *) waits = {0};
    VEC_EACH (wait, summary->waits)
        if (may_have_holder(*wait))
            VEC_PUSH(waits, *wait);
    VEC_SORT(waits, compare_sizes);
    for (size_t i = 0; i < waits.len && i < MAX_INFERENCES; i++)
        waits.at[i]->inferred = infer(
            (struct waiters){.builder = builder, .wait = waits.at[i], .site = &waits.at[i]->site});
    VEC_FREE(waits);
}
