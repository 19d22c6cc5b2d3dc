/* One watch from start to end: feeds a source's samples to a history, and shows the result. */
#pragma once

#include "debug_log.h"
#include "events.h"
#include "output.h"
#include "recorder.h"
#include "saver.h"
#include "source.h"
#include "threadtop/base/token_bucket.h"
#include "threadtop/ui/ui.h"

struct watch {
    struct token_bucket refresh_budget; /* seconds of CPU time; set at the first refresh */
    nanos refresh_began;                /* on this thread's CPU clock */
    const struct options *options;
    struct events *events;
    struct output *output;   /* not open for the screen, or with --quiet */
    struct output *messages; /* standard error; the same object if the output goes there too */
    struct recorder *recorder;
    struct debug_log *debug_log;
    struct saver saver; /* of reports from the screen */
    struct error *error;
    bool picked; /* from the list of processes, to which Esc returns */

    struct source *source;
    struct history *history;
    user_rule_list user_rules; /* the history's: those of the options, as keys have changed them */
    struct tracer *tracer;     /* may be NULL */
    nanos period; /* the intended time from the last sample to the next; 0 before the first */
    bool failed;
    bool exit_withheld;  /* for a dump, the history has not been told that the target has exited */
    bool recording_lost; /* the recording has failed; the watch may go on */
    bool trace_lost;     /* the same for the trace */
    struct error recording_error;
};

/* Past this backlog of output, a replay waits and -b delays its next refresh. */
enum { OUTPUT_BACKLOG = 1 << 20 };

/* Sets `recording_lost` and its error if the recorder has failed. Returns whether that is new. */
bool watch_check_recorder(struct watch *watch);

/* Feeds the history one sample, if one is ready; returns whether it did. */
bool watch_step(struct watch *watch, bool last);
/* Waits for the next sample or event. Returns the HAPPENED flags. */
unsigned watch_wait(struct watch *watch, nanos deadline);

/* Takes one step, waiting for it if need be. Returns false if a signal has ended the source. */
bool watch_advance(struct watch *watch);
/* Advances until the first sample has come, or the source has ended. */
void watch_to_first_sample(struct watch *watch);
/* Advances until the source ends, and shows progress on a terminal. Returns as watch_advance
 * does. */
bool watch_to_end(struct watch *watch);

/* Each runs until the watch is complete or the user stops it. */
enum outcome watch_on_screen(struct watch *watch);
void watch_in_text(struct watch *watch);
void watch_for_dump(struct watch *watch);

/* Whether a live watch's budget allows for a refresh now. If so, call watch_end_refresh() after it.
 */
bool watch_begin_refresh(struct watch *watch);
void watch_end_refresh(struct watch *watch);
