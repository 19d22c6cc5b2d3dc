#include "threadtop/report/format.h"
#include "threadtop/report/shorten.h"
#include "threadtop/report/tables.h"

#include <math.h>
#include <string.h>

static double threads(const void *data, int unused)
{
    return ((const struct wait_row *)data)->mean_threads;
}

static double members(const void *data, int unused)
{
    return (double)((const struct wait_row *)data)->members;
}

static const char *state(const void *data, struct arena *scratch)
{
    const struct wait_row *wait = data;
    return wait->goroutines ? "goroutine" : state_info[wait->kind->state].name;
}

static const char *wchan(const void *data, struct arena *scratch)
{
    const struct wait_row *wait = data;
    return wait->wchan ? wait->wchan : "-";
}

static const char *syscall_name(const void *data, struct arena *scratch)
{
    const struct wait_row *wait = data;
    return wait->syscall ? wait->syscall : "-";
}

static const char *label(const void *wait, struct arena *scratch)
{
    return describe_wait(wait, scratch);
}

static const char *short_label(const struct canvas *canvas, const void *wait, int width)
{
    return shorten_wait(canvas, wait, width);
}

static const struct frame *frame_of(const void *wait)
{
    const struct wait_row *row = wait;
    return row->site_varies ? NULL : call_site_known_by(&row->site);
}

static const char *function(const void *wait, struct arena *scratch)
{
    if (((const struct wait_row *)wait)->site_varies)
        return "(various)";
    return frame_of(wait) ? describe_name(frame_name(frame_of(wait), scratch), scratch) : "";
}

static const char *short_function(const struct canvas *canvas, const void *wait, int width)
{
    return shorten_function(canvas, function(wait, canvas->scratch), width);
}

static const char *source(const void *wait, struct arena *scratch)
{
    const struct frame *frame = frame_of(wait);
    if (!frame || !frame->file)
        return "";
    return frame->line ? arena_printf(scratch, "%s:%d", basename(frame->file), frame->line)
                       : basename(frame->file);
}

static bool has_source(const void *wait, int unused)
{
    return frame_of(wait) && frame_of(wait)->file;
}

static const char *why(const void *wait, struct arena *scratch)
{
    return describe_because_briefly(wait, scratch);
}

/* Idle waits and the others have separate scales, or a large idle pool would dwarf the rest. */
static void bar(const struct canvas *canvas, const void *data, int width)
{
    const struct wait_row *wait = data;
    bool idle = wait_row_is_idle(wait);
    double largest = 1;
    VEC_EACH (other, canvas->summary->waits)
        if ((wait_row_is_idle(*other)) == idle)
            largest = fmax(largest, (*other)->mean_threads);
    page_bar(canvas->page, style_of_wait(wait), wait->mean_threads / largest, width);
}

static style row_style(const void *wait, int unused)
{
    return style_of_wait(wait) == DIM ? DIM : PLAIN;
}

static style state_style(const void *wait, int unused)
{
    return style_of_wait(wait);
}

static double importance(const void *wait)
{
    return (double)((const struct wait_row *)wait)->place;
}

static const struct column columns[] = {
    {"threads", "THREADS", "mean threads in it; sorts idle waits last", 0, .fit = true,
     .decimals = 2, .number = threads, .style = row_style, .rank = importance},
    {"bar", "", "the same as a bar", 10, 6, 20, .draw = bar},
    {"seen", "SEEN", "distinct threads seen in it", 11, .fit = true, .number = members,
     .style = row_style},
    {"state", "STATE", "the state that it counts as", 4, 5, 9, .fit = true, .text = state,
     .style = state_style},
    {"wait", "WAITING ON", "the reason, and what it is for", 0, 28, 200, .fit = true,
     .preferred_width = 40, .text = label, .shorten = short_label, .style = state_style},
    {"function", "IN", "the function in which most of its threads wait", 3, 13, 60, .fit = true,
     .preferred_width = 30, .text = function, .shorten = short_function, .style = row_style},
    {"source", "SOURCE", "the file and line of that call", 8, 0, 32, .fit = true, .text = source,
     .tells = has_source, .style = row_style},
    {"why", "WHY", "whether it counts as idle or held up, and by what evidence", 2, 0, 24,
     .fit = true, .text = why, .style = row_style},
    {"wchan", "WCHAN", "the kernel function", 7, 0, 22, .fit = true, .text = wchan,
     .style = row_style},
    {"syscall", "SYSCALL", "the system call", 9, 0, 15, .fit = true, .text = syscall_name,
     .style = row_style},
};

const struct table wait_table = {columns, ARRAY_LEN(columns), "threads"};
