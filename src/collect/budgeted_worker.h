/* A worker with a CPU budget, as the sampling thread sees it. For each sample, call
 * budgeted_worker_collect(), take the results, clear them, add jobs, and send them. */
#pragma once

#include "threadtop/base/token_bucket.h"
#include "worker.h"

struct budgeted_worker {
    struct worker *worker;
    struct token_bucket budget; /* seconds of CPU time */
    nanos startup_allowance;    /* CPU time that may still be used outside the budget */
    nanos counted;              /* CPU time so far that was charged to the budget */
    nanos used;                 /* all CPU time so far */
    nanos now;
    nanos started_at, finished_at; /* of the last batch */
    nanos resumed_at;              /* its start, or the last bypass of a stall in it */

    struct batch *batch; /* NULL while it is running */
    size_t room;         /* jobs that may still be added */
};

/* `budget` is a share of one CPU. */
void budgeted_worker_open(struct budgeted_worker *budgeted, const struct worker_ops *ops,
                          double budget);
void budgeted_worker_close(struct budgeted_worker *budgeted);

/* If `batch` is set afterwards, it holds the finished jobs until budgeted_worker_clear(). */
void budgeted_worker_collect(struct budgeted_worker *budgeted, nanos now);
/* If the running batch is blocked on one process, lets it continue without that process. */
void budgeted_worker_bypass_stall(struct budgeted_worker *budgeted);
void budgeted_worker_clear(struct budgeted_worker *budgeted);
/* False if there is no room, or the job's process is stalled. */
bool budgeted_worker_add(struct budgeted_worker *budgeted, const struct job *job);
/* Starts the batch, if there is anything to do. */
void budgeted_worker_send(struct budgeted_worker *budgeted);

/* Whether a job of the process has been bypassed, and has not returned. */
bool budgeted_worker_is_stalled(const struct budgeted_worker *budgeted, pid_t pid);
/* Whether the process's look-ups have been held up for seconds: by its own stall, or by a batch
 * that could not be bypassed. */
bool budgeted_worker_is_overdue(const struct budgeted_worker *budgeted, pid_t pid);
