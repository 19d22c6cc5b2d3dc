/* Composes a page: the header, the current view and the key bar. */
#include "keys.h"
#include "pane.h"
#include "state_graph.h"
#include "threadtop/report/format.h"
#include "threadtop/report/header.h"
#include "threadtop/report/missing.h"
#include "views.h"

/* The window is widened to whole cells of the history. If that adds this much or more, the title
 * gives its true length. */
#define MAX_HIDDEN_WIDENING (1500 * MILLISECOND)

/* The fewest lines at which each part is drawn, so that a small terminal still shows a few rows. */
enum {
    HEIGHT_FOR_GRAPH = 40,
    HEIGHT_FOR_PANE = 34,
    HEIGHT_FOR_MACHINE = 30,
    HEIGHT_FOR_WRAPPING = 20,
    HEIGHT_FOR_FOOTER = 16,
    HEIGHT_FOR_STATES = 9,
    HEIGHT_FOR_BARS = 6
};

enum { GRAPH_LINES = 6, PANE_PART = 4 /* of the height */ };

static const struct view *const views[] = {
    [VIEW_THREADS] = &threads_view,
    [VIEW_WAITS] = &waits_view,
    [VIEW_LOCKS] = &locks_view,
    [VIEW_STACKS] = &stacks_view,
    [VIEW_TIMELINE] = &timeline_view,
    [VIEW_FINDINGS] = &findings_view,
    [VIEW_CHAINS] = &chains_view,
    [VIEW_FLAME] = &flame_view,
    [VIEW_THREAD_DETAIL] = &thread_detail_view,
    [VIEW_WAIT_DETAIL] = &wait_detail_view,
    [VIEW_LOCK_DETAIL] = &lock_detail_view,
    [VIEW_STACK_DETAIL] = &stack_detail_view,
    [VIEW_HELP] = &help_view,
    [VIEW_SORT_MENU] = &sort_menu,
    [VIEW_PICKER] = &picker_view,
};

struct ui *ui_new(const struct history *history, const struct ui_options *options)
{
    struct ui *ui = NEW(struct ui);
    ui->views = views;
    ui->history = history;
    ui->options = *options;
    ui->options.listing.selection.filter = ui->filter;
    ui->window = ui_first_window(ui);
    ui->moment = NEVER;
    for (size_t tab = 0; tab < TABS; tab++)
        ui->tabs[tab] = ui_new_screen(ui, tab_views[tab], 0);
    ui->tabs[0].order = options->listing.order;
    if (options->picker_rows)
        ui->tabs[0] = ui_new_screen(ui, VIEW_PICKER, 0);
    ui_summarize(ui);
    return ui;
}

static void drop_kernel_stack(struct ui *ui)
{
    free(ui->kernel_stack.text);
    ui->kernel_stack = (struct kernel_stack){0};
}

void ui_free(struct ui *ui)
{
    if (!ui)
        return;
    summary_free(ui->summary);
    summary_free(ui->timeline.summary);
    drop_kernel_stack(ui);
    page_free(&ui->page);
    body_free(&ui->body);
    arena_free(&ui->scratch);
    arena_free(&ui->rule_text);
    VEC_FREE(ui->rows);
    VEC_FREE(ui->buttons);
    free(ui);
}

static const char *period_of(struct ui *ui)
{
    double seconds = ui->summary->seconds;
    if (ui->window == NEVER)
        return arena_printf(&ui->scratch, "all %.0f s", seconds);
    if (ui->window && ui->summary->range.from &&
        seconds < seconds_of(ui->window + MAX_HIDDEN_WIDENING))
        return arena_printf(&ui->scratch, "last %.0f s", seconds_of(ui->window));
    return arena_printf(&ui->scratch, "last %.1f s", seconds);
}

static const char *status_of(struct ui *ui)
{
    if (ui->moment == NEVER && ui->stalled_seconds)
        return arena_printf(&ui->scratch, "NO DATA for %d s", ui->stalled_seconds);
    if (ui->moment == NEVER)
        return ui->options.whole_recording ? "REPLAY"
               : ui->summary->ended        ? "EXITED"
               : ui->ended                 ? "ENDED"
                                           : NULL;
    return arena_printf(&ui->scratch, "%s %s", ui->options.whole_recording ? "AT" : "PAUSED at",
                        format_time(ui->moment + history_origin(ui->history), &ui->scratch));
}

static void draw_tabs(struct ui *ui)
{
    struct page *page = &ui->page;
    for (size_t tab = 0; tab < TABS; tab++) {
        int left = page->column;
        page_offer(page, tab == ui->tab ? REVERSE | BOLD : PLAIN, " %zu %s ", tab + 1,
                   views[tab_views[tab]]->title);
        ui_add_button(ui, left, '1' + (int)tab);
    }
    /* The header may have room for the first alone. */
    if (ui->summary->findings.len > 1)
        page_offer(page, PLAIN, "(%zu)", ui->summary->findings.len);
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
    if (height >= HEIGHT_FOR_GRAPH && ui_screen(ui)->id != VIEW_TIMELINE)
        state_graph_draw(ui, canvas, GRAPH_LINES);
    if (height >= HEIGHT_FOR_BARS && !ui_screen(ui)->view->has_findings)
        header_findings(canvas, 1 + (height >= HEIGHT_FOR_STATES) +
                                    (height >= HEIGHT_FOR_WRAPPING) +
                                    (height >= HEIGHT_FOR_MACHINE));
    missing_list missing = missing_of_summary(ui->summary, &ui->scratch);
    if (height >= HEIGHT_FOR_FOOTER && missing.len)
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
    struct canvas canvas = {&ui->page, ui->history, ui->summary, &ui->scratch};
    if (!view->no_header && !ui->options.picker_rows)
        draw_header(ui, &canvas, height);
    bool has_footer = view->footer && height >= HEIGHT_FOR_FOOTER;
    bool has_bar = height >= HEIGHT_FOR_BARS;
    ui->body_y = ui->page.line_ends.len;
    int pane_lines = view->has_pane && height >= HEIGHT_FOR_PANE ? height / PANE_PART : 0;
    size_t taken =
        ui->body_y + (size_t)pane_lines + (has_footer ? view->footer_lines : 0) + has_bar;
    ui->body_height = (size_t)height > taken ? (size_t)height - taken : 0;

    view->build(ui, &(struct canvas){&ui->body.text, ui->history, ui->summary, &ui->scratch},
                screen);
    drop_kernel_stack(ui);
    body_restore_position(&ui->body, &screen->position, ui->body_height);
    body_draw(&ui->body, &screen->position, &canvas, ui->body_height);
    if (pane_lines)
        pane_draw(ui, &canvas, body_selected(&ui->body, &screen->position), pane_lines);
    if (has_footer)
        view->footer(ui, &canvas, body_selected(&ui->body, &screen->position));
    if (has_bar)
        keys_draw_bar(ui);
    ui->composed = true;
    return &ui->page;
}

bool ui_is_composed(const struct ui *ui)
{
    return ui->composed;
}

bool ui_wants_kernel_stack(struct ui *ui, pid_t *pid, pid_t *tid)
{
    const struct screen *screen = ui_screen(ui);
    /* A stack that is read now says nothing about a moment in the past. */
    if (!screen->view->kernel_stack_thread || ui->moment != NEVER)
        return false;
    const struct thread_row *row = screen->view->kernel_stack_thread(ui, screen);
    if (!row || !row->tid || row->exited)
        return false;
    *pid = row->pid;
    *tid = row->tid;
    return true;
}

void ui_set_kernel_stack(struct ui *ui, const char *text)
{
    drop_kernel_stack(ui);
    ui->kernel_stack = (struct kernel_stack){.given = true, .text = text ? mem_strdup(text) : NULL};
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

void ui_show_error(struct ui *ui, const char *text)
{
    ui->error_text = text;
}

pid_t ui_take_choice(struct ui *ui)
{
    pid_t choice = ui->choice;
    ui->choice = 0;
    return choice;
}
