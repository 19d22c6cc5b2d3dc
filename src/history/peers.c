/* Follows which process is at the other end of each wait for a pipe, a file lock or a child. */
#include "feed.h"

/* A reading that has not been renewed for this long is of a wait that has ended. */
#define READING_LIFE (30 * SECOND)

static uint64_t key_of(struct resource_id resource, enum role role)
{
    return hash_number(resource_id_hash(resource), role);
}

void peers_follow(struct history *history, struct thread *thread)
{
    if (thread->peer.task.kind == TASK_PROCESS && thread_wait(thread))
        map_put(&history->peer_waiters, (uint64_t)thread->tid, thread);
    else
        map_remove(&history->peer_waiters, (uint64_t)thread->tid);
}

static void forget_old_readings(struct history *history)
{
    struct map old = history->peer_readings;
    history->peer_readings = (struct map){0};
    size_t cursor = 0;
    for (struct peer_reading *reading; (reading = map_next(&old, &cursor));) {
        if (history->tick.now - reading->read_at < READING_LIFE)
            map_put(&history->peer_readings, reading->key, reading);
        else
            free(reading);
    }
    map_free(&old);
    history->peers_swept_at = history->tick.now;
}

void peers_add_relation(struct history *history, const struct relation *relation)
{
    if (relation->resource.scope != SCOPE_INODE)
        return;
    if (history->tick.now - history->peers_swept_at >= READING_LIFE)
        forget_old_readings(history);
    const struct related_task *related = &relation->related;
    pid_t pid = related->certain && !related->gone ? task_process(related->task) : 0;
    uint64_t key = key_of(relation->resource, related->role);
    struct peer_reading *reading = map_get(&history->peer_readings, key);
    if (!reading) {
        reading = NEW(struct peer_reading);
        *reading = (struct peer_reading){.key = key, .since = relation->asked};
        map_put(&history->peer_readings, key, reading);
    }
    if (reading->pid != pid)
        reading->since = relation->asked;
    reading->pid = pid;
    reading->read_at = relation->asked;
}

const struct peer_reading *peers_reading(const struct history *history, const struct thread *thread)
{
    return map_get(&history->peer_readings, key_of(thread->awaited, thread->peer.role));
}

const struct thread *peers_awaited_thread(const struct history *history,
                                          const struct thread *thread)
{
    const struct related_task *peer = &thread->peer;
    if (!thread_wait(thread) || !peer->certain)
        return NULL;
    if (peer->task.kind == TASK_THREAD)
        return peer->role == ROLE_EXITS ? map_get(&history->live_threads, peer->task.id) : NULL;
    /* A child stays the same until it exits, which wakes the waiter. Other peers can change. */
    const struct peer_reading *reading = peers_reading(history, thread);
    if (peer->role != ROLE_EXITS && (!reading || reading->pid != peer->task.pid))
        return NULL;
    /* In a process of several threads, any of them could end the wait. */
    const struct thread *main = map_get(&history->live_threads, peer->task.id);
    return main && main->process->live_threads == 1 ? main : NULL;
}
