/* The inside of the interactive view, for the files of src/ui alone. */
#pragma once

#include "body.h"
#include "prompt.h"
#include "threadtop/ui/ui.h"

struct ui;

/* A view, and the user's place in it. */
struct screen {
    enum view_id id;
    const struct view *view;
    uint64_t subject; /* the key of the row that a detail is about */
    struct position position;
    struct order order;
    int shift;
};

struct view {
    const char *title;
    const struct table *table; /* that the sorting keys act on; may be NULL */
    /* Fills the ui's body. The canvas draws on the body's text. */
    void (*build)(struct ui *ui, const struct canvas *canvas, const struct screen *screen);
    /* Draws `footer_lines` lines under the body. `selected` may be NULL. */
    void (*footer)(struct ui *ui, const struct canvas *canvas, const struct item *selected);
    size_t footer_lines;
    /* Takes a key before the common ones; returns whether it did. May be NULL. */
    bool (*input)(struct ui *ui, int key);
    /* The thread whose kernel stack the screen shows, or NULL. The function may be NULL too. */
    const struct thread_row *(*kernel_stack_thread)(const struct ui *ui,
                                                    const struct screen *screen);
    const char *keys;  /* its own, for the key bar */
    const char *help;  /* on those */
    bool no_header;    /* it needs no header */
    bool has_findings; /* so the header need not */
};

enum { TABS = 6, MAX_DEPTH = 16 };
extern const enum view_id tab_views[TABS];

/* A stretch of the screen where a click stands for a key. */
struct button {
    int y, left, right, key;
};

struct timeline {
    size_t zoom;
    nanos end; /* of what is in sight */
    int cells;
    bool zoomed, scrolled;   /* by the user */
    struct summary *summary; /* of what is in sight */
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
    nanos moment;      /* that is shown; NEVER to follow the present */
    nanos cursor_step; /* the last one; the shortest window covers it */
    bool window_chosen;
    bool ended, composed;
    int stalled_seconds;
    pid_t choice;
    struct kernel_stack kernel_stack;
    struct timeline timeline;
    size_t stack_mode;
    bool top_down;

    struct screen tabs[TABS], details[MAX_DEPTH];
    size_t tab, depth;
    struct prompt prompt;
    enum { PROMPT_NONE, PROMPT_FILTER, PROMPT_INTERVAL } prompt_kind;
    char filter[PROMPT_SIZE];
    const char *error_text; /* shown in place of the key bar until the next key */

    /* The last frame. */
    struct page page;
    struct body body;
    struct arena scratch;
    row_list rows;
    VEC(struct button) buttons;
    size_t body_y, body_height;
};

struct screen *ui_screen(struct ui *ui);
struct screen ui_new_screen(const struct ui *ui, enum view_id id, uint64_t subject);
void ui_open(struct ui *ui, enum view_id id, uint64_t subject);
/* Works the figures out again, after a change to the window or the moment. */
void ui_summarize(struct ui *ui);
nanos ui_first_window(const struct ui *ui);
void ui_add_button(struct ui *ui, int left, int key);
