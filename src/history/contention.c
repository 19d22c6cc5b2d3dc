/* Follows who waits for each lock and who holds it. */
#include "feed.h"

/* A reading of a lock's owner stands until the next one, but for no longer than this. */
#define READING_LIFE SECOND
/* Two readings this far apart do not show that the owner stayed the same in between. */
#define UNRELATED_READINGS (10 * SECOND)

enum { MAX_COUNTED_WAITERS = 4096 };

/* `lock` is NULL if it waits for none. */
static void count_as_waiter(struct history *history, struct thread *thread, struct lock *lock)
{
    nanos lasted = history->tick.previous - thread->lock_since;
    bool ended = lock != thread->lock || thread->account.committed != thread->lock_since;
    if (thread->lock && ended && lasted > 0)
        lock_add_long_wait(thread->lock,
                           (struct long_wait){.ended = history->tick.previous, .lasted = lasted});
    if (thread->lock)
        thread->lock->waiters--;
    if (lock)
        lock_add_waiters(&history->waits.locks, lock, 1);
    thread->lock = lock;
    thread->lock_since = thread->account.committed;
}

void contention_follow(struct history *history, struct thread *thread)
{
    const struct wait *wait = thread_wait(thread);
    count_as_waiter(history, thread, wait ? wait->lock : NULL);
}

void contention_add_relation(struct history *history, const struct relation *relation)
{
    struct lock *lock = locks_find(&history->waits.locks, relation->resource);
    const struct related_task *owner = &relation->related;
    if (!lock || (owner->role != ROLE_HOLDS && owner->role != ROLE_READS))
        return;
    /* A waiter in another PID namespace cannot name a shared lock's owner, though others can. */
    if (relation->resource.scope == SCOPE_SHARED_MEMORY && owner->role == ROLE_HOLDS &&
        owner->task.kind == TASK_NONE && !owner->gone &&
        relation->asked - lock->read_at < READING_LIFE)
        return;
    if (lock->owner.task.id != owner->task.id || lock->owner.gone != owner->gone ||
        lock->owner.certain != owner->certain ||
        relation->asked - lock->read_at > UNRELATED_READINGS)
        lock->owner_since = relation->asked;
    lock->owner = *owner;
    lock->owner.name = NULL;
    lock->read_at = relation->asked;
}

struct thread *contention_owner(const struct history *history, const struct lock *lock)
{
    if (lock->owner.gone)
        return NULL;
    return map_get(&history->live_threads, (uint64_t)task_thread(lock->owner.task));
}

bool contention_owner_has_exited(const struct history *history, const struct lock *lock)
{
    const struct thread *owner = contention_owner(history, lock);
    const struct wait *wait = owner ? thread_wait(owner) : NULL;
    return lock->owner.gone || (wait && wait->letter == 'Z');
}

static struct holding holding_of(const struct history *history, const struct lock *lock)
{
    struct holding holding = {.tid = task_thread(lock->owner.task),
                              .gone = contention_owner_has_exited(history, lock),
                              .state = STATE_UNKNOWN};
    const struct thread *owner = contention_owner(history, lock);
    if (!owner)
        return holding;
    holding.thread = owner->serial;
    holding.name = thread_name(owner);
    const struct wait *wait = thread_wait(owner);
    /* Such a lock changes hands many times between two readings, and is held only by a thread that
     * runs, unless that has kept it since before its wait. */
    if (lock->kind->flags & KIND_HOLDER_RUNS &&
        (!wait || wait->lock == lock || lock->read_at <= owner->account.committed)) {
        holding.state = STATE_RUNNING;
        return holding;
    }
    /* An owner that the sample saw waiting for this same lock has got it since, unless the reading
     * is later than that wait's start. What it did next is not known. */
    if (wait && (wait->lock != lock || lock->read_at > owner->account.committed)) {
        holding.state = wait->kind->state;
        holding.kind = wait->kind;
        if (resource_kind_is(wait->resource.kind, RESOURCE_DESCRIPTOR))
            holding.resource = wait->resource;
        holding.wait = wait->evidence;
        holding.next_lock = wait->lock ? wait->lock->key : 0;
    } else if (!wait) {
        holding.state = owner->starved ? STATE_RUNNABLE : STATE_RUNNING;
    }
    return holding;
}

/* Only a thread that has not run in a gap is known to have waited through it. */
static void release_waiters_that_ran(struct history *history, const struct sample *sample)
{
    VEC_EACH (changed, sample->threads) {
        struct thread *thread = map_get(&history->live_threads, (uint64_t)changed->tid);
        if (thread &&
            (changed->event != EVENT_CHANGED || account_has_run(&thread->account, changed)))
            count_as_waiter(history, thread, NULL);
    }
}

void contention_add_interval(struct history *history, const struct sample *sample)
{
    if (history->tick.after_gap)
        release_waiters_that_ran(history, sample);
    struct range span = {history->tick.previous, history->tick.now};
    struct locks *locks = &history->waits.locks;
    size_t kept = 0;
    VEC_EACH (entry, locks->contended) {
        struct lock *lock = *entry;
        lock->listed = lock->waiters > 0;
        if (!lock->listed)
            continue;
        locks->contended.at[kept++] = lock;
        lock->waiter_histogram.resolution = lock->holders.resolution = lock->read_held.resolution =
            history->resolution;
        size_t waiters = lock->waiters < MAX_COUNTED_WAITERS ? lock->waiters : MAX_COUNTED_WAITERS;
        time_series_add(&lock->waiter_histogram, span, (uint32_t)waiters, range_seconds(span));
        if (history->tick.after_gap ||
            span.from - lock->read_at >= READING_LIFE + 2 * history->tick.period)
            continue;
        if (lock_names_owner(lock))
            lock_add_holding(lock, span, holding_of(history, lock));
        else if (lock->owner.role == ROLE_READS)
            time_series_add(&lock->read_held, span, 0, range_seconds(span));
    }
    locks->contended.len = kept;
}
