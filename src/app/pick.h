/* Lets the user choose a process. */
#pragma once

#include "events.h"
#include "options.h"
#include "threadtop/base/token_bucket.h"
#include "threadtop/collect/thread_census.h"
#include "threadtop/ui/ui.h"

/* Keeps the selection, filter and sort order from one choice to the next. All zeros at first. */
struct picker {
    struct ui *ui;
    struct history *history;
    struct process_list processes;
    process_list candidates;
    struct thread_census *census;
    struct token_bucket census_budget; /* in seconds of CPU time */
    picker_row_list rows;              /* their strings are in `candidates` */
};

/* Sets `pid`, to 0 if the user quits. `error_text`, if not NULL, is shown until the first key. */
bool pick_process(struct picker *picker, const struct options *options, struct events *events,
                  const char *error_text, pid_t *pid, struct error *error);
void pick_close(struct picker *picker);
