/* Threads that wait for a CPU because they may use only some of the machine's. */
#include "../detection.h"

/* The threads that are confined to one set of CPUs. */
struct cpu_set_load {
    struct affinity affinity;
    double running, queued;
};

static bool is_confined(const struct summary *summary, const struct thread_row *row)
{
    return row->affinity.cpus && row->affinity.cpus < summary->machine_cpus && row->idle_share < 1;
}

/* Returns the set with the longest queue, and sums the queues of all the sets in `all_queued`. */
static struct cpu_set_load tightest_set(const struct detection *detection, double *all_queued)
{
    struct map sets = {0};
    struct cpu_set_load tightest = {0};
    VEC_EACH (row, detection->summary->threads) {
        if (!is_confined(detection->summary, row))
            continue;
        struct cpu_set_load *set = map_get(&sets, row->affinity.id);
        if (!set) {
            set = NEW(struct cpu_set_load);
            set->affinity = row->affinity;
            map_put(&sets, row->affinity.id, set);
        }
        set->running += thread_row_mean(row, STATE_RUNNING);
        set->queued += detection_queued(detection, row);
        *all_queued += detection_queued(detection, row);
        tightest = set->queued >= tightest.queued ? *set : tightest;
    }
    map_free_all(&sets);
    return tightest;
}

void detect_cpu_affinity(struct detection *detection)
{
    const struct summary *summary = detection->summary;
    double queued = 0;
    struct cpu_set_load set = tightest_set(detection, &queued);
    double demand = set.running + set.queued;
    bool overloaded = demand >= set.affinity.cpus + MIN_QUEUED &&
                      summary->states[STATE_RUNNING] < FULL_USE * summary->machine_cpus;
    bool room_elsewhere =
        summary->machine_cpus - summary->machine_busy - summary->machine_steal >= FREE_CPU &&
        demand >= FULL_USE * set.affinity.cpus;
    if (!(overloaded || room_elsewhere) ||
        !detection_holds(detection, FINDING_CPU_AFFINITY, 0, queued,
                         detection_min_queued(detection)))
        return;
    struct candidate *candidate =
        detection_add(detection, FINDING_CPU_AFFINITY, FORM_AFFINITY, 0, queued);
    candidate->explains_runnable = true;
    candidate->finding.figures.affinity.cpus = set.affinity.cpus;
    candidate->finding.figures.affinity.running = set.running;
    candidate->finding.figures.affinity.queued = set.queued;
    VEC_EACH (row, summary->threads) {
        if (is_confined(summary, row))
            detection_explain_queue(detection, row);
        if (row->shares[STATE_RUNNABLE] >= NOTABLE_SHARE && row->affinity.id == set.affinity.id)
            VEC_PUSH(candidate->finding.tids, row->tid);
    }
}
