/* The frame around the views, and the figures that they show. */
#include "state.h"
#include "threadtop/report/format.h"
#include "threadtop/report/header.h"
#include "threadtop/report/missing.h"

#include <string.h>

#define FIRST_WINDOW (5 * SECOND)
/* A window that the model's cells have made this much longer is shown with its true length. */
#define WIDENED (1500 * MILLISECOND)

/* As the terminal shrinks, parts give way so that a few rows stay in sight. */
enum {
    HEIGHT_FOR_MACHINE = 30,
    HEIGHT_FOR_WRAPPING = 20,
    HEIGHT_FOR_FOOT = 16,
    HEIGHT_FOR_STATES = 9,
    HEIGHT_FOR_BARS = 6
};

const struct view *const tab_views[TABS] = {&threads_view, &waits_view,    &locks_view,
                                            &stacks_view,  &timeline_view, &findings_view};

static struct screen screen_of(const struct view *view, uint64_t subject)
{
    return (struct screen){
        view, subject, .order = view->table ? table_first_order(view->table) : (struct order){0}};
}

nanos ui_first_window(const struct ui *ui)
{
    return ui->options.whole ? NEVER : FIRST_WINDOW;
}

struct ui *ui_new(const struct history *history, const struct ui_options *options)
{
    struct ui *ui = NEW(struct ui);
    ui->history = history;
    ui->options = *options;
    ui->options.listing.selection.filter = ui->filter;
    ui->window = ui_first_window(ui);
    ui->moment = NEVER;
    for (size_t tab = 0; tab < TABS; tab++)
        ui->tabs[tab] = screen_of(tab_views[tab], 0);
    ui->tabs[0].order = options->listing.order;
    if (options->candidates)
        ui->tabs[0] = screen_of(&picker_view, 0);
    ui_summarize(ui);
    return ui;
}

void ui_free(struct ui *ui)
{
    if (!ui)
        return;
    summary_free(ui->summary);
    summary_free(ui->timeline.summary);
    page_free(&ui->page);
    body_free(&ui->body);
    arena_free(&ui->scratch);
    VEC_FREE(ui->rows);
    VEC_FREE(ui->buttons);
    free(ui);
}

struct screen *ui_screen(struct ui *ui)
{
    return ui->depth ? &ui->details[ui->depth - 1] : &ui->tabs[ui->tab];
}

void ui_open(struct ui *ui, const struct view *view, uint64_t subject)
{
    if (ui->depth == MAX_DEPTH)
        memmove(ui->details, ui->details + 1, --ui->depth * sizeof *ui->details);
    ui->details[ui->depth++] = screen_of(view, subject);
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

static const char *period_of(struct ui *ui)
{
    double seconds = ui->summary->seconds;
    if (ui->window == NEVER)
        return arena_printf(&ui->scratch, "all %.0f s", seconds);
    if (ui->window && ui->summary->range.from && seconds < seconds_of(ui->window + WIDENED))
        return arena_printf(&ui->scratch, "last %.0f s", seconds_of(ui->window));
    return arena_printf(&ui->scratch, "last %.1f s", seconds);
}

static const char *status_of(struct ui *ui)
{
    if (ui->moment == NEVER && ui->stalled_seconds)
        return arena_printf(&ui->scratch, "NO DATA for %d s", ui->stalled_seconds);
    if (ui->moment == NEVER)
        return ui->options.whole    ? "REPLAY"
               : ui->summary->ended ? "EXITED"
               : ui->ended          ? "ENDED"
                                    : NULL;
    return arena_printf(&ui->scratch, "%s %s", ui->options.whole ? "AT" : "PAUSED at",
                        format_time(ui->moment + history_origin(ui->history), &ui->scratch));
}

static void draw_tabs(struct ui *ui)
{
    struct page *page = &ui->page;
    for (size_t tab = 0; tab < TABS; tab++) {
        int left = page->column;
        page_offer(page, tab == ui->tab ? REVERSE | BOLD : PLAIN, " %zu %s ", tab + 1,
                   tab_views[tab]->title);
        ui_add_button(ui, left, '1' + (int)tab);
    }
    const struct selection *selection = &ui->options.listing.selection;
    if (*ui->filter)
        page_printf(page, BOLD, " /%s", ui->filter);
    if (selection->hide_idle)
        page_offer(page, BOLD, " no idle");
    if (selection->fold)
        page_offer(page, BOLD, " pools");
    page_newline(page);
}

static void draw_header(struct ui *ui, const struct canvas *canvas, int height)
{
    header_title(canvas, period_of(ui), status_of(ui));
    header_parallelism(canvas, true);
    if (height >= HEIGHT_FOR_STATES)
        header_states(canvas);
    if (height >= HEIGHT_FOR_MACHINE) {
        header_concurrency(canvas);
        header_machine(canvas);
    }
    if (height >= HEIGHT_FOR_BARS && !ui_screen(ui)->view->has_findings)
        header_findings(canvas, 1 + (height >= HEIGHT_FOR_STATES) +
                                    (height >= HEIGHT_FOR_WRAPPING) +
                                    (height >= HEIGHT_FOR_MACHINE));
    missing_list missing = missing_of_summary(ui->summary, &ui->scratch);
    if (height >= HEIGHT_FOR_FOOT && missing.len)
        page_line(&ui->page, HUE_AMBER, "%s", missing.at->brief);
    VEC_FREE(missing);
    if (height >= HEIGHT_FOR_BARS)
        draw_tabs(ui);
}

const struct page *ui_compose(struct ui *ui, int width, int height)
{
    struct screen *screen = ui_screen(ui);
    const struct view *view = screen->view;
    arena_free(&ui->scratch);
    ui->buttons.len = 0;
    page_reset(&ui->page, width, ui->options.listing.ascii);
    body_reset(&ui->body, width, ui->options.listing.ascii);
    struct canvas canvas = {&ui->body.text, ui->history, ui->summary, &ui->scratch};
    view->build(ui, &canvas, screen);

    canvas.page = &ui->page;
    if (!view->whole && !ui->options.candidates)
        draw_header(ui, &canvas, height);
    bool has_foot = view->foot && height >= HEIGHT_FOR_FOOT;
    bool has_bar = height >= HEIGHT_FOR_BARS;
    ui->body_y = ui->page.line_ends.len;
    size_t taken = ui->body_y + (has_foot ? view->foot_lines : 0) + has_bar;
    ui->body_height = (size_t)height > taken ? (size_t)height - taken : 0;
    body_settle(&ui->body, &screen->position, ui->body_height);
    body_draw(&ui->body, &screen->position, &canvas, ui->body_height);
    if (has_foot)
        view->foot(ui, &canvas, body_selected(&ui->body, &screen->position));
    if (has_bar)
        keys_draw_bar(ui);
    ui->composed = true;
    return &ui->page;
}

bool ui_is_composed(const struct ui *ui)
{
    return ui->composed;
}

void ui_mark_ended(struct ui *ui)
{
    ui->ended = true;
}

bool ui_mark_stalled(struct ui *ui, int seconds)
{
    bool changed = seconds != ui->stalled_seconds;
    ui->stalled_seconds = seconds;
    return changed;
}

void ui_complain(struct ui *ui, const char *text)
{
    ui->complaint = text;
}

pid_t ui_take_choice(struct ui *ui)
{
    pid_t choice = ui->choice;
    ui->choice = 0;
    return choice;
}
