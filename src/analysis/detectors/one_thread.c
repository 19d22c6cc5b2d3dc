/* One thread does nearly all the work, though more CPUs could be used. */
#include "../detection.h"
#include "../spin_time.h"

void detect_one_thread(struct detection *detection)
{
    const struct summary *summary = detection->summary;
    const struct thread_row *top = NULL;
    double work = 0, all_work = 0;
    ROW_EACH (row, summary) {
        double own = spin_time_work(summary, row);
        all_work += own;
        if (row->tid && own > work) {
            top = row;
            work = own;
        }
    }
    if (!top || summary->cpus < 1 + FREE_CPU || top->process->queueing_share >= MOSTLY_QUEUEING)
        return;
    double running = thread_row_mean(top, STATE_RUNNING);
    double busy = (running + thread_row_mean(top, STATE_RUNNABLE)) * work / running;
    double others = all_work - work, max_others = work * (1 - SERIAL_SHARE) / SERIAL_SHARE;
    if (!detection_holds(detection, FINDING_SERIAL, top->key, busy, SERIAL_BUSY) ||
        !detection_holds(detection, FINDING_SERIAL, top->key, max_others, others))
        return;
    struct candidate *candidate =
        detection_add(detection, FINDING_SERIAL, FORM_ONE_THREAD, top->key, running);
    candidate->finding.thread = top;
    candidate->finding.site = code_sites_thread_leader(summary, top);
    VEC_PUSH(candidate->finding.tids, top->tid);
}
