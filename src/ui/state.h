/* The state that all views share. */
#pragma once

#include "body.h"
#include "flame_state.h"
#include "prompt.h"
#include "state_series.h"
#include "threadtop/ui/ui.h"

struct ui;

/* An open view, with its selection, sort order and scroll position. */
struct screen {
    enum view_id id;
    const struct view *view;
    uint64_t subject; /* in a detail view, the key of the row that it shows */
    struct position position;
    struct order order;
    int shift; /* table columns scrolled off to the left */
    struct layout_memory layout_memory;
};

struct view {
    const char *title;
    const struct table *table; /* that the sorting keys act on; may be NULL */
    /* Fills the ui's body, of which `body_height` lines show. The canvas draws on its text. */
    void (*build)(struct ui *ui, const struct canvas *canvas, const struct screen *screen);
    /* Draws `footer_lines` lines under the body. `selected` may be NULL. */
    void (*footer)(struct ui *ui, const struct canvas *canvas, const struct item *selected);
    size_t footer_lines;
    /* Handles a key before the common bindings, and returns whether it did. May be NULL. */
    bool (*input)(struct ui *ui, int key);
    /* Handles a click on a column and line of the body. Returns the key that it is equivalent to,
     * or 0. May be NULL. */
    int (*click)(struct ui *ui, int x, size_t line);
    /* The thread whose kernel stack the screen shows, or NULL. The function may be NULL too. */
    const struct thread_row *(*kernel_stack_thread)(const struct ui *ui,
                                                    const struct screen *screen);
    const char *keys;  /* hints for the key bar, separated by '|' */
    const char *help;  /* one line on those keys, for the help view */
    bool no_header;    /* it takes the whole screen */
    bool has_pane;     /* a tall terminal shows more of the selected row under it */
    bool has_findings; /* it lists the findings, so the header leaves them out */
};

enum { TABS = 7, MAX_DEPTH = 16 };
extern const enum view_id tab_views[TABS];

/* Part of a screen line, where a click is the same as pressing `key`. */
struct button {
    int y, left, right, key;
};

struct timeline {
    size_t zoom;
    nanos end; /* of the visible range */
    int cells;
    bool zoomed, scrolled;   /* by the user, which turns the automatic choice off */
    struct summary *summary; /* of the visible range; ui_summarize() drops it */
};

/* From ui_set_kernel_stack, until the next page has been composed. */
struct kernel_stack {
    bool given;
    char *text; /* NULL if it cannot be read */
};

struct ui {
    const struct view *const *views; /* indexed by enum view_id */
    const struct history *history;
    struct ui_options options;
    struct summary *summary;
    nanos refreshed_at;
    nanos window;      /* 0 for the last refresh, NEVER for since the start */
    nanos moment;      /* the end of the window; NEVER to follow the present */
    nanos cursor_step; /* the cursor's last step; the shortest window is at least as long */
    bool window_chosen, folding_chosen; /* by the user, which turns the automatic choice off */
    int finding_lines; /* the most that the header has needed at this size, so that rows stay put */
    int height;
    bool ended, composed;
    bool had_children; /* descendants were followed at some time */
    int stalled_seconds;
    pid_t choice;
    struct kernel_stack kernel_stack;
    struct timeline timeline;
    size_t stack_mode;
    bool top_down;
    struct flame_state flame;
    struct state_series state_series;
    struct arena rule_text;   /* the globs of the rules that x has added, and its messages */
    const char *unclear_glob; /* of the last of those rules, if its wait was unclear before */
    unsigned requests;        /* enum ui_request */

    struct screen tabs[TABS], details[MAX_DEPTH];
    size_t tab, depth;
    struct prompt prompt;
    enum { PROMPT_NONE, PROMPT_FILTER, PROMPT_INTERVAL } prompt_kind;
    char filter[PROMPT_SIZE];
    const char *message; /* shown in place of the key bar until the next key */

    /* The last frame. */
    struct page page;
    struct body body;
    struct arena scratch;
    row_list rows;
    VEC(struct button) buttons;
    size_t body_y, body_height;
};

/* The screen on top: the last detail that was opened, or else the current tab. */
struct screen *ui_screen(struct ui *ui);
struct screen ui_new_screen(const struct ui *ui, enum view_id id, uint64_t subject);
/* Opens a detail on top. Past MAX_DEPTH, the oldest one is dropped. */
void ui_open(struct ui *ui, enum view_id id, uint64_t subject);
/* Recomputes the summary, after a change to the window or the moment. */
void ui_summarize(struct ui *ui);
/* The window until the user chooses one. */
nanos ui_first_window(const struct ui *ui);
/* Makes the page's current line a button, from column `left` to the current column. */
void ui_add_button(struct ui *ui, int left, int key);
