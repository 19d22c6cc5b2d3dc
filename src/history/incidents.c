/* Detects deadlocks and abandoned locks, in the wait graph of the present moment. */
#include "feed.h"
#include "threadtop/history/wait_graph.h"

#include <stdio.h>
#include <string.h>

/* Memory is read while the program runs, so one reading of an owner proves nothing. A second must
 * agree, this much later, and no thread that is involved may have run in between. */
#define CONFIRMATION_TIME (140 * MILLISECOND)

enum { MAX_INCIDENTS = 256 };

/* A thread that is asleep somewhere else was not stuck for good. One that is running proves
 * nothing: it may be exiting, after a fatal signal. */
void incidents_recheck(struct history *history, const struct thread *thread)
{
    const struct wait *wait = thread_wait(thread);
    if (!thread->in_incident || !wait || wait->letter != 'S' || wait->unreadable ||
        wait->kind->state == STATE_STOPPED || wait->kind->cause == CAUSE_UNKNOWN_FUTEX)
        return;
    size_t kept = 0;
    VEC_EACH (incident, history->incidents) {
        bool disproved = false;
        VEC_EACH (link, incident->links)
            disproved |= link->thread == thread->serial && link->lock && !link->timed &&
                         (!wait->lock || wait->lock->key != link->lock);
        if (disproved)
            VEC_FREE(incident->links);
        else
            history->incidents.at[kept++] = *incident;
    }
    history->incidents.len = kept;
}

/* Returns the incident if it is new, and otherwise extends the known one to the present. */
static struct incident *add_incident(struct history *history, enum incident_kind kind, uint64_t key,
                                     nanos since)
{
    VEC_EACH (incident, history->incidents) {
        if (incident->key == key && incident->range.to >= since) {
            incident->range.to = history->tick.now;
            return NULL;
        }
    }
    if (history->incidents.len == MAX_INCIDENTS) {
        struct incident *oldest = history->incidents.at;
        if (oldest->range.to >= history->tick.previous)
            return NULL;
        VEC_FREE(oldest->links);
        history->incidents.len--;
        memmove(oldest, oldest + 1, history->incidents.len * sizeof *oldest);
    }
    VEC_PUSH(history->incidents,
             (struct incident){.kind = kind, .key = key, .range = {since, history->tick.now}});
    return &history->incidents.at[history->incidents.len - 1];
}

static void add_link(struct history *history, struct incident *incident, pid_t tid)
{
    struct thread *thread = map_get(&history->live_threads, (uint64_t)tid);
    struct link link = {.thread = thread->serial,
                        .tid = tid,
                        .lock = thread->lock ? thread->lock->key : 0,
                        .timed = thread->timed};
    snprintf(link.name, sizeof link.name, "%s", thread->name);
    VEC_PUSH(incident->links, link);
    thread->in_incident = true;
}

static struct node_id thread_node(const struct thread *thread)
{
    return thread ? (struct node_id){NODE_THREAD, thread} : (struct node_id){0};
}

/* The subjects are struct thread and struct lock. An inferred owner proves no deadlock. */
static struct node_id successor_now(void *context, struct node_id node)
{
    const struct history *history = context;
    if (node.kind == NODE_LOCK) {
        const struct lock *lock = node.subject;
        return thread_node(lock->owner.certain ? contention_owner(history, lock) : NULL);
    }
    const struct thread *thread = node.subject;
    if (thread->lock)
        return (struct node_id){NODE_LOCK, thread->lock};
    return thread_node(
        thread_wait(thread) ? map_get(&history->live_threads, (uint64_t)thread->joining) : NULL);
}

static nanos later(nanos a, nanos b)
{
    return a > b ? a : b;
}

static void check_cycle(struct history *history, const struct wait_node *first)
{
    nanos unchanged_since = 0, read_at = NEVER;
    uint64_t key = 0;
    CHAIN_EACH (node, first) {
        if (node->id.kind == NODE_THREAD) {
            const struct thread *thread = node->id.subject;
            key += hash_number(0, thread->serial);
            unchanged_since = later(unchanged_since, thread->account.committed);
        } else {
            const struct lock *lock = node->id.subject;
            unchanged_since = later(unchanged_since, lock->owner_since);
            read_at = lock->read_at < read_at ? lock->read_at : read_at;
        }
    }
    if (read_at - unchanged_since < CONFIRMATION_TIME)
        return;
    struct incident *incident = add_incident(history, INCIDENT_DEADLOCK, key, unchanged_since);
    if (!incident)
        return;
    CHAIN_EACH (node, first)
        if (node->id.kind == NODE_THREAD)
            add_link(history, incident, ((const struct thread *)node->id.subject)->tid);
}

static void check_abandoned(struct history *history, const struct lock *lock)
{
    /* A main thread that is a zombie may have unlocked it just before it exited. */
    const struct thread *zombie = contention_owner(history, lock);
    if (zombie && lock->read_at <= zombie->account.committed)
        return;
    struct incident *incident =
        add_incident(history, INCIDENT_ABANDONED_LOCK, lock->key, lock->owner_since);
    if (!incident)
        return;
    incident->owner = task_thread(lock->owner.task);
    VEC_EACH (thread, history->threads)
        if ((*thread)->lock == lock && !incident->links.len)
            add_link(history, incident, (*thread)->tid);
}

void incidents_detect(struct history *history)
{
    struct wait_graph graph = {0};
    struct map checked_cycles = {0};
    VEC_EACH (entry, history->waits.locks.contended) {
        const struct lock *lock = *entry;
        if (!lock->waiters || !lock_names_owner(lock) || !lock->owner.certain ||
            lock->read_at - lock->owner_since < CONFIRMATION_TIME)
            continue;
        if (contention_owner_has_exited(history, lock)) {
            check_abandoned(history, lock);
            continue;
        }
        const struct wait_node *node =
            wait_graph_follow(&graph, (struct node_id){NODE_LOCK, lock}, successor_now, history);
        if (!node->on_cycle || map_get(&checked_cycles, (uintptr_t)node->cycle))
            continue;
        map_put(&checked_cycles, (uintptr_t)node->cycle, *entry);
        check_cycle(history, node->next);
    }
    map_free(&checked_cycles);
    wait_graph_free(&graph);
}
