/* Threads that wait for a CPU because their cgroup's quota runs out. */
#include "../detection.h"

/* A quota limits a process if it runs out in this share of the periods. */
#define THROTTLED_PERIODS 0.1

/* Threads without a row of their own are taken to be under the first process's quota. */
static double quota_of(const struct summary *summary, const struct thread_row *row)
{
    return row->tid ? row->process->quota_cpus : summary->processes.at->quota_cpus;
}

/* Processes with equal quotas are counted together: a short-lived one has no periods of its own. */
static double throttled_share(const struct summary *summary, double quota)
{
    double periods = 0, throttled = 0;
    VEC_EACH (process, summary->processes) {
        if (process->quota_cpus != quota)
            continue;
        periods += process->periods;
        throttled += process->throttled_periods;
    }
    return periods > 0 ? throttled / periods : 0;
}

static void check_quota(struct detection *detection, double quota, uint64_t instance)
{
    const struct summary *summary = detection->summary;
    double throttled = throttled_share(summary, quota), queued = 0, running = 0;
    if (!detection_holds(detection, FINDING_CPU_QUOTA, instance, throttled, THROTTLED_PERIODS))
        return;
    ROW_EACH (row, summary) {
        if (quota_of(summary, row) != quota)
            continue;
        queued += detection_queued(detection, row);
        running += thread_row_mean(row, STATE_RUNNING);
    }
    if (!detection_holds(detection, FINDING_CPU_QUOTA, instance, queued, MIN_HELD_UP))
        return;
    struct candidate *candidate =
        detection_add(detection, FINDING_CPU_QUOTA, FORM_QUOTA, instance, queued);
    candidate->explains_runnable = true;
    candidate->finding.figures.quota.cpus = quota;
    candidate->finding.figures.quota.throttled = throttled;
    candidate->finding.figures.quota.running = running;
    ROW_EACH (row, summary) {
        if (quota_of(summary, row) != quota)
            continue;
        detection_explain_queue(detection, row);
        if (row->tid && row->shares[STATE_RUNNABLE] >= NOTABLE_SHARE)
            VEC_PUSH(candidate->finding.tids, row->tid);
    }
}

void detect_cpu_quota(struct detection *detection)
{
    struct map checked = {0};
    VEC_EACH (process, detection->summary->processes) {
        uint64_t instance = (uint64_t)nanos_of(process->quota_cpus);
        if (process->quota_cpus <= 0 || map_get(&checked, instance))
            continue;
        map_put(&checked, instance, process);
        check_quota(detection, process->quota_cpus, instance);
    }
    map_free(&checked);
}
