/* Composes a page: the header, the current view and the key bar. */
#include "keys.h"
#include "pane.h"
#include "screen_header.h"
#include "views.h"

/* The fewest lines at which each part is drawn, so that a small terminal still shows a few rows. */
enum { HEIGHT_FOR_PANE = 34, HEIGHT_FOR_FOOTER = 16, HEIGHT_FOR_KEY_BAR = 6 };

enum { PANE_PART = 4 /* of the height */, MIN_BODY = 4 /* lines that a footer or pane leaves */ };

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

const struct page *ui_compose(struct ui *ui, int width, int height)
{
    struct screen *screen = ui_screen(ui);
    const struct view *view = screen->view;
    arena_free(&ui->scratch);
    ui->buttons.len = 0;
    if (width != ui->page.width || height != ui->height)
        ui->finding_lines = 0;
    ui->height = height;
    page_reset(&ui->page, width, ui->options.listing.ascii);
    body_reset(&ui->body, width, ui->options.listing.ascii);
    struct canvas canvas = {&ui->page, ui->history, ui->summary, &ui->scratch};
    if (!view->no_header && !ui->options.picker_rows)
        ui_draw_header(ui, &canvas, height);
    bool has_bar = height >= HEIGHT_FOR_KEY_BAR;
    ui->body_y = ui->page.line_ends.len;
    int room = height - (int)ui->body_y - has_bar;
    bool has_footer =
        view->footer && height >= HEIGHT_FOR_FOOTER && room - (int)view->footer_lines >= MIN_BODY;
    room -= has_footer ? (int)view->footer_lines : 0;
    bool has_pane =
        view->has_pane && height >= HEIGHT_FOR_PANE && room - height / PANE_PART >= MIN_BODY;
    int pane_lines = has_pane ? height / PANE_PART : 0;
    ui->body_height = room > pane_lines ? (size_t)(room - pane_lines) : 0;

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

void ui_show_message(struct ui *ui, const char *text)
{
    ui->message = text;
}

pid_t ui_take_choice(struct ui *ui)
{
    pid_t choice = ui->choice;
    ui->choice = 0;
    return choice;
}
