/* Goroutines that queue in Go's scheduler, which the kernel does not see. */
#include "../detection.h"

static bool is_explained_by_gc(const struct detection *detection, const struct process_row *process)
{
    VEC_EACH (candidate, detection->candidates)
        if (candidate->finding.kind == FINDING_GC && candidate->finding.process == process)
            return true;
    return false;
}

static void check_process(struct detection *detection, const struct process_row *process)
{
    const struct summary *summary = detection->summary;
    double runnable = 0, running = 0, queued = 0;
    VEC_EACH (row, summary->goroutines)
        if (row->process == process && row->state == STATE_RUNNABLE && !row->goroutines->system)
            runnable += row->mean_threads;
    VEC_EACH (row, summary->threads) {
        running += row->process == process ? thread_row_mean(row, STATE_RUNNING) : 0;
        queued += row->process == process ? thread_row_mean(row, STATE_RUNNABLE) : 0;
    }
    bool full = running >= FULL_USE * summary->cpus;
    /* If its threads cannot get the CPUs, the finding about them says why. */
    if (running < FREE_CPU || (!full && queued >= detection_min_queued(detection)) ||
        is_explained_by_gc(detection, process))
        return;
    struct candidate *candidate =
        detection_add(detection, FINDING_CPU_SATURATED, FORM_RUNNABLE_GOROUTINES,
                      (uint64_t)process->pid, runnable);
    candidate->finding.process = process;
    candidate->finding.goroutines = true;
    candidate->finding.site = code_sites_leader(&summary->hotspots, summary->states[STATE_RUNNING]);
    candidate->finding.figures.runnable_goroutines.running = running;
    if (!full)
        return;
    VEC_EACH (row, summary->threads)
        if (row->process == process)
            detection_explain_queue(detection, row);
}

void detect_runnable_goroutines(struct detection *detection)
{
    VEC_EACH (process, detection->summary->processes)
        if (detection_holds(detection, FINDING_CPU_SATURATED, (uint64_t)process->pid,
                            process->queueing_share, MOSTLY_QUEUEING))
            check_process(detection, process);
}
