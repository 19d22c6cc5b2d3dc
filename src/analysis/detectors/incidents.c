/* Deadlocks and abandoned locks. history/incidents.c has proved them. */
#include "../detection.h"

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
}

void detect_incidents(struct detection *detection)
{
    VEC_EACH (incident, detection->summary->incidents) {
        if (incident->kind == INCIDENT_DEADLOCK)
            add_deadlock(detection, incident);
        else
            add_abandoned_lock(detection, incident);
    }
}
