#include "budgeted_worker.h"

#include <math.h>

/* The user is waiting for the first look-up of every thread, so this much CPU time is free. */
#define STARTUP_ALLOWANCE (60 * MILLISECOND)
/* Unused budget accumulates for this long. */
#define BURST_TIME (2 * SECOND)
#define TYPICAL_JOB_CPU (MILLISECOND / 25)
#define OVERDUE_AFTER (2 * SECOND)

enum { MAX_JOBS = 1000 };

void budgeted_worker_open(struct budgeted_worker *budgeted, const struct worker_ops *ops,
                          double budget)
{
    double capacity = budget * seconds_of(BURST_TIME) + seconds_of(TYPICAL_JOB_CPU);
    *budgeted = (struct budgeted_worker){
        .worker = worker_new(ops),
        .budget = {.rate = budget, .capacity = capacity, .max_debt = INFINITY},
        .startup_allowance = STARTUP_ALLOWANCE};
}

void budgeted_worker_close(struct budgeted_worker *budgeted)
{
    worker_free(budgeted->worker);
}

static void charge_batch(struct budgeted_worker *budgeted, struct batch *batch)
{
    nanos spent = batch->cpu > batch->loading ? batch->cpu - batch->loading : 0;
    nanos exempt = spent < budgeted->startup_allowance ? spent : budgeted->startup_allowance;
    budgeted->startup_allowance -= exempt;
    token_bucket_spend(&budgeted->budget, budgeted->now, seconds_of(spent - exempt));
    budgeted->counted += spent - exempt;
    budgeted->used += batch->cpu;
    batch->cpu = 0;
    batch->loading = 0;
}

static size_t affordable_jobs(const struct budgeted_worker *budgeted)
{
    double seconds = token_bucket_level(&budgeted->budget, budgeted->now) +
                     seconds_of(budgeted->startup_allowance);
    return (size_t)fmin(fmax(seconds / seconds_of(TYPICAL_JOB_CPU), 0), MAX_JOBS);
}

void budgeted_worker_collect(struct budgeted_worker *budgeted, nanos now)
{
    budgeted->now = now;
    budgeted->room = 0;
    budgeted->batch = worker_batch(budgeted->worker);
    if (!budgeted->batch)
        return;
    charge_batch(budgeted, budgeted->batch);
    budgeted->finished_at = budgeted->started_at + budgeted->batch->took;
    budgeted->room = affordable_jobs(budgeted);
}

void budgeted_worker_bypass_stall(struct budgeted_worker *budgeted)
{
    if (!budgeted->batch && worker_bypass_stall(budgeted->worker, budgeted->now))
        budgeted->resumed_at = budgeted->now;
}

void budgeted_worker_clear(struct budgeted_worker *budgeted)
{
    struct batch *batch = budgeted->batch;
    VEC_EACH (job, batch->jobs)
        job_free_results(job);
    batch->jobs.len = 0;
    batch->cpu_samples.len = 0;
    batch->drain = false;
}

bool budgeted_worker_add(struct budgeted_worker *budgeted, const struct job *job)
{
    if (!budgeted->room || budgeted_worker_is_stalled(budgeted, job->pid))
        return false;
    budgeted->room--;
    VEC_PUSH(budgeted->batch->jobs, *job);
    return true;
}

void budgeted_worker_send(struct budgeted_worker *budgeted)
{
    if (!budgeted->batch || (!budgeted->batch->jobs.len && !budgeted->batch->drain))
        return;
    VEC_EACH (job, budgeted->batch->jobs)
        job->asked = budgeted->now;
    budgeted->started_at = budgeted->now;
    budgeted->resumed_at = budgeted->now;
    worker_start(budgeted->worker);
}

bool budgeted_worker_is_stalled(const struct budgeted_worker *budgeted, pid_t pid)
{
    return worker_stalled_since(budgeted->worker, pid) != NEVER;
}

bool budgeted_worker_is_overdue(const struct budgeted_worker *budgeted, pid_t pid)
{
    nanos deadline = budgeted->now - OVERDUE_AFTER;
    return worker_stalled_since(budgeted->worker, pid) < deadline ||
           (!budgeted->batch && budgeted->resumed_at < deadline);
}
