/* Runs the detectors, relates their findings to each other, and ranks them. */
#include "builder.h"
#include "detection.h"

#include <math.h>

#define JUST_BELOW 0.99
#define MIN_GOROUTINES 0.75

enum condition_flag {
    IF_LONG_ENOUGH = 1 << 0,   /* some time has passed, and the run is not too short */
    IF_CPU_IS_WORK = 1 << 1,   /* most of the CPU time is not spent writing core dumps */
    IF_NOTHING_FOUND = 1 << 2, /* by earlier stages */
};

static const struct detector {
    detector_function *detect;
    int stage;
    unsigned conditions;
} detectors[] = {
#define DETECTOR(name, stage, conditions) {detect_##name, stage, conditions},
#include "detectors.def"
#undef DETECTOR
};

static bool cpu_goes_on_core_dumps(const struct summary *summary)
{
    double seconds = 0;
    VEC_EACH (process, summary->processes)
        if (process->dump.tid)
            seconds += fmax(range_overlap(process->dump.range, summary->range), 0);
    return seconds > summary->states[STATE_RUNNING] * summary->seconds / 2;
}

static unsigned conditions_met(const struct detection *detection)
{
    const struct summary *summary = detection->summary;
    return (summary->seconds > 0 && !summary->too_short ? IF_LONG_ENOUGH : 0) |
           (cpu_goes_on_core_dumps(summary) ? 0 : IF_CPU_IS_WORK) |
           (detection->candidates.len ? 0 : IF_NOTHING_FOUND);
}

static void lower_yielding_ranks(struct detection *detection)
{
    VEC_EACH (candidate, detection->candidates) {
        VEC_EACH (other, detection->candidates)
            if (candidate->yields_to > 0 && other != candidate &&
                other->finding.mean_threads >= candidate->yields_to)
                candidate->finding.rank =
                    fmin(candidate->finding.rank, other->finding.rank * JUST_BELOW);
        candidate->yields_to = 0;
    }
}

/* Goroutines are read only a few times a second, so a fraction of one is mostly chance. */
static void drop_few_goroutines(struct detection *detection)
{
    size_t kept = 0;
    VEC_EACH (candidate, detection->candidates) {
        struct finding *finding = &candidate->finding;
        bool waiters =
            finding->lock ? finding->lock->goroutines : finding->wait && finding->wait->goroutines;
        finding->goroutines |= waiters;
        if (waiters && finding->form != FORM_BACKLOG && finding->mean_threads < MIN_GOROUTINES)
            VEC_FREE(finding->tids);
        else
            detection->candidates.at[kept++] = *candidate;
    }
    detection->candidates.len = kept;
}

/* Returns whether a later stage has any detector. */
static bool run_stage(struct detection *detection)
{
    unsigned met = conditions_met(detection);
    bool more = false;
    ARRAY_EACH (detector, detectors) {
        more |= detector->stage > detection->stage;
        if (detector->stage == detection->stage && !(detector->conditions & ~met))
            detector->detect(detection);
    }
    drop_few_goroutines(detection);
    lower_yielding_ranks(detection);
    return more;
}

static bool explains(const struct candidate *candidate, const struct holder_activity *activity)
{
    if (activity->waits_for)
        return false;
    if (candidate->explains_runnable)
        return activity->state == STATE_RUNNABLE;
    return activity->kind && activity->kind->cause == candidate->explains_cause;
}

/* The share of the lock's contended time that the finding accounts for: through the lock's own
 * holder, or through the holder at the end of its chain. */
static double explained_share(const struct candidate *candidate, const struct lock_row *lock)
{
    if (explains(candidate, &lock->held))
        return lock->held.share;
    if (explains(candidate, &lock->held_also))
        return lock->held_also.share;
    const struct lock_row *last = lock_at_end_of_chain(lock);
    return last && explains(candidate, &last->held) ? lock->held.share * last->held.share : 0;
}

/* Where a lock's holder is held up, so are all that wait for the lock. */
static void add_knock_on(const struct summary *summary, struct candidate *candidate)
{
    if (candidate->explains_cause == CAUSE_NONE && !candidate->explains_runnable)
        return;
    VEC_EACH (lock, summary->locks) {
        double mean_threads = (*lock)->held_up * explained_share(candidate, *lock);
        if (mean_threads >= MIN_HELD_UP) {
            candidate->finding.knock_on.lock = *lock;
            candidate->finding.knock_on.mean_threads = mean_threads;
            return;
        }
    }
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    int by_kind = ORDER(finding_kinds[a->kind].order, finding_kinds[b->kind].order);
    bool warnings =
        finding_severity(a) == SEVERITY_WARNING && finding_severity(b) == SEVERITY_WARNING;
    if (by_kind && !warnings)
        return by_kind;
    /* Parked threads tie but for rounding. */
    int by_size = ORDER(lround(b->rank * 100), lround(a->rank * 100));
    if (by_size)
        return by_size;
    return by_kind ? by_kind : ORDER(a->key, b->key);
}

void builder_add_findings(struct builder *builder)
{
    struct summary *summary = builder->summary;
    struct detection detection = {.summary = summary,
                                  .before = builder->before,
                                  .stage = 1,
                                  .explained_in = mem_zeroed(summary->threads.len + 1, 1)};
    while (run_stage(&detection))
        detection.stage++;
    VEC_EACH (candidate, detection.candidates) {
        add_knock_on(summary, candidate);
        VEC_PUSH(summary->findings, candidate->finding);
    }
    VEC_SORT(summary->findings, compare_findings);
    VEC_FREE(detection.candidates);
    free(detection.explained_in);
}
