/* One watch from start to end: feeds a source's samples to a model, and shows the result. */
#pragma once

#include "threadtop/app/events.h"
#include "threadtop/app/output.h"
#include "threadtop/app/source.h"

struct watch {
    const struct options *options;
    struct events *events;
    struct source *source;
    struct output *output;
    struct model *model;
    struct error *error;
    bool failed;
};

/* Feeds the model one sample, if one is ready; returns whether it did. */
bool watch_step(struct watch *watch, bool last);
/* Waits for the next sample or event. Returns the HAPPENED flags. */
unsigned watch_wait(struct watch *watch, nanos deadline);

/* Each runs until the source ends or the user has had enough. */
void watch_on_screen(struct watch *watch);
void watch_in_text(struct watch *watch);
