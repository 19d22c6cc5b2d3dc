/* The interactive view of a model: keys in, pages out. It knows nothing of terminals. */
#pragma once

#include "threadtop/os/process_list.h"
#include "threadtop/report/report.h"
#include "threadtop/ui/terminal.h"

struct ui;

struct ui_options {
    struct listing listing;
    nanos interval;
    bool whole; /* the model holds a whole recording */
    /* NULL unless the target is on this machine now. */
    bool (*kernel_stack)(pid_t pid, pid_t tid, char *text, size_t size);
    /* If set, it shows these to choose from, in place of the model. */
    const candidate_list *candidates;
};

enum outcome { OUTCOME_STAY, OUTCOME_REDRAW, OUTCOME_BACK, OUTCOME_QUIT };

struct ui *ui_new(const struct history *history, const struct ui_options *options);
void ui_free(struct ui *ui);

/* Takes up the model's latest figures if a refresh is due, or `now`; returns whether it did. */
bool ui_refresh(struct ui *ui, bool now);
enum outcome ui_input(struct ui *ui, struct input input);
/* The page belongs to the ui, until the next call. */
const struct page *ui_compose(struct ui *ui, int width, int height);
/* Whether the last page is up to date, as it must be before a key. */
bool ui_is_composed(const struct ui *ui);

/* Says that no more samples will come, though the target may live on. */
void ui_mark_ended(struct ui *ui);
/* Says for how many seconds a stalled source has been silent, or 0. Returns whether that changed.
 */
bool ui_mark_stalled(struct ui *ui, int seconds);
/* Shows `text`, which must last, until the next key. */
void ui_complain(struct ui *ui, const char *text);
/* The process that has been chosen since the last call, or 0. */
pid_t ui_take_choice(struct ui *ui);
