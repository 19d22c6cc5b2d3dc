/* Navigation between screens, and the range of time that they show. */
#include "state.h"

#include <assert.h>
#include <string.h>

#define FIRST_WINDOW (5 * SECOND)

const enum view_id tab_views[TABS] = {VIEW_THREADS,  VIEW_WAITS,    VIEW_LOCKS, VIEW_STACKS,
                                      VIEW_TIMELINE, VIEW_FINDINGS, VIEW_CHAINS};

struct screen ui_new_screen(const struct ui *ui, enum view_id id, uint64_t subject)
{
    const struct view *view = ui->views[id];
    assert(view);
    struct screen screen = {.id = id, .view = view, .subject = subject};
    if (view->table)
        screen.order = table_first_order(view->table);
    return screen;
}

nanos ui_first_window(const struct ui *ui)
{
    return ui->options.whole_recording ? NEVER : FIRST_WINDOW;
}

struct screen *ui_screen(struct ui *ui)
{
    return ui->depth ? &ui->details[ui->depth - 1] : &ui->tabs[ui->tab];
}

void ui_open(struct ui *ui, enum view_id id, uint64_t subject)
{
    if (ui->depth == MAX_DEPTH) {
        ui->depth--;
        memmove(ui->details, ui->details + 1, ui->depth * sizeof *ui->details);
    }
    ui->details[ui->depth++] = ui_new_screen(ui, id, subject);
}

void ui_summarize(struct ui *ui)
{
    nanos end = ui->moment == NEVER ? history_now(ui->history) : ui->moment;
    nanos shortest = ui->options.interval;
    if (ui->moment != NEVER && ui->cursor_step > shortest)
        shortest = ui->cursor_step;
    struct range range = history_window(end, ui->window ? ui->window : shortest);
    ui->summary = summary_new(ui->history, history_widen(ui->history, range), ui->summary);
    if (ui->moment != NEVER)
        ui->moment = ui->summary->range.to;
    summary_free(ui->timeline.summary);
    ui->timeline.summary = NULL;
    ui->composed = false;
}

bool ui_refresh(struct ui *ui, bool now)
{
    nanos time = history_now(ui->history), interval = ui->options.interval;
    bool due =
        time / interval > ui->refreshed_at / interval || (ui->refreshed_at < SLOT && time >= SLOT);
    if (ui->moment != NEVER || !(due || now))
        return false;
    ui->refreshed_at = time;
    ui_summarize(ui);
    return true;
}

void ui_add_button(struct ui *ui, int left, int key)
{
    VEC_PUSH(ui->buttons, (struct button){(int)ui->page.line_ends.len, left, ui->page.column, key});
}

unsigned ui_take_requests(struct ui *ui)
{
    unsigned requests = ui->requests;
    ui->requests = 0;
    return requests;
}

const struct summary *ui_summary(const struct ui *ui)
{
    return ui->summary;
}

struct listing ui_listing(const struct ui *ui)
{
    struct listing listing = ui->options.listing;
    ARRAY_EACH (tab, ui->tabs) {
        if (tab->id == VIEW_THREADS)
            listing.order = tab->order;
        else if (tab->id == VIEW_WAITS)
            listing.wait_order = tab->order;
        else if (tab->id == VIEW_LOCKS)
            listing.lock_order = tab->order;
    }
    return listing;
}
