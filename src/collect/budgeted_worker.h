/* A worker with a CPU budget, as the sampling thread sees it. */
#pragma once

#include "threadtop/collect/worker.h"

struct lane {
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

void lane_open(struct lane *lane, const struct trade *trade, double budget);
void lane_close(struct lane *lane);

/* Begins a turn. If `batch` is then set, it holds the finished jobs until lane_clear(). */
void lane_collect(struct lane *lane, nanos now);
void lane_clear(struct lane *lane);
/* False if there is no room. */
bool lane_add(struct lane *lane, const struct job *job);
/* Ends the turn, and starts the worker if it has anything to do. */
void lane_send(struct lane *lane);
/* Whether the worker has been at one batch for seconds. */
bool lane_is_stalled(const struct lane *lane);
