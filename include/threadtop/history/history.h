/* Everything that is known about the target. A function of the samples: no I/O and no clock. */
#pragma once

#include "threadtop/evidence/wait_evidence.h"
#include "threadtop/history/time_series.h"

struct history;
struct wait;

/* With `keep`, the distant past keeps its resolution: for moving about in a recording. */
struct history *history_new(bool keep, struct classifier classifier);
/* The rules must last as long as the history. They apply to all its time. */
void history_set_user_rules(struct history *history, const user_rule_list *rules);
void history_free(struct history *history);
void history_feed(struct history *history, const struct sample *sample);

/* Says that the samples stopped without the end that a whole recording has, and why. */
void history_mark_cut_short(struct history *history, const char *why);

/* What to add to a time before showing it. */
nanos history_origin(const struct history *history);
pid_t history_first_pid(const struct history *history);
/* The time of the latest sample. */
nanos history_now(const struct history *history);
/* Whether the command, or every process, has exited. */
bool history_target_ended(const struct history *history);
/* About `length` of time up to `end`, as far as the watch reaches back. */
struct range history_window(nanos end, nanos length);

/* Older time is kept in wider cells. This is the smallest range of whole cells around `range`. */
struct range history_widen(const struct history *history, struct range range);

double history_parallelism(const struct history *history, struct range range);

/* A thread's time from one sample that saw it change to the next. */
struct stretch {
    uint64_t thread; /* its serial */
    pid_t pid, tid;
    const char *name, *process;
    struct range range;
    enum state state;               /* as the first sample saw it */
    const struct wait *wait;        /* NULL unless it was blocked; valid during the call only */
    bool ran;                       /* if not, `state` lasted throughout */
    nanos run, queued;              /* what its counters gained */
    const struct wait *likely_wait; /* if it ran, where any blocked time was spent; may be NULL */
    bool last;
};

/* Has each stretch reported as it ends, in order for each thread. */
void history_observe(struct history *history,
                     void (*observer)(void *context, const struct stretch *stretch), void *context);
/* Reports the stretches that have not ended, and removes the observer. */
void history_end_observing(struct history *history);
