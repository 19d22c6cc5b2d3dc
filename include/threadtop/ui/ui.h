/* The interactive view of a model: keys in, pages out. It knows nothing of terminals. */
#pragma once

#include "threadtop/report/report.h"
#include "threadtop/ui/terminal.h"

struct ui;

struct ui_options {
    struct listing listing;
    nanos interval;
    /* NULL unless the target is on this machine now. */
    bool (*kernel_stack)(pid_t pid, pid_t tid, char *text, size_t size);
};

enum outcome { OUTCOME_STAY, OUTCOME_REDRAW, OUTCOME_QUIT };

struct ui *ui_new(struct model *model, const struct ui_options *options);
void ui_free(struct ui *ui);

/* Takes up the model's latest figures if a refresh is due, or `now`; returns whether it did. */
bool ui_refresh(struct ui *ui, bool now);
enum outcome ui_input(struct ui *ui, struct input input);
/* The page belongs to the ui, until the next call. */
const struct page *ui_compose(struct ui *ui, int width, int height);
