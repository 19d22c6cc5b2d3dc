#include "pick.h"

#include "threadtop/analysis/classify.h"

#include "watch.h"

/* CPU use takes two listings, so the second comes soon. */
#define FIRST_INTERVAL (300 * MILLISECOND)
#define INTERVAL (2 * SECOND)

bool pick_process(struct picker *picker, const struct options *options, struct events *events,
                  const char *complaint, pid_t *pid, struct error *error)
{
    *pid = 0;
    if (!events_open_terminal(events, !options->no_color, false, error))
        return false;
    if (!picker->ui) {
        picker->history = history_new(false, classifier_new(NULL));
        picker->ui =
            ui_new(picker->history, &(struct ui_options){options->listing, options->interval,
                                                         .candidates = &picker->candidates});
    }
    ui_complain(picker->ui, complaint);
    for (nanos due = 0;;) {
        if (clock_now() >= due) {
            due = clock_now() + (picker->lookup.info ? INTERVAL : FIRST_INTERVAL);
            if (!process_list_read(&picker->lookup, options->name, &picker->candidates, error))
                return false;
        }
        bool drawn = screen_draw(events->terminal, picker->ui);
        unsigned happened = events_wait(events, drawn ? due : clock_now() + SCREEN_RETRY, -1);
        enum outcome outcome = happened & HAPPENED_STOP ? OUTCOME_QUIT
                               : happened & HAPPENED_KEYS
                                   ? screen_take_keys(events->terminal, picker->ui)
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
    process_list_close(&picker->lookup);
    VEC_FREE(picker->candidates);
}
