/* One thread does nearly all the work, though more CPUs could be used. */
#include "../detection.h"

void detect_one_thread(struct detection *detection)
{
    const struct summary *summary = detection->summary;
    const struct thread_row *top = NULL;
    VEC_EACH (row, summary->threads)
        top = !top || row->cpu_seconds > top->cpu_seconds ? row : top;
    if (!top || summary->cpus < 1 + FREE_CPU)
        return;
    double running = thread_row_mean(top, STATE_RUNNING);
    double busy = running + thread_row_mean(top, STATE_RUNNABLE);
    double others = summary->states[STATE_RUNNING] - running;
    double max_others = running * (1 - SERIAL_SHARE) / SERIAL_SHARE;
    if (!detection_holds(detection, FINDING_SERIAL, top->key, busy, SERIAL_BUSY) ||
        !detection_holds(detection, FINDING_SERIAL, top->key, max_others, others))
        return;
    struct candidate *candidate =
        detection_add(detection, FINDING_SERIAL, FORM_ONE_THREAD, top->key, running);
    candidate->finding.thread = top;
    candidate->finding.site = code_sites_thread_leader(summary, top);
    VEC_PUSH(candidate->finding.tids, top->tid);
}
