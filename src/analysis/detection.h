/* What a detector works with. A detector reads the summary and adds findings; it knows of no other
 * detector. detectors.def lists them, and findings.c runs them. */
#pragma once

#include "threadtop/analysis/summary.h"
#include "thresholds.h"

/* A finding while the detectors run. */
struct candidate {
    struct finding finding;
    /* The cause of the waits that it sums, or whether it sums runnable time. If a lock's holder
     * waits in that way, the lock's waiters become its `knock_on`. */
    enum wait_cause explains_cause;
    bool explains_runnable;
    /* If above 0, it ranks below every finding so far that has at least this many threads. */
    double yields_to;
};

struct detection {
    const struct summary *summary;
    const struct summary *before; /* may be NULL */
    int stage;
    unsigned char
        *explained_in; /* for each row: the stage that explained its runnable time, or 0 */
    VEC(struct candidate) candidates;
};

/* `instance` tells findings of one kind apart, and may be 0. The result lasts until the next call.
 */
struct candidate *detection_add(struct detection *detection, enum finding_kind kind,
                                enum finding_form form, uint64_t instance, double mean_threads);
/* Whether `value` reaches `min`. A finding that the previous summary had is kept a little below it.
 */
bool detection_holds(const struct detection *detection, enum finding_kind kind, uint64_t instance,
                     double value, double min);

/* Says why the thread waits for a CPU, so that later stages do not count that time again. */
void detection_explain_queue(struct detection *detection, const struct thread_row *row);
/* The row's mean runnable threads; 0 if an earlier stage has explained them. */
double detection_queued(const struct detection *detection, const struct thread_row *row);
/* The fewest mean runnable threads that are a finding. */
double detection_min_queued(const struct detection *detection);

/* Adds the lock's waiters to the finding, and makes it the finding's lock. */
void finding_set_lock(struct finding *finding, const struct lock_row *lock);
/* A lock that the CPU time may be going on, where there is no profile to tell; or NULL. */
const struct lock_row *suspect_lock(const struct summary *summary);

typedef void detector_function(struct detection *detection);

#define DETECTOR(name, stage, conditions) detector_function detect_##name;
#include "detectors.def"
#undef DETECTOR
