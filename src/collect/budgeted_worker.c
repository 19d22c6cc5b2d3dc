#include "budgeted_worker.h"

/* The first look at every thread is what the user is waiting for. */
#define GRACE (60 * MILLISECOND)
/* Budget that is not used is saved up for this long. */
#define SAVING (2 * SECOND)
#define TYPICAL_JOB (MILLISECOND / 25)
#define STALL (2 * SECOND)

enum { MAX_JOBS = 1000 };

void budgeted_worker_open(struct budgeted_worker *budgeted, const struct worker_ops *ops,
                          double budget)
{
    *budgeted =
        (struct budgeted_worker){.worker = worker_new(ops), .budget = budget, .grace = GRACE};
}

void budgeted_worker_close(struct budgeted_worker *budgeted)
{
    worker_free(budgeted->worker);
}

void budgeted_worker_collect(struct budgeted_worker *budgeted, nanos now)
{
    nanos max = (nanos)(budgeted->budget * (double)SAVING) + TYPICAL_JOB;
    budgeted->credit += (nanos)(budgeted->budget * (double)(now - budgeted->now));
    budgeted->credit = budgeted->credit < max ? budgeted->credit : max;
    budgeted->now = now;
    budgeted->room = 0;
    struct batch *batch = budgeted->batch = worker_batch(budgeted->worker);
    if (!batch)
        return;
    nanos spent = batch->cpu > batch->loading ? batch->cpu - batch->loading : 0;
    nanos graced = spent < budgeted->grace ? spent : budgeted->grace;
    budgeted->grace -= graced;
    budgeted->credit -= spent - graced;
    budgeted->counted += spent - graced;
    budgeted->used += batch->cpu;
    budgeted->finished_at = budgeted->started_at + batch->took;
    batch->cpu = batch->loading = 0;
    nanos jobs = (budgeted->credit + budgeted->grace) / TYPICAL_JOB;
    budgeted->room = jobs < 0 ? 0 : jobs < MAX_JOBS ? (size_t)jobs : MAX_JOBS;
}

void budgeted_worker_clear(struct budgeted_worker *budgeted)
{
    struct batch *batch = budgeted->batch;
    VEC_EACH (job, batch->jobs)
        free(job->name);
    batch->jobs.len = batch->cpu_samples.len = 0;
    batch->drain = false;
}

bool budgeted_worker_add(struct budgeted_worker *budgeted, const struct job *job)
{
    if (!budgeted->room)
        return false;
    budgeted->room--;
    VEC_PUSH(budgeted->batch->jobs, *job);
    return true;
}

void budgeted_worker_send(struct budgeted_worker *budgeted)
{
    if (!budgeted->batch || (!budgeted->batch->jobs.len && !budgeted->batch->drain))
        return;
    budgeted->batch->asked = budgeted->started_at = budgeted->now;
    worker_start(budgeted->worker);
}

bool budgeted_worker_is_stalled(const struct budgeted_worker *budgeted)
{
    return !budgeted->batch && budgeted->now - budgeted->started_at > STALL;
}
