/* Threads that wait for the program's own locks, or at its barriers. */
#include "../wait_group.h"

#include <math.h>

/* A lock is stalled if its waiters have not run for this share of the range. */
#define WHOLE_RANGE 0.9
/* Smaller locks have no row of their own among the waits. */
#define MIN_JOINED 0.01
/* A lock must lead another by this much to stand for both. */
#define CLEAR_LEAD 1.2

/* Waiters are a finding from this share of the threads that run on. */
#define NOTABLE_BESIDE_WORK 0.1

enum { MAX_LOCK_FINDINGS = 5 };

static const struct sort_of_lock {
    enum wait_cause cause;
    enum finding_kind kind;
    double min; /* mean threads */
} sorts[] = {{CAUSE_LOCK, FINDING_LOCK_CONTENTION, MIN_HELD_UP},
             {CAUSE_BARRIER, FINDING_BARRIER_WAIT, MIN_BLOCKED_TASKS}};

static double min_for(const struct summary *summary, const struct sort_of_lock *sort)
{
    return fmax(sort->min, NOTABLE_BESIDE_WORK * summary->states[STATE_RUNNING]);
}

/* Locks whose chains have one root. They are one finding. */
struct lock_group {
    const struct lock_row *head; /* the largest, or of equals the one nearest to the root */
    VEC(const struct lock_row *) locks;
    double held_up;
};
typedef VEC(struct lock_group) group_list;

static bool is_stalled(const struct summary *summary, const struct lock_row *lock)
{
    bool stalled = lock->longest >= fmax(LONG_WAIT, WHOLE_RANGE * summary->seconds);
    VEC_EACH (row, lock->threads)
        stalled &= (*row)->waited >= WHOLE_RANGE * summary->seconds &&
                   !((*row)->goroutines && thread_row_has_run(*row));
    return stalled;
}

/* Nobody gets through, and the chain of holders cannot be followed to its end. */
static bool may_be_deadlock(const struct summary *summary, const struct lock_row *lock)
{
    const struct lock_row *last = lock_at_end_of_chain(lock);
    return is_stalled(summary, lock) && last && !last->holders.len &&
           last->kind->cause == CAUSE_LOCK;
}

/* The waiters of each of two such locks may hold the other. */
static const struct lock_row *find_stalled_too(const struct summary *summary,
                                               const struct lock_row *lock)
{
    if (lock->chain->next)
        return NULL;
    VEC_EACH (other, summary->locks)
        if (*other != lock && (*other)->pid == lock->pid && (*other)->held_up >= MIN_HELD_UP &&
            !(*other)->chain->next && may_be_deadlock(summary, *other))
            return *other;
    return NULL;
}

/* A cycle with inferred holders, in which nobody gets any lock. */
static bool is_probable_deadlock(const struct summary *summary, const struct lock_row *lock)
{
    if (!lock->chain->on_cycle || !lock->chain->guessed || lock->kind->cause != CAUSE_LOCK)
        return false;
    bool stalled = true;
    CHAIN_EACH (node, lock->chain)
        stalled &= node->id.kind == NODE_LOCK
                       ? is_stalled(summary, node->id.subject)
                       : node->id.kind == NODE_HOLDER || node->id.kind == NODE_INFERRED;
    return stalled;
}

static bool is_behind_incident(const struct lock_row *lock)
{
    const struct lock_row *last = lock_at_end_of_chain(lock);
    return lock->in_incident || (last && last->in_incident);
}

/* The `gc` finding says why the JVM has stopped its threads. */
static bool is_gc_pause(const struct summary *summary, const struct lock_row *lock)
{
    if (lock->kind->id == WAIT_JVM_SAFEPOINT || lock->kind->id == WAIT_JVM_ALLOCATION)
        VEC_EACH (process, summary->processes)
            if (process->pid == lock->pid && process->gc_pause_share >= MIN_GC_PAUSE)
                return true;
    return false;
}

static uint64_t root_of(const struct lock_row *lock)
{
    const struct wait_node *root = lock->chain->cycle ? lock->chain->cycle : lock->chain->last;
    const struct lock_row *last = root->id.kind == NODE_HOLDER ? root->id.subject : NULL;
    if (!lock->chain->cycle && last && last->holders.at->thread && lock_row_has_sole_holder(last))
        return hash_number(NODE_THREAD, last->holders.at->thread);
    return hash_number(root->id.kind, (uintptr_t)root->id.subject);
}

static bool is_at_root(const struct lock_row *lock)
{
    return lock->chain->on_cycle || lock->chain->last == lock->chain ||
           lock->chain->last == lock->chain->next;
}

static int compare_groups(const void *left, const void *right)
{
    const struct lock_group *a = left, *b = right;
    int order = ORDER(round(b->held_up * 100), round(a->held_up * 100));
    return order ? order : ORDER(a->head->key, b->head->key);
}

/* The summary's locks come largest first. */
static group_list group_by_root(const struct summary *summary, enum wait_cause cause)
{
    group_list groups = {0};
    struct indexes roots = {0};
    VEC_EACH (entry, summary->locks) {
        const struct lock_row *lock = *entry;
        if (lock->kind->cause != cause || lock->held_up < MIN_JOINED || is_behind_incident(lock))
            continue;
        size_t at = indexes_find(&roots, root_of(lock), groups.len);
        if (at >= groups.len)
            VEC_PUSH(groups, (struct lock_group){.head = lock});
        struct lock_group *group = &groups.at[at];
        VEC_PUSH(group->locks, lock);
        group->held_up += lock->held_up;
        if (is_at_root(lock) && !is_at_root(group->head) &&
            lock->held_up * CLEAR_LEAD >= group->head->held_up)
            group->head = lock;
    }
    indexes_free(&roots);
    VEC_SORT(groups, compare_groups);
    return groups;
}

static void add_waiters(struct finding *finding, const struct lock_group *group)
{
    struct indexes listed = {0};
    VEC_EACH (lock, group->locks)
        VEC_EACH (row, (*lock)->threads)
            if ((*row)->tid &&
                indexes_find(&listed, (*row)->key, finding->tids.len) == finding->tids.len)
                VEC_PUSH(finding->tids, (*row)->tid);
    indexes_free(&listed);
}

static void add_group(struct detection *detection, enum finding_kind kind,
                      const struct lock_group *group)
{
    const struct summary *summary = detection->summary;
    const struct lock_row *lock = group->head;
    bool stuck = is_probable_deadlock(summary, lock);
    struct finding *finding =
        &detection_add(detection, stuck ? FINDING_STUCK : kind,
                       stuck ? FORM_PROBABLE_DEADLOCK : FORM_ONE_LOCK, lock->key, group->held_up)
             ->finding;
    finding->lock = lock;
    finding->chain = lock->chain;
    add_waiters(finding, group);
    if (stuck)
        return;
    finding->behind = fmax(group->held_up - lock->held_up, 0);
    finding->figures.one_lock.other_locks = group->locks.len - 1;
    finding->figures.one_lock.stalled = is_stalled(summary, lock);
    finding->figures.one_lock.may_be_deadlock = may_be_deadlock(summary, lock);
    if (finding->figures.one_lock.may_be_deadlock)
        finding->figures.one_lock.stalled_too = find_stalled_too(summary, lock);
}

static void add_largest_locks(struct detection *detection, const struct sort_of_lock *sort,
                              struct map *reported)
{
    group_list groups = group_by_root(detection->summary, sort->cause);
    size_t count = 0;
    VEC_EACH (group, groups) {
        if (is_gc_pause(detection->summary, group->head)) {
            map_put(reported, group->head->key, reported);
        } else if (count < MAX_LOCK_FINDINGS &&
                   detection_holds(detection, sort->kind, group->head->key, group->held_up,
                                   min_for(detection->summary, sort))) {
            add_group(detection, sort->kind, group);
            count++;
            VEC_EACH (lock, group->locks)
                map_put(reported, (*lock)->key, reported);
        }
        VEC_FREE(group->locks);
    }
    VEC_FREE(groups);
}

static bool is_reported(const struct map *reported, const struct lock_row *lock)
{
    return is_behind_incident(lock) || map_get(reported, lock->key);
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
        if ((*lock)->kind->cause != sort->cause)
            continue;
        if (is_reported(reported, *lock))
            others_reported = true;
        else if (!example && (*lock)->held_up > 0)
            example = *lock;
    }
    struct wait_group group = {
        .cause = sort->cause, .excludes = is_on_reported_lock, .context = reported};
    double mean_threads = wait_group_mean_threads(summary, &group);
    double min = (others_reported ? 2 : 1) * min_for(summary, sort);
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
