#include "pick.h"

#include "display.h"
#include "threadtop/analysis/classify.h"
#include "threadtop/os/procfs.h"

#include <math.h>

/* CPU use is the difference between two listings, so the second one is taken early. */
#define FIRST_INTERVAL (300 * MILLISECOND)
#define INTERVAL (2 * SECOND)

/* The census goes in steps of a few milliseconds, with keys taken between them. It may use
 * --max-overhead on average, and at once enough for two rounds of about 10,000 threads. */
enum { THREADS_PER_STEP = 400 };
#define CENSUS_BURST 0.3 /* seconds */

static void open_picker(struct picker *picker, const struct options *options)
{
    picker->history = history_new(false, classifier_new(NULL));
    picker->ui = ui_new(picker->history, &(struct ui_options){.listing = options->listing,
                                                              .interval = options->interval,
                                                              .picker_rows = &picker->rows});
    picker->census = thread_census_new(&kernel_procfs);
    picker->census_budget = (struct token_bucket){.rate = options->budget,
                                                  .capacity = CENSUS_BURST,
                                                  .max_debt = INFINITY,
                                                  .tokens = CENSUS_BURST,
                                                  .updated_at = clock_now()};
}

static void fill_rows(struct picker *picker)
{
    picker->rows.len = 0;
    VEC_EACH (process, picker->candidates) {
        struct thread_counts counts = thread_census_counts(picker->census, process->pid);
        VEC_PUSH(picker->rows, (struct picker_row){.pid = (uint64_t)process->pid,
                                                   .threads = process->threads,
                                                   .cpus = process->cpus,
                                                   .runnable = counts.runnable,
                                                   .uninterruptible = counts.uninterruptible,
                                                   .user = process->user,
                                                   .name = process->name});
    }
}

/* When the census may take its next step; NEVER between rounds. */
static nanos census_due(const struct picker *picker)
{
    if (!thread_census_in_round(picker->census))
        return NEVER;
    nanos now = clock_now();
    double debt = -token_bucket_level(&picker->census_budget, now);
    return debt > 0 ? now + nanos_of(fmin(debt / picker->census_budget.rate, seconds_of(INTERVAL)))
                    : 0;
}

/* Takes a step if one is due. Returns whether that has ended a round. */
static bool advance_census(struct picker *picker)
{
    if (census_due(picker) > clock_now())
        return false;
    nanos before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    thread_census_step(picker->census, clock_now(), THREADS_PER_STEP);
    nanos cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - before;
    token_bucket_spend(&picker->census_budget, clock_now(), seconds_of(cost));
    return !thread_census_in_round(picker->census);
}

static nanos earlier(nanos a, nanos b)
{
    return a < b ? a : b;
}

bool pick_process(struct picker *picker, const struct options *options, struct events *events,
                  const char *error_text, pid_t *pid, struct error *error)
{
    *pid = 0;
    if (!events_open_terminal(events, !options->no_color, false, error))
        return false;
    if (!picker->ui)
        open_picker(picker, options);
    const struct display display = {.terminal = events->terminal, .ui = picker->ui};
    ui_show_message(picker->ui, error_text);
    bool stale = true;
    for (nanos due = 0;;) {
        if (clock_now() >= due) {
            due = clock_now() + (picker->processes.info ? INTERVAL : FIRST_INTERVAL);
            if (!process_list_read(&picker->processes, options->name, &picker->candidates, error))
                return false;
            thread_census_begin_round(picker->census, &picker->candidates);
            stale = true;
        }
        stale |= advance_census(picker);
        if (stale) {
            fill_rows(picker);
            stale = !display_draw(&display);
        }
        nanos wake = earlier(stale ? clock_now() + DISPLAY_RETRY : due, census_due(picker));
        unsigned happened = events_wait(events, wake, -1);
        enum outcome outcome = happened & HAPPENED_STOP   ? OUTCOME_QUIT
                               : happened & HAPPENED_KEYS ? display_take_keys(&display)
                                                          : OUTCOME_STAY;
        stale |= happened & (HAPPENED_KEYS | HAPPENED_REDRAW);
        *pid = ui_take_choice(picker->ui);
        if (*pid || outcome == OUTCOME_QUIT)
            return true;
    }
}

void pick_close(struct picker *picker)
{
    ui_free(picker->ui);
    history_free(picker->history);
    thread_census_free(picker->census);
    process_list_close(&picker->processes);
    VEC_FREE(picker->candidates);
    VEC_FREE(picker->rows);
}
