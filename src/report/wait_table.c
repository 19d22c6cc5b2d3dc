#include "threadtop/report/format.h"
#include "threadtop/report/tables.h"

#include <math.h>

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
    const struct wait_row *row = wait;
    const char *site = describe_site_name(&row->site, scratch), *text = describe_wait(row, scratch);
    return site && (row->kind->flags & KIND_AMBIGUOUS || row->goroutines)
               ? arena_printf(scratch, "%s in %s", text, site)
               : text;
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
    {"threads", "THREADS", "mean threads in it; sorts idle waits last", 0, .decimals = 2,
     .number = threads, .style = row_style, .rank = importance},
    {"bar", "", "the same as a bar", 4, 6, 20, .draw = bar},
    {"seen", "SEEN", "distinct threads seen in it", 5, .fit = true, .number = members,
     .style = row_style},
    {"state", "STATE", "the state that it counts as", 1, 7, 9, .fit = true, .text = state,
     .style = state_style},
    {"wchan", "WCHAN", "the kernel function", 2, 0, 22, .fit = true, .text = wchan,
     .style = row_style},
    {"syscall", "SYSCALL", "the system call", 3, 0, 15, .fit = true, .text = syscall_name,
     .style = row_style},
    {"wait", "WAITING ON", "the reason, and what it is for", 0, 18, 200, .text = label,
     .style = state_style},
};

const struct table wait_table = {columns, ARRAY_LEN(columns), "threads"};
