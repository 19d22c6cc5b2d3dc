/* The states are stacked from running up. Idle waits are left out: they would dwarf the rest. */
#include "state_graph.h"

#include "threadtop/report/format.h"

#include <math.h>
#include <string.h>

/* A live graph spans more and more time up to this, and then scrolls. */
#define SHORTEST_LIVE_SPAN (5 * SECOND)
#define LONGEST_LIVE_SPAN (120 * SECOND)
#define SHOWN 0.05 /* mean threads; a state that never has more is not in the legend */

enum {
    SCALE_WIDTH = 7,
    TICK_COLUMNS = 12,   /* at least, from one time on the axis to the next */
    LETTER_COLUMNS = 24, /* from one letter in a band of a blocked state to the next */
};

struct graph {
    const struct state_series *series;
    nanos from, span; /* of the whole width */
    nanos end;        /* of the figures, which may be short of the right edge */
    int columns, rows;
    int cursor; /* its column, or -1 */
    double top; /* mean threads */
    bool has_state[STATES];
};

/* The shortest time that is at least `min` and is round on a clock. */
static nanos round_up(nanos min)
{
    static const int slots[] = {1,   2,   5,    10,   20,   50,   100,   150,
                                300, 600, 1200, 3000, 6000, 9000, 18000, 36000};
    ARRAY_EACH (count, slots)
        if (*count * SLOT >= min)
            return *count * SLOT;
    nanos hour = slots[ARRAY_LEN(slots) - 1] * SLOT;
    return (min + hour - 1) / hour * hour;
}

/* The time in the middle of a column. */
static nanos time_at(const struct graph *graph, int column)
{
    return graph->from + (nanos)((column + 0.5) / graph->columns * (double)graph->span);
}

static int column_of(const struct graph *graph, nanos time)
{
    return (int)floor((double)(time - graph->from) / (double)graph->span * graph->columns);
}

/* A recording fills the width. A live graph stands still while the screen is paused, and spans
 * enough to hold the cursor. */
static void choose_range(struct ui *ui, struct graph *graph)
{
    nanos shown = ui->summary->range.to;
    if (ui->options.whole_recording) {
        graph->end = graph->span = history_now(ui->history);
    } else {
        graph->end = shown > ui->state_series.end ? shown : ui->state_series.end;
        nanos wanted = graph->end < LONGEST_LIVE_SPAN ? graph->end : LONGEST_LIVE_SPAN;
        wanted = wanted > graph->end - shown ? wanted : graph->end - shown + 1;
        graph->span = round_up(wanted > SHORTEST_LIVE_SPAN ? wanted : SHORTEST_LIVE_SPAN);
    }
    graph->span = graph->span > 0 ? graph->span : SLOT;
    int cells = graph->columns < MAX_SERIES_CELLS - 2 ? graph->columns : MAX_SERIES_CELLS - 2;
    nanos step = round_up((graph->span + cells - 1) / cells);
    if (graph->end > graph->span)
        graph->from = (graph->end - graph->span + step - 1) / step * step;
    state_series_update(&ui->state_series, ui->history, ui->summary,
                        (struct range){graph->from, graph->end}, step);
    graph->cursor = ui->moment == NEVER ? -1 : (int)fmax(column_of(graph, ui->moment - 1), 0);
}

/* NULL past the end of the figures. */
static const double *states_at(const struct graph *graph, int column)
{
    nanos time = time_at(graph, column);
    return time < graph->end ? state_series_at(graph->series, time) : NULL;
}

/* The top of the scale is a whole number with at most two significant digits. */
static void choose_scale(struct graph *graph)
{
    const double noise = 0.1;
    double peak = 0;
    const double *states = NULL;
    for (int column = 0; column < graph->columns && (states = states_at(graph, column)); column++) {
        double total = 0;
        for (enum state state = 0; state < STATES; state++) {
            total += states[state];
            graph->has_state[state] |= states[state] >= SHOWN || state == STATE_RUNNING;
        }
        peak = fmax(peak, total);
    }
    peak = fmax(peak - noise, 1);
    double unit = fmax(pow(10, floor(log10(peak)) - 1), 1);
    graph->top = ceil(peak / unit) * unit;
}

/* Sets `parts` to the share of one character's height that each state has, and returns their sum.
 */
static double parts_of(const struct graph *graph, const double *states, int row, double *parts)
{
    double below = 0, filled = 0;
    for (enum state state = 0; state < STATES; state++) {
        double above = below + states[state] / graph->top * graph->rows;
        parts[state] = fmax(fmin(above, row + 1) - fmax(below, row), 0);
        filled += parts[state];
        below = above;
    }
    return filled;
}

/* A character shows the state that has most of it. But running, which is drawn to an eighth of a
 * character, keeps the bottom row wherever the other states show in the row above. */
static enum state state_shown(const struct graph *graph, const double *states, int row,
                              const double *parts)
{
    enum state largest = STATE_RUNNING;
    for (enum state state = 0; state < STATES; state++)
        largest = parts[state] > parts[largest] ? state : largest;
    if (row || states[STATE_RUNNING] < SHOWN)
        return largest;
    double above[STATES];
    return parts_of(graph, states, 1, above) >= 0.5 ? STATE_RUNNING : largest;
}

static bool is_lowest_of_band(const struct graph *graph, const double *states, int row,
                              enum state state)
{
    double below[STATES];
    if (!row)
        return true;
    parts_of(graph, states, row - 1, below);
    return state_shown(graph, states, row - 1, below) != state;
}

static void put_cell(struct page *page, const struct graph *graph, int column, int row)
{
    const double *states = states_at(graph, column), least = 0.1;
    double parts[STATES] = {0};
    double filled = states ? parts_of(graph, states, row, parts) : 0;
    enum state state = states ? state_shown(graph, states, row, parts) : STATE_RUNNING;
    style text_style = style_of_state(state);
    if (column == graph->cursor)
        page_put(page, BOLD, page->ascii ? "|" : "│");
    else if (filled < least && (row || !states || states[state] < SHOWN))
        page_put(page, PLAIN, " ");
    else if (state == STATE_RUNNING && !page->ascii)
        page_level(page, text_style, fmax(parts[state], least));
    else if ((state == STATE_RUNNING ? parts[state] : filled) < 0.5)
        page_put(page, text_style, state == STATE_RUNNING ? "_" : ".");
    else if (state_is_blocked(state) && column % LETTER_COLUMNS == LETTER_COLUMNS / 2 &&
             is_lowest_of_band(graph, states, row, state))
        page_put(page, text_style, (char[]){state_info[state].letter, '\0'});
    else
        page_put(page, text_style, format_state_block(state, page->ascii));
}

static void put_row(const struct canvas *canvas, const struct graph *graph, int row)
{
    struct page *page = canvas->page;
    /* A figure is that of the top of its row. */
    double value = graph->top * (row + 1) / graph->rows;
    bool labelled = row + 1 == graph->rows || (row + 1) * 2 == graph->rows;
    page_cell(page, PLAIN, labelled ? arena_printf(canvas->scratch, "%g ", value) : "",
              1 - SCALE_WIDTH);
    page_put(page, DIM, page->ascii ? "|" : labelled ? "┤" : "│");
    for (int column = 0; column < graph->columns; column++)
        put_cell(page, graph, column, row);
    page_newline(page);
}

static void put_legend(struct page *page, const struct graph *graph)
{
    page_put(page, PLAIN, "Threads that are not idle:");
    for (enum state state = 0; state < STATES; state++) {
        const char *block = format_state_block(state, page->ascii);
        if (graph->has_state[state] && state_is_blocked(state))
            page_offer(page, style_of_state(state), "  %s%c %s", block, state_info[state].letter,
                       state_info[state].name);
        else if (graph->has_state[state])
            page_offer(page, style_of_state(state), "  %s %s", block, state_info[state].name);
    }
    page_newline(page);
}

/* The axis is heavy under the window that the rest of the screen shows, unless that is all. */
static void put_rule(const struct ui *ui, struct page *page, const struct graph *graph, int end)
{
    for (int column = page->column - SCALE_WIDTH; column < end; column++) {
        nanos time = time_at(graph, column);
        if (column == graph->cursor)
            page_put(page, BOLD, page->ascii ? "^" : "▲");
        else if (ui->window != NEVER && time >= ui->summary->range.from &&
                 time < ui->summary->range.to)
            page_put(page, PLAIN, page->ascii ? "=" : "━");
        else
            page_put(page, DIM, page->ascii ? "-" : "─");
    }
}

static void put_axis(struct ui *ui, struct page *page, const struct graph *graph)
{
    nanos origin = history_origin(ui->history);
    nanos tick = round_up(graph->span / graph->columns * TICK_COLUMNS);
    page_cell(page, PLAIN, "0 ", 1 - SCALE_WIDTH);
    page_put(page, DIM, page->ascii ? "+" : "└");
    for (nanos time = (graph->from + origin + tick - 1) / tick * tick;
         time - origin < graph->from + graph->span; time += tick) {
        const char *label = format_time(time, &ui->scratch);
        int column = column_of(graph, time - origin), end = column + 1 + (int)strlen(label);
        bool covers_cursor = graph->cursor >= column && graph->cursor < end;
        if (covers_cursor || end > graph->columns || SCALE_WIDTH + column < page->column)
            continue;
        put_rule(ui, page, graph, column);
        page_printf(page, DIM, "%s%s", page->ascii ? "+" : "┴", label);
    }
    put_rule(ui, page, graph, graph->columns);
    page_newline(page);
}

void state_graph_draw(struct ui *ui, const struct canvas *canvas, int lines)
{
    struct page *page = canvas->page;
    struct graph graph = {
        .series = &ui->state_series, .columns = page->width - SCALE_WIDTH, .rows = lines - 2};
    if (graph.columns < 1) {
        for (int line = 0; line < lines; line++)
            page_newline(page);
        return;
    }
    choose_range(ui, &graph);
    choose_scale(&graph);
    put_legend(page, &graph);
    for (int row = graph.rows; row-- > 0;)
        put_row(canvas, &graph, row);
    put_axis(ui, page, &graph);
}
