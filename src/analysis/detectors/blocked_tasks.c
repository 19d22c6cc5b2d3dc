/* Threads that wait in the middle of a task: for room in a queue, or for some resource. */
#include "../wait_group.h"

enum { MAX_FINDINGS = 3 }; /* for each cause */

static const struct {
    enum wait_cause cause;
    enum finding_kind kind;
} causes[] = {{CAUSE_FULL_QUEUE, FINDING_QUEUE_FULL}, {CAUSE_RESOURCE, FINDING_RESOURCE_WAIT}};

/* One call site has several rows if its kernel functions or its resources differ. */
static uint64_t place_of(const struct wait_row *wait)
{
    bool known_by_kind = !(wait->kind->flags & KIND_AMBIGUOUS) && wait->cause == CAUSE_RESOURCE;
    return hash_text(known_by_kind ? 0 : wait->site.key, wait->kind->name);
}

static bool is_elsewhere(const void *place, const struct wait_row *wait)
{
    return place_of(wait) != *(const uint64_t *)place;
}

void detect_blocked_tasks(struct detection *detection)
{
    const struct summary *summary = detection->summary;
    ARRAY_EACH (row, causes) {
        struct map places = {0};
        VEC_EACH (wait, summary->waits) {
            uint64_t place = place_of(*wait);
            if ((*wait)->cause != row->cause || (*wait)->idleness != IDLENESS_HELD_UP ||
                places.len == MAX_FINDINGS || map_get(&places, place))
                continue;
            map_put(&places, place, *wait);
            struct wait_group group = {row->cause, is_elsewhere, &place};
            double mean_threads = wait_group_mean_threads(summary, &group);
            if (!detection_holds(detection, row->kind, place, mean_threads, MIN_BLOCKED_TASKS))
                continue;
            struct candidate *candidate =
                detection_add(detection, row->kind, FORM_BLOCKED_TASKS, place, mean_threads);
            candidate->finding.figures.waits =
                wait_group_describe(summary, &group, &candidate->finding);
        }
        map_free(&places);
    }
}
