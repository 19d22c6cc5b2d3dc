/* The interactive view of a history: it takes keys and returns pages. It does no I/O, so whatever
 * it shows that is not in the history is handed to it by the caller. */
#pragma once

#include "threadtop/report/report.h"
#include "threadtop/ui/terminal.h"

struct ui;

/* A row of the process picker. */
struct picker_row {
    uint64_t pid; /* first and 64 bits wide, because it is the row's key in the table */
    int threads;
    /* Each is NAN if it has not been measured yet. */
    double cpus, runnable;  /* mean threads */
    double uninterruptible; /* threads in state D */
    const char *user, *name;
};
typedef VEC(struct picker_row) picker_row_list;

struct ui_options {
    struct listing listing;
    nanos interval;
    const char *program;        /* how to call threadtop under sudo; NULL for a replay */
    user_rule_list *user_rules; /* the history's, which a key adds to; may be NULL */
    bool whole_recording;       /* the history holds a complete recording, and will not grow */
    /* If set, the UI is the process picker. The caller may change the rows between frames. */
    const picker_row_list *picker_rows;
};

/* What the caller should do after a key. */
enum outcome { OUTCOME_STAY, OUTCOME_REDRAW, OUTCOME_BACK, OUTCOME_QUIT };

/* What the user has asked the caller to do. */
enum ui_request { REQUEST_SAVE_REPORT = 1 << 0, REQUEST_TOGGLE_CHILDREN = 1 << 1 };

struct ui *ui_new(const struct history *history, const struct ui_options *options);
void ui_free(struct ui *ui);

/* Recomputes the summary if a refresh is due, or if `now` is set. Returns whether it did, which it
 * never does while paused. */
bool ui_refresh(struct ui *ui, bool now);
enum outcome ui_input(struct ui *ui, struct input input);
/* The page belongs to the UI, and is valid until the next call. */
const struct page *ui_compose(struct ui *ui, int width, int height);
/* Whether the last page is up to date. It must be before ui_input, since keys act on its rows. */
bool ui_is_composed(const struct ui *ui);

/* Whether the next page has a place for a thread's kernel stack; if so, sets the thread's ids. */
bool ui_wants_kernel_stack(struct ui *ui, pid_t *pid, pid_t *tid);
/* Copies that stack, for the next page only; without this call the page leaves it out. `text` has a
 * line for each frame. It is empty for a running thread, and NULL if the stack cannot be read. */
void ui_set_kernel_stack(struct ui *ui, const char *text);

/* Tells the UI that no more samples will come, though the target may still be running. */
void ui_mark_ended(struct ui *ui);
/* Sets how long a stalled source has been silent, or 0. Returns whether the value changed. */
bool ui_mark_stalled(struct ui *ui, int seconds);
/* Shows `text` in place of the key bar until the next key. The text is not copied. */
void ui_show_message(struct ui *ui, const char *text);
/* The ui_request flags of the keys since the last call. */
unsigned ui_take_requests(struct ui *ui);
/* The summary on the screen, valid until the next key or refresh. */
const struct summary *ui_summary(const struct ui *ui);
/* The columns, filter and sort orders on the screen, valid until the next key. */
struct listing ui_listing(const struct ui *ui);
/* The process that the user has chosen in the picker since the last call, or 0. */
pid_t ui_take_choice(struct ui *ui);
