/* Detects threads that provably cannot go on, from the present moment alone: deadlocks, abandoned
 * locks, and processes in which nothing is left to wake a thread. */
#include "feed.h"
#include "threadtop/history/wait_graph.h"

#include <stdio.h>
#include <string.h>

/* Memory is read while the program runs, so one reading of an owner proves nothing. A second must
 * agree, this much later, and no thread that is involved may have run in between. */
#define CONFIRMATION_TIME (140 * MILLISECOND)
/* A process is stuck when it has been so for this long. A wake-up that was on its way has arrived
 * by then, and a thread that was being started has been found. */
#define STUCK_TIME SECOND

enum { MAX_INCIDENTS = 256 };

static nanos later(nanos a, nanos b)
{
    return a > b ? a : b;
}

/* In a private futex, or writing to its own process. A signal handler may post a semaphore, so a
 * main thread can wait for signals on one. */
static bool is_isolated(const struct thread *thread)
{
    const struct wait *wait = thread_wait(thread);
    if (wait && (wait->kind->id == WAIT_PIPE_WRITE || wait->kind->id == WAIT_SOCKET_WRITE))
        return thread->peer.certain && task_process(thread->peer.task) == thread->process->pid;
    return wait && wait->kind->state == STATE_FUTEX && !thread->timed &&
           thread->awaited.scope == SCOPE_PRIVATE_MEMORY &&
           !(wait->kind->id == WAIT_SEMAPHORE && thread->tid == thread->process->pid);
}

static bool disproves(const struct incident *incident, const struct thread *thread,
                      const struct wait *wait)
{
    if (incident->kind == INCIDENT_STUCK_PROCESS)
        return incident->owner == thread->process->pid &&
               thread->account.committed > incident->range.from;
    if (wait->kind->cause == CAUSE_UNKNOWN_FUTEX || thread->assumed)
        return false;
    VEC_EACH (link, incident->links)
        if (link->thread == thread->serial && !link->timed)
            return link->lock ? !wait->lock || wait->lock->key != link->lock
                              : wait->key != link->wait &&
                                    thread->account.committed > incident->range.from;
    return false;
}

/* A thread that is asleep somewhere else was not stuck for good. One that is running proves
 * nothing: it may be exiting, after a fatal signal. */
static void drop_disproved(struct history *history, const struct thread *thread)
{
    const struct wait *wait = thread_wait(thread);
    if (!thread->in_incident || !wait || wait->letter != 'S' || wait->unreadable ||
        wait->kind->state == STATE_STOPPED)
        return;
    size_t kept = 0;
    VEC_EACH (incident, history->incidents) {
        if (disproves(incident, thread, wait))
            VEC_FREE(incident->links);
        else
            history->incidents.at[kept++] = *incident;
    }
    history->incidents.len = kept;
}

void incidents_follow(struct history *history, struct thread *thread)
{
    struct watched_process *process = thread->process;
    process->isolated_threads -= thread->isolated;
    thread->isolated = is_isolated(thread);
    process->isolated_threads += thread->isolated;
    process->changed_at = later(process->changed_at, thread->account.committed);
    drop_disproved(history, thread);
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
                        .wait = thread_wait(thread)->key,
                        .lock = thread->lock ? thread->lock->key : 0,
                        .timed = thread->timed};
    snprintf(link.name, sizeof link.name, "%s", thread_name(thread));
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
    if (thread->assumed)
        return (struct node_id){0};
    if (thread->lock)
        return (struct node_id){NODE_LOCK, thread->lock};
    return thread_node(peers_awaited_thread(history, thread));
}

static nanos earlier(nanos a, nanos b)
{
    return a < b ? a : b;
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
            const struct peer_reading *reading = peers_reading(history, thread);
            unchanged_since = later(unchanged_since, reading ? reading->since : 0);
            read_at = earlier(read_at, reading ? reading->read_at : NEVER);
        } else {
            const struct lock *lock = node->id.subject;
            unchanged_since = later(unchanged_since, lock->owner_since);
            read_at = earlier(read_at, lock->read_at);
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
    const struct thread *waiter = NULL;
    VEC_EACH (thread, history->threads)
        if (!waiter && (*thread)->lock == lock && !(*thread)->assumed)
            waiter = *thread;
    if (!waiter)
        return;
    struct incident *incident =
        add_incident(history, INCIDENT_ABANDONED_LOCK, lock->key, lock->owner_since);
    if (!incident)
        return;
    incident->owner = task_thread(lock->owner.task);
    add_link(history, incident, waiter->tid);
}

/* A handler in C may post a semaphore or wake a bare futex. One in Python may release any lock. */
static bool handler_could_end(const struct wait *wait)
{
    enum wait_kind_id id = wait->kind->id;
    return id == WAIT_SEMAPHORE || id == WAIT_ATOMIC || id == WAIT_FUTEX ||
           id == WAIT_PYTHON_LOCK || stack_has_language(wait->stack, LANGUAGE_PYTHON);
}

static void check_stuck(struct history *history, const struct watched_process *process)
{
    if (!process->live_threads || process->isolated_threads < process->live_threads ||
        history->tick.now - process->changed_at < STUCK_TIME)
        return;
    uint64_t key = hash_number(INCIDENT_STUCK_PROCESS, (uint64_t)process->pid);
    struct incident *incident =
        add_incident(history, INCIDENT_STUCK_PROCESS, key, process->changed_at);
    if (!incident)
        return;
    incident->owner = process->pid;
    VEC_EACH (thread, history->threads) {
        if ((*thread)->process != process || !(*thread)->isolated)
            continue;
        add_link(history, incident, (*thread)->tid);
        incident->may_await_signal |=
            process->catches_signals && handler_could_end(thread_wait(*thread));
    }
}

struct search {
    struct history *history;
    struct wait_graph graph;
    struct map checked_cycles;
};

static void search_from(struct search *search, struct node_id start)
{
    const struct wait_node *node =
        wait_graph_follow(&search->graph, start, successor_now, search->history);
    if (!node->on_cycle || map_get(&search->checked_cycles, (uintptr_t)node->cycle))
        return;
    map_put(&search->checked_cycles, (uintptr_t)node->cycle, search);
    check_cycle(search->history, node->next);
}

static bool still_waits(const struct history *history, const struct link *link)
{
    const struct thread *thread = map_get(&history->live_threads, (uint64_t)link->tid);
    return thread && thread->serial == link->thread && !link->timed && thread->lock &&
           thread->lock->key == link->lock;
}

/* A waiter may wake and wait again without giving up, as one for a Java monitor does. That ends no
 * deadlock, so it needs no new proof. */
static void extend_deadlocks(struct history *history)
{
    VEC_EACH (incident, history->incidents) {
        bool lasts = incident->kind == INCIDENT_DEADLOCK &&
                     history->tick.previous - incident->range.to < STUCK_TIME;
        VEC_EACH (link, incident->links)
            lasts = lasts && still_waits(history, link);
        if (lasts)
            incident->range.to = history->tick.now;
    }
}

/* Every cycle has a lock, a pipe or a file lock in it, so the search starts from those. */
void incidents_detect(struct history *history)
{
    extend_deadlocks(history);
    struct search search = {.history = history};
    VEC_EACH (entry, history->waits.locks.contended) {
        const struct lock *lock = *entry;
        if (!lock->waiters || !lock_names_owner(lock) || !lock->owner.certain ||
            lock->read_at - lock->owner_since < CONFIRMATION_TIME)
            continue;
        if (contention_owner_has_exited(history, lock))
            check_abandoned(history, lock);
        else
            search_from(&search, (struct node_id){NODE_LOCK, lock});
    }
    size_t cursor = 0;
    for (const struct thread *thread; (thread = map_next(&history->peer_waiters, &cursor));)
        if (thread->peer.role != ROLE_EXITS && peers_awaited_thread(history, thread))
            search_from(&search, thread_node(thread));
    map_free(&search.checked_cycles);
    wait_graph_free(&search.graph);

    cursor = 0;
    for (const struct watched_process *process;
         (process = map_next(&history->live_processes, &cursor));)
        check_stuck(history, process);
}
