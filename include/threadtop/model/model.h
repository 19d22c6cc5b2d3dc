/* Everything that is known about the target. A function of the samples: no I/O and no clock. */
#pragma once

#include "threadtop/model/ledger.h"
#include "threadtop/model/state.h"
#include "threadtop/sample.h"

struct model;

struct model *model_new(void);
void model_free(struct model *model);
void model_feed(struct model *model, const struct sample *sample);

/* The time of the latest sample. */
nanos model_now(const struct model *model);
/* About `length` of time up to `end`, as far as the watch reaches back. */
struct range model_window(nanos end, nanos length);

double model_parallelism(struct model *model, struct range range);

/* Seconds in each state, with idle waits counted apart. */
struct activity {
    double busy[STATES], idle[STATES];
};
/* Adds the time of the thread whose row has this key; nothing if it has been forgotten. */
void model_activity(struct model *model, uint64_t thread, struct range range, struct activity *sum);
