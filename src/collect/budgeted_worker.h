/* A worker with a CPU budget, as the sampling thread sees it. */
#pragma once

#include "threadtop/collect/worker.h"

struct budgeted_worker {
    struct worker *worker;
    double budget; /* a share of one CPU */
    nanos credit;
    nanos grace;   /* left of the first look, which is free */
    nanos counted; /* CPU time so far that was not */
    nanos used;    /* all of it */
    nanos now;
    nanos started_at, finished_at; /* the last batch */

    struct batch *batch; /* NULL while the worker has it */
    size_t room;         /* jobs that may still be added */
};

void budgeted_worker_open(struct budgeted_worker *budgeted, const struct worker_ops *ops,
                          double budget);
void budgeted_worker_close(struct budgeted_worker *budgeted);

/* Begins a turn. If `batch` is then set, it holds the finished jobs until budgeted_worker_clear().
 */
void budgeted_worker_collect(struct budgeted_worker *budgeted, nanos now);
void budgeted_worker_clear(struct budgeted_worker *budgeted);
/* False if there is no room. */
bool budgeted_worker_add(struct budgeted_worker *budgeted, const struct job *job);
/* Ends the turn, and starts the worker if it has anything to do. */
void budgeted_worker_send(struct budgeted_worker *budgeted);
/* Whether the worker has been at one batch for seconds. */
bool budgeted_worker_is_stalled(const struct budgeted_worker *budgeted);
