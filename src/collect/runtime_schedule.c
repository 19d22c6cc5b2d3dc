#include "runtime_schedule.h"

#define MIN_INTERVAL (300 * MILLISECOND)
#define MAX_INTERVAL (3 * SECOND)
#define HURRY (5 * SECOND)

/* The interval, over the CPU time of a reading; and the same in the first seconds, while the reader
 * has more to find. */
enum { COST_MULTIPLE = 150, UNFINISHED_COST_MULTIPLE = 50 };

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
        schedule->hurry_until = job->asked + HURRY;
    } else if (job->kind == JOB_RUNTIME) {
        /* It takes two readings to tell which goroutines are parked. */
        schedule->settled = schedule->interval && job->reading && !job->reading->unfinished;
        /* The first reading fills the reader's caches, so its cost says nothing of the next. */
        bool unfinished =
            job->reading && job->reading->unfinished && job->asked < schedule->hurry_until;
        int multiple = unfinished ? UNFINISHED_COST_MULTIPLE : COST_MULTIPLE;
        nanos interval = schedule->interval ? job->reading_cpu * multiple : 0;
        interval = interval < MAX_INTERVAL ? interval : MAX_INTERVAL;
        schedule->interval = interval > MIN_INTERVAL ? interval : MIN_INTERVAL;
    }
}

void runtime_schedule_request(struct runtime_schedule *schedule, struct budgeted_worker *code,
                              nanos cpu)
{
    nanos age = code->now - schedule->asked;
    if (schedule->job.kind != JOB_RUNTIME || schedule->queued || age < schedule->interval ||
        (schedule->settled && cpu == schedule->cpu) || !budgeted_worker_add(code, &schedule->job))
        return;
    schedule->queued = true;
    schedule->asked = code->now;
    schedule->cpu = cpu;
}
