/* Follows who waits for each lock and who holds it, and notices when nobody can ever get on. */
#include "threadtop/history/store.h"

#include <stdio.h>
#include <string.h>

/* Memory is read while the program runs, so one look proves nothing. A second must agree, this much
 * later, and no thread that is involved may have run in between. */
#define SECOND_LOOK (140 * MILLISECOND)
/* A reading stands for the time until the next, but not for ever. */
#define READING_LIFE SECOND

enum { MAX_CYCLE = 256, MAX_INCIDENTS = 256, MAX_COUNTED_WAITERS = 4096 };

static const struct wait *wait_of(const struct thread *thread)
{
    const struct account *account = &thread->account;
    return !account->closed && account->ready_at == NEVER ? account->wait : NULL;
}

/* A thread that was taken to be stuck for good is asleep somewhere else, so it was not. One that is
 * merely running may be on its way out, after a fatal signal. */
static void withdraw_incidents(struct history *history, const struct thread *thread)
{
    const struct wait *wait = wait_of(thread);
    if (!wait || wait->letter != 'S' || wait->unreadable || wait->verdict->state == STATE_STOPPED ||
        wait->verdict->finding == FINDING_FUTEX_WAIT)
        return;
    size_t kept = 0;
    VEC_EACH (incident, history->incidents) {
        bool got_through = false;
        VEC_EACH (link, incident->links)
            got_through |= link->thread == thread->serial && link->lock && !link->timed &&
                           (!wait->lock || wait->lock->key != link->lock);
        if (got_through)
            VEC_FREE(incident->links);
        else
            history->incidents.at[kept++] = *incident;
    }
    history->incidents.len = kept;
}

/* `lock` is NULL if it waits for none. */
static void count_as_waiter(struct history *history, struct thread *thread, struct lock *lock)
{
    nanos lasted = history->tick.previous - thread->lock_since;
    bool ended = lock != thread->lock || thread->account.committed != thread->lock_since;
    if (thread->lock && ended && lasted > 0)
        lock_add_long_wait(thread->lock, (struct long_wait){history->tick.previous, lasted});
    if (thread->lock)
        thread->lock->waiters--;
    if (lock)
        lock_add_waiter(&history->waits.locks, lock);
    thread->lock = lock;
    thread->lock_since = thread->account.committed;
}

void contention_follow(struct history *history, struct thread *thread)
{
    if (thread->stuck)
        withdraw_incidents(history, thread);
    const struct wait *wait = wait_of(thread);
    count_as_waiter(history, thread, wait ? wait->lock : NULL);
}

void contention_read(struct history *history, const struct lock_reading *reading)
{
    struct lock *lock =
        map_get(&history->waits.locks.by_key, lock_key(reading->pid, reading->address, NULL));
    if (!lock)
        return;
    if (lock->owner != reading->owner || lock->owner_gone != reading->owner_gone ||
        reading->asked - lock->read_at > 10 * READING_LIFE)
        lock->owner_since = reading->asked;
    lock->owner = reading->owner;
    lock->owner_gone = reading->owner_gone;
    lock->read_at = reading->asked;
}

static struct thread *owner_of(const struct history *history, const struct lock *lock)
{
    return lock->owner_gone ? NULL : map_get(&history->live_threads, (uint64_t)lock->owner);
}

static bool owner_has_exited(const struct history *history, const struct lock *lock)
{
    const struct thread *owner = owner_of(history, lock);
    const struct wait *wait = owner ? wait_of(owner) : NULL;
    return lock->owner_gone || (wait && wait->letter == 'Z');
}

static struct holding holding_of(const struct history *history, const struct lock *lock)
{
    struct holding holding = {
        .tid = lock->owner, .gone = owner_has_exited(history, lock), .verdict = {STATE_UNKNOWN}};
    const struct thread *owner = owner_of(history, lock);
    if (!owner)
        return holding;
    holding.thread = owner->serial;
    holding.name = owner->name;
    const struct wait *wait = wait_of(owner);
    /* One that the sample saw waiting for this lock has been given it since, unless it stays so.
     * What it did next is not known. */
    if (wait && (wait->lock != lock || lock->read_at > owner->account.committed)) {
        holding.verdict = *wait->verdict;
        holding.target = wait->target;
        holding.next_lock = wait->lock ? wait->lock->key : 0;
    } else if (!wait) {
        holding.verdict.state = owner->starved ? STATE_RUNNABLE : STATE_RUNNING;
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
        lock->waiter_histogram.resolution = lock->holders.resolution = history->resolution;
        time_series_add(&lock->waiter_histogram, span,
                        lock->waiters < MAX_COUNTED_WAITERS ? (uint32_t)lock->waiters
                                                            : MAX_COUNTED_WAITERS,
                        range_seconds(span));
        if ((lock->owner || lock->owner_gone) && !history->tick.after_gap &&
            span.from - lock->read_at < READING_LIFE + 2 * history->tick.period)
            lock_add_holding(lock, span, holding_of(history, lock));
    }
    locks->contended.len = kept;
}

/* NULL if it is known already. */
static struct incident *report(struct history *history, enum finding_kind kind, uint64_t key,
                               nanos since)
{
    VEC_EACH (incident, history->incidents) {
        if (incident->key == key && incident->range.to >= since) {
            incident->range.to = history->tick.now;
            return NULL;
        }
    }
    if (history->incidents.len == MAX_INCIDENTS) {
        if (history->incidents.at->range.to >= history->tick.previous)
            return NULL;
        VEC_FREE(history->incidents.at->links);
        memmove(history->incidents.at, history->incidents.at + 1,
                --history->incidents.len * sizeof *history->incidents.at);
    }
    VEC_PUSH(history->incidents, (struct incident){kind, key, {since, history->tick.now}});
    return &history->incidents.at[history->incidents.len - 1];
}

static void add_link(struct incident *incident, struct thread *thread)
{
    struct link link = {thread->serial, thread->tid, thread->lock ? thread->lock->key : 0,
                        thread->timed};
    snprintf(link.name, sizeof link.name, "%s", thread->name);
    VEC_PUSH(incident->links, link);
    thread->stuck = true;
}

/* The thread that this one cannot go on without, or NULL. */
static struct thread *blocker_of(const struct history *history, const struct thread *thread)
{
    if (thread->lock)
        return owner_of(history, thread->lock);
    return wait_of(thread) ? map_get(&history->live_threads, (uint64_t)thread->joining) : NULL;
}

static void look_for_cycle(struct history *history, const struct lock *first)
{
    struct thread *cycle[MAX_CYCLE];
    size_t count = 0;
    nanos still_since = 0, read_at = NEVER;
    uint64_t key = 0;
    for (struct thread *thread = owner_of(history, first);
         !count || cycle[count - 1]->lock != first; thread = blocker_of(history, thread)) {
        if (!thread || count == MAX_CYCLE)
            return;
        cycle[count++] = thread;
        key += hash_number(0, thread->serial);
        still_since =
            thread->account.committed > still_since ? thread->account.committed : still_since;
        if (thread->lock && thread->lock->owner_since > still_since)
            still_since = thread->lock->owner_since;
        if (thread->lock && thread->lock->read_at < read_at)
            read_at = thread->lock->read_at;
    }
    struct incident *incident = read_at - still_since >= SECOND_LOOK
                                    ? report(history, FINDING_DEADLOCK, key, still_since)
                                    : NULL;
    for (size_t i = 0; incident && i < count; i++)
        add_link(incident, cycle[i]);
}

void contention_diagnose(struct history *history)
{
    VEC_EACH (entry, history->waits.locks.contended) {
        const struct lock *lock = *entry;
        if (!lock->waiters || !(lock->owner || lock->owner_gone) ||
            lock->read_at - lock->owner_since < SECOND_LOOK)
            continue;
        if (!owner_has_exited(history, lock)) {
            look_for_cycle(history, lock);
            continue;
        }
        /* A main thread that is a zombie may have let go just before it exited. */
        const struct thread *zombie = owner_of(history, lock);
        if (zombie && lock->read_at <= zombie->account.committed)
            continue;
        struct incident *incident =
            report(history, FINDING_LOCK_ABANDONED, lock->key, lock->owner_since);
        if (!incident)
            continue;
        incident->owner = lock->owner;
        VEC_EACH (thread, history->threads)
            if ((*thread)->lock == lock && !incident->links.len)
                add_link(incident, *thread);
    }
}
