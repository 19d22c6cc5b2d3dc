/* Deadlocks, abandoned locks and stuck processes. history/incidents.c has proved them. */
#include "../detection.h"

/* The threads that wait for the incident's locks, or for locks behind them, and are no part of it.
 */
static double count_behind(const struct summary *summary, const struct incident_row *incident)
{
    struct map members = {0}, locks = {0};
    for (size_t i = 0; i < incident->link_count; i++) {
        map_put(&members, incident->links[i].thread, &members);
        map_put(&locks, incident->links[i].lock, &locks);
    }
    double count = 0;
    VEC_EACH (row, summary->threads) {
        const struct lock_row *lock = row->wait_now ? row->wait_now->lock : NULL;
        const struct lock_row *last = lock ? lock_at_end_of_chain(lock) : NULL;
        count += lock && !map_get(&members, row->key) &&
                 (map_get(&locks, lock->key) || (last && map_get(&locks, last->key)));
    }
    map_free(&members);
    map_free(&locks);
    return count;
}

static void add_deadlock(struct detection *detection, const struct incident_row *incident)
{
    struct candidate *candidate = detection_add(detection, FINDING_DEADLOCK, FORM_DEADLOCK,
                                                incident->key, (double)incident->link_count);
    struct finding *finding = &candidate->finding;
    finding->incident = incident;
    for (size_t i = 0; i < incident->link_count; i++) {
        VEC_PUSH(finding->tids, incident->links[i].tid);
        if (!finding->lock)
            finding->lock = summary_lock(detection->summary, incident->links[i].lock);
    }
    finding->behind = count_behind(detection->summary, incident);
}

static void add_abandoned_lock(struct detection *detection, const struct incident_row *incident)
{
    const struct lock_row *lock = summary_lock(detection->summary, incident->links->lock);
    if (!lock)
        return;
    struct candidate *candidate = detection_add(detection, FINDING_LOCK_ABANDONED,
                                                FORM_ABANDONED_LOCK, lock->key, lock->waiters);
    candidate->finding.incident = incident;
    finding_set_lock(&candidate->finding, lock);
    VEC_EACH (other, detection->summary->locks)
        if (*other != lock && lock_at_end_of_chain(*other) == lock)
            candidate->finding.behind += (*other)->waiters;
}

/* A deadlock or an abandoned lock in the process says more. */
static bool has_known_cause(const struct summary *summary, const struct incident_row *stuck)
{
    VEC_EACH (incident, summary->incidents) {
        const struct thread_row *row = summary_thread(summary, incident->links->thread);
        if (incident->kind != INCIDENT_STUCK_PROCESS && row && row->pid == stuck->owner)
            return true;
    }
    return false;
}

static bool says_more(const struct lock_row *lock, const struct lock_row *other)
{
    return lock->chain->on_cycle != other->chain->on_cycle ? lock->chain->on_cycle
                                                           : lock->waiters > other->waiters;
}

static void add_stuck_process(const struct summary *summary, const struct incident_row *incident,
                              struct finding *finding)
{
    finding->incident = finding->incident ? finding->incident : incident;
    finding->figures.stuck.processes++;
    for (size_t i = 0; i < incident->link_count; i++) {
        VEC_PUSH(finding->tids, incident->links[i].tid);
        const struct lock_row *lock = summary_lock(summary, incident->links[i].lock);
        if (lock && (!finding->lock || says_more(lock, finding->lock)))
            finding->lock = lock;
    }
    finding->mean_threads = (double)finding->tids.len;
}

/* They are one finding, since a server's workers tend to get stuck alike. */
static void add_stuck_processes(struct detection *detection)
{
    const struct summary *summary = detection->summary;
    struct finding *finding = NULL;
    bool by_design = true;
    VEC_EACH (incident, summary->incidents) {
        if (incident->kind != INCIDENT_STUCK_PROCESS || has_known_cause(summary, incident))
            continue;
        if (!finding)
            finding = &detection_add(detection, FINDING_STUCK, FORM_STUCK_PROCESS, 0, 0)->finding;
        add_stuck_process(summary, incident, finding);
        by_design &= incident->may_await_signal;
    }
    if (finding && !finding->lock && by_design)
        finding->kind = FINDING_FUTEX_WAIT;
    if (!finding || !finding->lock)
        return;
    finding->chain = finding->lock->chain;
    if (finding->chain->on_cycle && finding->chain->guessed)
        finding->form = FORM_PROBABLE_DEADLOCK;
}

void detect_incidents(struct detection *detection)
{
    VEC_EACH (incident, detection->summary->incidents) {
        if (incident->kind == INCIDENT_DEADLOCK)
            add_deadlock(detection, incident);
        else if (incident->kind == INCIDENT_ABANDONED_LOCK)
            add_abandoned_lock(detection, incident);
    }
    add_stuck_processes(detection);
}
