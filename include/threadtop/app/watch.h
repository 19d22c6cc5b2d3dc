/* One watch from start to end: feeds a source's samples to a model, and shows the result. */
#pragma once

#include "threadtop/app/events.h"
#include "threadtop/app/output.h"
#include "threadtop/app/recorder.h"
#include "threadtop/app/source.h"
#include "threadtop/ui/ui.h"

struct watch {
    const struct options *options;
    struct events *events;
    struct output *output;
    struct recorder *recorder;
    struct error *error;
    bool picked; /* from the list of processes, to which Esc returns */

    struct source *source;
    struct model *model;
    struct tracer *tracer; /* may be NULL */
    bool failed;
};

/* Feeds the model one sample, if one is ready; returns whether it did. */
bool watch_step(struct watch *watch, bool last);
/* Waits for the next sample or event. Returns the HAPPENED flags. */
unsigned watch_wait(struct watch *watch, nanos deadline);

/* Takes one step, waiting for it if need be. Returns false if a signal has ended the source. */
bool watch_advance(struct watch *watch);
/* The same until the source ends, with progress on a terminal. */
bool watch_to_end(struct watch *watch);

/* Each runs until the source ends or the user has had enough. */
enum outcome watch_on_screen(struct watch *watch);
void watch_in_text(struct watch *watch);

/* False if the terminal has not taken all of it: call it again after SCREEN_RETRY. */
#define SCREEN_RETRY (50 * MILLISECOND)
bool screen_draw(struct terminal *terminal, struct ui *ui);
enum outcome screen_take_keys(struct terminal *terminal, struct ui *ui);
