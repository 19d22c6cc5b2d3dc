#include "pick.h"

#include "display.h"
#include "threadtop/analysis/classify.h"

/* CPU use is the difference between two listings, so the second one is taken early. */
#define FIRST_INTERVAL (300 * MILLISECOND)
#define INTERVAL (2 * SECOND)

static bool list_processes(struct picker *picker, const char *name, struct error *error)
{
    picker->rows.len = 0;
    if (!process_list_read(&picker->processes, name, &picker->candidates, error))
        return false;
    VEC_EACH (process, picker->candidates)
        VEC_PUSH(picker->rows, (struct picker_row){.pid = (uint64_t)process->pid,
                                                   .threads = process->threads,
                                                   .cpus = process->cpus,
                                                   .user = process->user,
                                                   .name = process->name});
    return true;
}

bool pick_process(struct picker *picker, const struct options *options, struct events *events,
                  const char *error_text, pid_t *pid, struct error *error)
{
    *pid = 0;
    if (!events_open_terminal(events, !options->no_color, false, error))
        return false;
    if (!picker->ui) {
        picker->history = history_new(false, classifier_new(NULL));
        picker->ui = ui_new(picker->history, &(struct ui_options){.listing = options->listing,
                                                                  .interval = options->interval,
                                                                  .picker_rows = &picker->rows});
    }
    const struct display display = {.terminal = events->terminal, .ui = picker->ui};
    ui_show_error(picker->ui, error_text);
    for (nanos due = 0;;) {
        if (clock_now() >= due) {
            due = clock_now() + (picker->processes.info ? INTERVAL : FIRST_INTERVAL);
            if (!list_processes(picker, options->name, error))
                return false;
        }
        bool drawn = display_draw(&display);
        unsigned happened = events_wait(events, drawn ? due : clock_now() + DISPLAY_RETRY, -1);
        enum outcome outcome = happened & HAPPENED_STOP   ? OUTCOME_QUIT
                               : happened & HAPPENED_KEYS ? display_take_keys(&display)
                                                          : OUTCOME_STAY;
        *pid = ui_take_choice(picker->ui);
        if (*pid || outcome == OUTCOME_QUIT)
            return true;
    }
}

void pick_close(struct picker *picker)
{
    ui_free(picker->ui);
    history_free(picker->history);
    process_list_close(&picker->processes);
    VEC_FREE(picker->candidates);
    VEC_FREE(picker->rows);
}
