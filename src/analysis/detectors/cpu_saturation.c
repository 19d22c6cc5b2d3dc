/* Threads that wait for a CPU for no more particular reason than that all are in use. */
#include "../detection.h"

#include <math.h>

static enum saturation_cause find_cause(const struct summary *summary, double others)
{
    double full = FULL_USE * summary->affinity_cpus;
    if (summary->states[STATE_RUNNING] >= full)
        return SATURATED_BY_OWN_WORK;
    if (summary->machine_steal >= fmax(others, MIN_QUEUED))
        return SATURATED_BY_HYPERVISOR;
    if (others >= MIN_QUEUED && summary->machine_busy >= full)
        return SATURATED_BY_OTHERS;
    return isnan(summary->machine_busy) ? SATURATED_FOR_UNKNOWN_REASON : SATURATED_IN_BURSTS;
}

static bool is_delayed(const struct thread_row *row)
{
    return row->shares[STATE_RUNNABLE] >= NOTABLE_SHARE;
}

void detect_cpu_saturation(struct detection *detection)
{
    const struct summary *summary = detection->summary;
    double running = summary->states[STATE_RUNNING], min = detection_min_queued(detection);
    /* Waking an idle CPU takes a moment. Over thousands of threads that adds up, and delays none.
     */
    double queued = 0, delayed = 0;
    ROW_EACH (row, summary) {
        queued += detection_queued(detection, row);
        delayed += is_delayed(row) ? detection_queued(detection, row) : 0;
    }
    bool machine_full = fmax(summary->machine_busy + summary->machine_steal, running) >=
                        FULL_USE * summary->affinity_cpus;
    if (!detection_holds(detection, FINDING_CPU_SATURATED, 0, machine_full ? queued : delayed, min))
        return;
    struct candidate *candidate =
        detection_add(detection, FINDING_CPU_SATURATED, FORM_SATURATION, 0, queued);
    candidate->explains_runnable = true;
    struct finding *finding = &candidate->finding;
    double others = fmax(summary->machine_busy - running, 0);
    finding->figures.saturation.others = others;
    finding->figures.saturation.cause = find_cause(summary, others);
    if (finding->figures.saturation.cause == SATURATED_BY_OWN_WORK) {
        finding->suspect_lock = suspect_lock(summary);
        finding->site = code_sites_leader(&summary->hotspots, running);
    }
    VEC_EACH (row, summary->threads)
        if (is_delayed(row))
            VEC_PUSH(finding->tids, row->tid);
}
