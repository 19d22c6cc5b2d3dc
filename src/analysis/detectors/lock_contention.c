/* Threads that wait for the program's own locks, or at its barriers. */
#include "../wait_group.h"

#include <math.h>

/* A lock is stuck if its waiters have not run for this long, and for this share of the range. */
#define LONG_WAIT 1.0 /* seconds */
#define WHOLE_RANGE 0.9

enum { MAX_LOCK_FINDINGS = 5 };

static const struct sort_of_lock {
    enum wait_cause cause;
    enum finding_kind kind;
} sorts[] = {{CAUSE_LOCK, FINDING_LOCK_CONTENTION}, {CAUSE_BARRIER, FINDING_BARRIER_WAIT}};

/* Nobody gets through, and the chain of holders cannot be followed to its end. */
static bool may_be_deadlock(const struct summary *summary, const struct lock_row *lock)
{
    bool stuck = lock->longest >= fmax(LONG_WAIT, WHOLE_RANGE * summary->seconds);
    VEC_EACH (row, lock->threads)
        stuck &= (*row)->waited >= WHOLE_RANGE * summary->seconds;
    const struct wait_node *end = lock->chain->last;
    return stuck && !lock->chain->guessed && !end->next && end->id.kind == NODE_LOCK &&
           ((const struct lock_row *)end->id.subject)->cause == CAUSE_LOCK;
}

static void add_largest_locks(struct detection *detection, const struct sort_of_lock *sort,
                              struct map *reported)
{
    VEC_EACH (entry, detection->summary->locks) {
        const struct lock_row *lock = *entry;
        if (reported->len == MAX_LOCK_FINDINGS || lock->cause != sort->cause || lock->in_incident ||
            !detection_holds(detection, sort->kind, lock->key, lock->waiters, MIN_HELD_UP))
            continue;
        struct candidate *candidate =
            detection_add(detection, sort->kind, FORM_ONE_LOCK, lock->key, lock->waiters);
        struct finding *finding = &candidate->finding;
        finding_set_lock(finding, lock);
        finding->chain = lock->chain;
        finding->figures.one_lock.may_be_deadlock = may_be_deadlock(detection->summary, lock);
        map_put(reported, lock->key, *entry);
    }
}

static bool is_reported(const struct map *reported, const struct lock_row *lock)
{
    return lock->in_incident || map_get(reported, lock->key);
}

static bool is_on_reported_lock(const void *reported, const struct wait_row *wait)
{
    return wait->lock && is_reported(reported, wait->lock);
}

/* Many locks that each hold up little. */
static void add_other_locks(struct detection *detection, const struct sort_of_lock *sort,
                            const struct map *reported)
{
    const struct summary *summary = detection->summary;
    const struct lock_row *example = NULL;
    bool others_reported = false;
    VEC_EACH (lock, summary->locks) {
        if ((*lock)->cause != sort->cause)
            continue;
        if (is_reported(reported, *lock))
            others_reported = true;
        else if (!example && (*lock)->waiters > 0)
            example = *lock;
    }
    struct wait_group group = {
        .cause = sort->cause, .excludes = is_on_reported_lock, .context = reported};
    double mean_threads = wait_group_mean_threads(summary, &group);
    double min = others_reported ? 2 * MIN_HELD_UP : MIN_HELD_UP;
    if (!detection_holds(detection, sort->kind, 0, mean_threads, min))
        return;
    struct candidate *candidate =
        detection_add(detection, sort->kind, FORM_MANY_LOCKS, 0, mean_threads);
    wait_group_describe(summary, &group, &candidate->finding);
    candidate->finding.figures.many_locks.example = example;
    candidate->finding.figures.many_locks.others_reported = others_reported;
}

/* Other kinds of finding sum their files or peers, so the largest finding from index `first` on
 * ranks by the sum of them all. Otherwise a short watch, which sees a few locks in turn, would rank
 * them lower than a long one. */
static void rank_by_sum(struct detection *detection, size_t first)
{
    struct finding *largest = NULL;
    double sum = 0;
    for (size_t i = first; i < detection->candidates.len; i++) {
        struct finding *finding = &detection->candidates.at[i].finding;
        sum += finding->mean_threads;
        largest = !largest || finding->rank > largest->rank ? finding : largest;
    }
    if (!largest)
        return;
    double rest = sum - largest->mean_threads;
    largest->rank += rest;
    if (rest > largest->mean_threads)
        largest->elsewhere = rest;
}

void detect_lock_contention(struct detection *detection)
{
    ARRAY_EACH (sort, sorts) {
        struct map reported = {0};
        size_t first = detection->candidates.len;
        add_largest_locks(detection, sort, &reported);
        add_other_locks(detection, sort, &reported);
        rank_by_sum(detection, first);
        map_free(&reported);
    }
}
