#include "budgeted_worker.h"

/* The first look at every thread is what the user is waiting for. */
#define GRACE (60 * MILLISECOND)
/* Budget that is not used is saved up for this long. */
#define SAVING (2 * SECOND)
#define TYPICAL_JOB (MILLISECOND / 25)
#define STALL (2 * SECOND)

enum { MAX_JOBS = 1000 };

void lane_open(struct lane *lane, const struct trade *trade, double budget)
{
    *lane = (struct lane){.worker = worker_new(trade), .budget = budget, .grace = GRACE};
}

void lane_close(struct lane *lane)
{
    worker_free(lane->worker);
}

void lane_collect(struct lane *lane, nanos now)
{
    nanos most = (nanos)(lane->budget * (double)SAVING) + TYPICAL_JOB;
    lane->credit += (nanos)(lane->budget * (double)(now - lane->now));
    lane->credit = lane->credit < most ? lane->credit : most;
    lane->now = now;
    lane->room = 0;
    struct batch *batch = lane->batch = worker_batch(lane->worker);
    if (!batch)
        return;
    nanos spent = batch->cpu > batch->loading ? batch->cpu - batch->loading : 0;
    nanos graced = spent < lane->grace ? spent : lane->grace;
    lane->grace -= graced;
    lane->credit -= spent - graced;
    lane->counted += spent - graced;
    lane->used += batch->cpu;
    lane->finished_at = lane->started_at + batch->took;
    batch->cpu = batch->loading = 0;
    nanos jobs = (lane->credit + lane->grace) / TYPICAL_JOB;
    lane->room = jobs < 0 ? 0 : jobs < MAX_JOBS ? (size_t)jobs : MAX_JOBS;
}

void lane_clear(struct lane *lane)
{
    struct batch *batch = lane->batch;
    VEC_EACH (job, batch->jobs)
        free(job->name);
    batch->jobs.len = batch->hits.len = 0;
    batch->drain = false;
}

bool lane_add(struct lane *lane, const struct job *job)
{
    if (!lane->room)
        return false;
    lane->room--;
    VEC_PUSH(lane->batch->jobs, *job);
    return true;
}

void lane_send(struct lane *lane)
{
    if (!lane->batch || (!lane->batch->jobs.len && !lane->batch->drain))
        return;
    lane->batch->asked = lane->started_at = lane->now;
    worker_start(lane->worker);
}

bool lane_is_stalled(const struct lane *lane)
{
    return !lane->batch && lane->now - lane->started_at > STALL;
}
