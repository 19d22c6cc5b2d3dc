/* Everything that is known about the target. A function of the samples: no I/O and no clock. */
#pragma once

#include "threadtop/analysis/classify.h"
#include "threadtop/evidence/sample.h"
#include "threadtop/history/time_series.h"

struct history;

/* With `keep`, the distant past is not thinned out: for moving about in a recording. */
struct history *history_new(bool keep);
void history_free(struct history *history);
void history_feed(struct history *history, const struct sample *sample);

/* Says that the samples stopped without the end that a whole recording has, and why. */
void history_mark_cut_short(struct history *history, const char *why);

/* What to add to a time before showing it. */
nanos history_origin(const struct history *history);
pid_t history_first_pid(const struct history *history);
/* The time of the latest sample. */
nanos history_now(const struct history *history);
/* About `length` of time up to `end`, as far as the watch reaches back. */
struct range history_window(nanos end, nanos length);

/* The past is kept in ever wider cells. This is the least range of whole ones around `range`. */
struct range history_widen(const struct history *history, struct range range);

double history_parallelism(struct history *history, struct range range);

/* Seconds in each state, with idle waits counted apart. */
struct activity {
    double busy[STATES], idle[STATES];
};
/* Adds the time of the thread whose row has this key; nothing if it has been forgotten. */
void history_activity(struct history *history, uint64_t thread, struct range range,
                      struct activity *sum);

/* A thread's time from one sample that saw it change to the next. */
struct stretch {
    uint64_t thread; /* the key of its row */
    pid_t pid, tid;
    const char *name, *process;
    struct range range;
    struct verdict verdict; /* only the state is set unless it was blocked */
    const char *target, *wchan;
    bool last;
};

/* Has each stretch reported as it ends, in order for each thread. */
void history_observe(struct history *history,
                     void (*observer)(void *context, const struct stretch *stretch), void *context);
/* Reports those that have not ended, and no more after that. */
void history_end_observing(struct history *history);
