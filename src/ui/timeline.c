/* The Timeline view, and the time cursor. */
#include "timeline.h"

#include "threadtop/report/format.h"
#include "threadtop/report/shorten.h"
#include "view_parts.h"
#include "views.h"

#include <math.h>
#include <string.h>

#define CURSOR_STEP (500 * MILLISECOND)
/* Until the user zooms, a live timeline zooms out to this step and then scrolls. */
#define WIDEST_LIVE_STEP SECOND

enum { MIN_LABEL = 16, MAX_LABEL = 32, LABEL_PART = 5 /* of the width */ };
enum { GRAPH_LINES = 3, TICK_CELLS = 10, SCROLL_PARTS = 4 };

static const int steps_in_slots[] = {1,   2,    5,    10,   20,    60,    120,   300,
                                     600, 1200, 3000, 6000, 18000, 36000, 144000};

static nanos step_at(size_t zoom)
{
    return steps_in_slots[zoom] * SLOT;
}

static int label_width(const struct page *page)
{
    int part = page->width / LABEL_PART;
    return part < MIN_LABEL ? MIN_LABEL : part > MAX_LABEL ? MAX_LABEL : part;
}

/* Sets the zoom and the visible range. The cursor is kept in it unless the user has scrolled. */
static void choose_visible_range(struct ui *ui, int room)
{
    struct timeline *timeline = &ui->timeline;
    nanos now = history_now(ui->history);
    timeline->cells = room > 1 ? room : 1;
    if (!timeline->zoomed) {
        timeline->zoom = 0;
        while (timeline->zoom + 1 < ARRAY_LEN(steps_in_slots) &&
               step_at(timeline->zoom) * timeline->cells < now &&
               (ui->options.whole_recording || step_at(timeline->zoom) < WIDEST_LIVE_STEP))
            timeline->zoom++;
    }
    nanos step = step_at(timeline->zoom), span = step * timeline->cells;
    if (ui->moment == NEVER && !timeline->scrolled)
        timeline->end = now;
    else if (!timeline->scrolled &&
             (ui->moment > timeline->end || ui->moment <= timeline->end - span))
        timeline->end = ui->moment + span / 2;
    timeline->end = (timeline->end > span ? timeline->end + step - 1 : span) / step * step;
    timeline->end = timeline->end < now ? timeline->end : now;
    /* A short history starts at the left edge. */
    if (timeline->end < span)
        timeline->cells = (int)((timeline->end + step - 1) / step);
}

static struct range cell_range(const struct timeline *timeline, int cell)
{
    return format_cell(timeline->end, step_at(timeline->zoom), timeline->cells, cell);
}

static bool has_cursor(const struct ui *ui, int cell)
{
    struct range range = cell_range(&ui->timeline, cell);
    return ui->moment > range.from && ui->moment <= range.to;
}

static void put_graph(struct ui *ui, struct page *page)
{
    const struct timeline *timeline = &ui->timeline;
    double top = 1;
    for (int cell = 0; cell < timeline->cells; cell++)
        top = fmax(top, history_parallelism(ui->history, cell_range(timeline, cell)));
    top = ceil(top - 0.1);
    for (int line = GRAPH_LINES; line-- > 0;) {
        page_cell(page, PLAIN,
                  line == GRAPH_LINES - 1
                      ? arena_printf(&ui->scratch, "%.0f CPU%s ", top, top > 1 ? "s" : "")
                  : line ? "parallelism "
                         : "0 ",
                  -label_width(page));
        for (int cell = 0; cell < timeline->cells; cell++)
            page_level(page, HUE_GREEN | (has_cursor(ui, cell) ? REVERSE : 0),
                       history_parallelism(ui->history, cell_range(timeline, cell)) / top *
                               GRAPH_LINES -
                           line);
        page_newline(page);
    }
}

static void put_axis(struct ui *ui, struct page *page)
{
    const struct timeline *timeline = &ui->timeline;
    nanos step = step_at(timeline->zoom);
    page_cell(page, DIM, arena_printf(&ui->scratch, "%g s a cell ", seconds_of(step)),
              -label_width(page));
    int cursor = 0;
    while (cursor < timeline->cells && !has_cursor(ui, cursor))
        cursor++;
    for (int cell = 0; cell < timeline->cells; cell++) {
        nanos from = cell_range(timeline, cell).from;
        const char *label = arena_printf(
            &ui->scratch, "|%s", format_time(from + history_origin(ui->history), &ui->scratch));
        bool covers_cursor =
            cursor < timeline->cells && cursor >= cell && cursor < cell + (int)strlen(label);
        if (cell != cursor && (from / step % TICK_CELLS || covers_cursor))
            continue;
        page_pad(page, PLAIN, label_width(page) + cell);
        if (cell == cursor)
            page_put(page, BOLD | REVERSE, page->ascii ? "v" : "▼");
        else
            page_offer(page, DIM, "%s", label);
    }
    page_newline(page);
}

static void put_resolution_warning(const struct ui *ui, struct page *page)
{
    nanos first = cell_range(&ui->timeline, 0).from;
    struct range cell = history_widen(ui->history, (struct range){first, first + 1});
    if (cell.to - cell.from <= step_at(ui->timeline.zoom))
        return;
    page_pad(page, PLAIN, label_width(page));
    page_line(page, DIM, "Older time is averaged, over %g s at the left edge", range_seconds(cell));
}

static void draw_row(const struct canvas *canvas, const struct item *item)
{
    const struct timeline *timeline = item->context;
    const struct thread_row *row = item->row;
    const char *id = row->name_shared ? arena_printf(canvas->scratch, " %d", row->tid) : "";
    int room = label_width(canvas->page) - 1 - (int)strlen(id);
    page_printf(canvas->page, thread_row_is_idle(row) ? DIM : PLAIN, "%s%s",
                shorten_thread(canvas, row, room), id);
    page_pad(canvas->page, PLAIN, label_width(canvas->page));
    format_strip(canvas, row, timeline->end, step_at(timeline->zoom), timeline->cells);
}

/* Between refreshes, the last summary serves while the same cells show. */
static void summarize_visible_range(struct ui *ui)
{
    struct timeline *timeline = &ui->timeline;
    struct range visible = {cell_range(timeline, 0).from, timeline->end};
    const struct summary *last = timeline->summary;
    nanos step = step_at(timeline->zoom);
    if (last && last->range.from == visible.from &&
        (last->range.to - 1) / step == (visible.to - 1) / step)
        return;
    summary_free(timeline->summary);
    timeline->summary = summary_new(ui->history, visible, NULL);
}

static void build(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    struct timeline *timeline = &ui->timeline;
    choose_visible_range(ui, canvas->page->width - label_width(canvas->page));
    put_graph(ui, canvas->page);
    put_axis(ui, canvas->page);
    put_resolution_warning(ui, canvas->page);
    body_pin(&ui->body);

    summarize_visible_range(ui);
    ui_list_threads(ui, timeline->summary, ui->body.pinned);
    /* In order of creation, so that rows do not move between frames; idle threads come last. */
    for (int idle = 0; idle < 2; idle++) {
        VEC_EACH (entry, ui->rows) {
            const struct thread_row *row = *entry;
            if (thread_row_is_idle(row) == idle)
                body_add(&ui->body,
                         (struct item){row->key, VIEW_THREAD_DETAIL, row, timeline, draw_row});
        }
    }
    ui_explain_empty(ui, "No threads.");
}

static bool timeline_input(struct ui *ui, int key)
{
    struct timeline *timeline = &ui->timeline;
    nanos part = step_at(timeline->zoom) * (1 + timeline->cells / SCROLL_PARTS);
    if (key == '+' || key == '=' || key == '-') {
        if (key == '-' && timeline->zoom + 1 < ARRAY_LEN(steps_in_slots))
            timeline->zoom++;
        else if (key != '-' && timeline->zoom > 0)
            timeline->zoom--;
        timeline->zoomed = true;
        if (ui->moment != NEVER)
            timeline->scrolled = false;
    } else if (key == INPUT_LEFT || key == INPUT_RIGHT) {
        timeline->end += key == INPUT_LEFT ? -part : part;
        timeline->scrolled = timeline->end < history_now(ui->history) || ui->moment != NEVER;
    } else {
        return false;
    }
    return true;
}

const struct view timeline_view = {
    .title = "Timeline",
    .build = build,
    .input = timeline_input,
    .keys = ", Back|. Forward|+ Zoom|- Unzoom|g Group|i Idle",
    .help = "+ and - zoom; Left and Right scroll",
};

void timeline_step(struct ui *ui, int key)
{
    nanos now = history_now(ui->history);
    nanos step = tab_views[ui->tab] == VIEW_TIMELINE ? step_at(ui->timeline.zoom) : CURSOR_STEP;
    nanos from = ui->summary->range.to;
    /* Switch to the shortest window: a long one would average away the moment at the cursor. */
    if (ui->moment == NEVER && key == ',' && !ui->window_chosen)
        ui->window = 0;
    nanos to = key == ',' ? (from - 1) / step * step : (from / step + 1) * step;
    if (to > 0 && to < now)
        to = key == ',' ? history_widen(ui->history, (struct range){to, now}).from
                        : history_widen(ui->history, (struct range){0, to}).to;
    ui->moment = to >= now ? NEVER : to > 0 ? to : from;
    if (ui->moment == NEVER && !ui->window_chosen)
        ui->window = ui_first_window(ui);
    ui->cursor_step = step;
    ui->timeline.scrolled = false;
    ui_summarize(ui);
}
