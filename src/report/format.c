#include "threadtop/report/format.h"

#include "finding_text.h"
#include "threadtop/analysis/activity.h"

#include <limits.h>
#include <math.h>

/* A cell is idle only if next to nothing else happened in it. */
#define BUSY_SHARE 0.1

enum { BAR_WIDTH = 30, MAX_BARS = 9, MAX_LINE_BARS = 6, MINUTE = 60, HOUR = 3600 };
enum { MAX_STRIP_MEMBERS = 64 }; /* a larger pool is drawn from this many, spread over it */

style style_of_state(enum state state)
{
    static const style styles[STATES] = {
        [STATE_RUNNING] = HUE_GREEN, [STATE_RUNNABLE] = HUE_AMBER, [STATE_FUTEX] = HUE_MAGENTA,
        [STATE_IO] = HUE_BLUE,       [STATE_KERNEL] = HUE_RED,     [STATE_SLEEP] = HUE_TEAL,
        [STATE_STOPPED] = BOLD,      [STATE_UNKNOWN] = PLAIN,
    };
    return styles[state];
}

const char *format_state_block(enum state state, bool ascii)
{
    if (state == STATE_RUNNING)
        return ascii ? "#" : "█";
    if (state == STATE_RUNNABLE)
        return ascii ? "+" : "▓";
    return ascii ? "=" : "▒";
}

style style_of_wait(const struct wait_row *wait)
{
    return wait_row_is_idle(wait) ? DIM : style_of_state(wait->kind->state);
}

struct range format_cell(nanos end, nanos step, int cells, int cell)
{
    nanos from = ((end - 1) / step - (cells - 1 - cell)) * step;
    return from < 0 ? (struct range){0}
                    : (struct range){from, from + step < end ? from + step : end};
}

static void put_activity(struct page *page, const struct activity *activity)
{
    enum state top = STATE_RUNNING;
    double busy = 0, idle = 0;
    for (enum state state = 0; state < STATES; state++) {
        busy += activity->busy[state];
        idle += activity->idle[state];
        top = activity->busy[state] > activity->busy[top] ? state : top;
    }
    if (busy + idle <= 0)
        page_put(page, PLAIN, " ");
    else if (busy < BUSY_SHARE * (busy + idle))
        page_put(page, DIM, ".");
    else
        page_put(page, style_of_state(top), (char[]){state_info[top].letter, '\0'});
}

void format_strip(const struct canvas *canvas, const struct thread_row *row, nanos end, nanos step,
                  int cells)
{
    const uint64_t *keys = row->member_keys ? row->member_keys : &row->key;
    size_t count = row->member_keys ? row->members : 1;
    size_t stride = (count + MAX_STRIP_MEMBERS - 1) / MAX_STRIP_MEMBERS;
    struct activity_reader reader = {.history = canvas->history, .summary = canvas->summary};
    for (int cell = 0; cell < cells; cell++) {
        struct activity activity = {0};
        for (size_t i = 0; i < count; i += stride)
            activity_add_thread(&reader, keys[i], format_cell(end, step, cells, cell), &activity);
        put_activity(canvas->page, &activity);
    }
    tally_free(&reader.scratch);
}

style style_of_finding(const struct finding *finding)
{
    if (finding_severity(finding) == SEVERITY_FATAL)
        return HUE_RED | BOLD;
    return finding_is_warning(finding) ? HUE_AMBER | BOLD : BOLD;
}

const char *format_finding_mark(const struct finding *finding)
{
    if (finding_severity(finding) == SEVERITY_UNCLEAR)
        return "? ";
    return finding_is_warning(finding) ? "! " : "* ";
}

void format_finding(const struct canvas *canvas, const struct finding *finding)
{
    struct page *page = canvas->page;
    struct finding_text text = finding_text(canvas->summary, finding, canvas->scratch);
    page_put(page, style_of_finding(finding), format_finding_mark(finding));
    page_wrap(page, BOLD, arena_printf(canvas->scratch, "%s.", text.summary), INT_MAX);
    page_put(page, PLAIN, "  ");
    page_wrap(page, PLAIN, text.evidence, INT_MAX);
    page_put(page, PLAIN, "  Next: ");
    page_wrap(page, PLAIN, text.advice, INT_MAX);
}

struct bar {
    char label[48];
    double share;
};

/* Leaves out the counts at either end that would show as 0%. Returns how many bars there are. */
static size_t fill_bars(const double *shares, size_t count, struct bar *bars, size_t max)
{
    const double shown = 0.005;
    size_t first = 0, filled = 0;
    while (count && shares[count - 1] < shown / (double)count)
        count--;
    while (first < count && shares[first] < shown / (double)count)
        first++;
    size_t width = (count - first + max - 1) / max;
    for (size_t low = first; low < count; low += width) {
        size_t high = (low + width < count ? low + width : count) - 1;
        struct bar *bar = &bars[filled++];
        snprintf(bar->label, sizeof bar->label, low == high ? "%zu" : "%zu-%zu", low, high);
        bar->share = 0;
        for (size_t n = low; n <= high; n++)
            bar->share += shares[n];
    }
    return filled;
}

void format_histogram(struct page *page, style text_style, const double *shares, size_t count)
{
    struct bar bars[MAX_BARS];
    for (size_t i = 0, filled = fill_bars(shares, count, bars, MAX_BARS); i < filled; i++) {
        page_printf(page, PLAIN, "%7s %3.0f%% ", bars[i].label, bars[i].share * 100);
        page_bar(page, text_style, bars[i].share,
                 page_room(page) < BAR_WIDTH ? page_room(page) : BAR_WIDTH);
        page_newline(page);
    }
}

void format_histogram_line(struct page *page, const double *shares, size_t count)
{
    struct bar bars[MAX_LINE_BARS];
    for (size_t i = 0, filled = fill_bars(shares, count, bars, MAX_LINE_BARS); i < filled; i++)
        page_offer(page, PLAIN, "  %s: %.0f%%", bars[i].label, bars[i].share * 100);
    page_newline(page);
}

const char *format_time(nanos time, struct arena *arena)
{
    long whole = (long)(time / SECOND);
    if (whole < MINUTE)
        return arena_printf(arena, "%g s", round(seconds_of(time) * 10) / 10);
    if (whole < HOUR)
        return arena_printf(arena, "%ld:%02ld", whole / MINUTE, whole % MINUTE);
    return arena_printf(arena, "%ld:%02ld:%02ld", whole / HOUR, whole / MINUTE % MINUTE,
                        whole % MINUTE);
}
