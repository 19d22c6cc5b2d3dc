#include "runtime_schedule.h"

#define MIN_INTERVAL (300 * MILLISECOND)
/* Nothing changes in a process that has not run, but a replay that starts in the middle of a
 * recording needs a reading soon. */
#define IDLE_INTERVAL (2 * SECOND)
#define MAX_INTERVAL (3 * SECOND)

enum { COST_MULTIPLE = 150 }; /* the interval, over the CPU time of a reading */

void runtime_schedule_take_result(struct runtime_schedule *schedule, const struct job *job)
{
    if (job->kind == JOB_RUNTIME)
        schedule->queued = false;
    if (!job->done || !job->language.reads_process)
        return;
    bool first = schedule->job.kind != JOB_RUNTIME;
    /* The thread of the latest job is the likeliest to be alive. */
    schedule->job = (struct job){.kind = JOB_RUNTIME,
                                 .pid = job->pid,
                                 .tid = job->tid,
                                 .image = job->image,
                                 .may_read = true,
                                 .thorough = schedule->thorough};
    if (first) {
        schedule->asked = -MAX_INTERVAL;
    } else if (job->kind == JOB_RUNTIME) {
        /* It takes two readings to tell which goroutines are parked. */
        schedule->settled = schedule->interval && job->reading && !job->reading->unfinished;
        /* The first reading fills the reader's caches, so its cost says nothing of the next. */
        nanos interval = schedule->interval ? job->reading_cpu * COST_MULTIPLE : 0;
        interval = interval < MAX_INTERVAL ? interval : MAX_INTERVAL;
        schedule->interval = interval > MIN_INTERVAL ? interval : MIN_INTERVAL;
    }
}

void runtime_schedule_request(struct runtime_schedule *schedule, struct budgeted_worker *code,
                              nanos cpu)
{
    nanos age = code->now - schedule->asked;
    if (schedule->job.kind != JOB_RUNTIME || schedule->queued || age < schedule->interval ||
        (schedule->settled && cpu == schedule->cpu && age < IDLE_INTERVAL) ||
        !budgeted_worker_add(code, &schedule->job))
        return;
    schedule->queued = true;
    schedule->asked = code->now;
    schedule->cpu = cpu;
}
