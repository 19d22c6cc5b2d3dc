/* Everything that is known about the target. A function of the samples: no I/O and no clock. */
#pragma once

#include "threadtop/analysis/classify.h"
#include "threadtop/evidence/sample.h"
#include "threadtop/history/time_series.h"

struct model;

/* With `keep`, the distant past is not thinned out: for moving about in a recording. */
struct model *model_new(bool keep);
void model_free(struct model *model);
void model_feed(struct model *model, const struct sample *sample);

/* Says that the samples stopped without the end that a whole recording has, and why. */
void model_mark_cut_short(struct model *model, const char *why);

/* What to add to a time before showing it. */
nanos model_origin(const struct model *model);
pid_t model_first_pid(const struct model *model);
/* The time of the latest sample. */
nanos model_now(const struct model *model);
/* About `length` of time up to `end`, as far as the watch reaches back. */
struct range model_window(nanos end, nanos length);

/* The past is kept in ever wider cells. This is the least range of whole ones around `range`. */
struct range model_widen(const struct model *model, struct range range);

double model_parallelism(struct model *model, struct range range);

/* Seconds in each state, with idle waits counted apart. */
struct activity {
    double busy[STATES], idle[STATES];
};
/* Adds the time of the thread whose row has this key; nothing if it has been forgotten. */
void model_activity(struct model *model, uint64_t thread, struct range range, struct activity *sum);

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
void model_observe(struct model *model,
                   void (*observer)(void *context, const struct stretch *stretch), void *context);
/* Reports those that have not ended, and no more after that. */
void model_end_observing(struct model *model);
