#include "threadtop/base/text.h"
#include "finding_text.h"
#include "threadtop/report/format.h"
#include "threadtop/report/header.h"
#include "threadtop/report/report.h"
#include "threadtop/report/stacks.h"

#include <limits.h>
#include <math.h>
#include <string.h>

/* Rows past these are counted, not listed. */
enum {
    REPORT_THREADS = 20,
    REPORT_WAITS = 10,
    REPORT_LOCKS = 5,
    REPORT_HOTSPOTS = 6,
    REPORT_STACKS = 4
};

enum { GRAPH_MARGIN = 3 };

/* Waits below this round to 0.00. */
#define MIN_WAIT 0.005

struct layout_options listing_layout_options(const struct listing *listing,
                                             const struct summary *summary)
{
    const struct column *pid =
        summary->processes.len > 1 ? table_column(&thread_table, "pid") : NULL;
    return (struct layout_options){.chosen = &listing->columns,
                                   .needed = {listing->order.column, pid}};
}

static void put_table(const struct canvas *canvas, const struct table *table, row_list *rows,
                      const struct layout_options *layout_options, struct order order, size_t max)
{
    if (!rows->len)
        return;
    table_sort(rows, order, canvas->scratch);
    size_t more = rows->len > max ? rows->len - max : 0;
    rows->len -= more;
    struct layout layout;
    table_lay_out(table, canvas, rows, layout_options, &layout);
    page_newline(canvas->page);
    table_heading(&layout, canvas->page, (struct order){0});
    page_newline(canvas->page);
    VEC_EACH (row, *rows) {
        table_row(&layout, canvas, *row);
        page_newline(canvas->page);
    }
    if (more)
        page_line(canvas->page, PLAIN, "and %zu more; --json has them all", more);
}

/* How the target has ended; NULL if it has not. */
static const char *describe_end(const struct summary *summary, struct arena *arena)
{
    const struct command_sample *command = &summary->command;
    if (command->signal)
        return arena_printf(arena, "(killed by %s)", text_signal(command->signal, arena));
    if (command->status)
        return arena_printf(arena, "(exited with %d)", command->status);
    return summary->ended || command->phase == COMMAND_ENDED ? "(exited)" : NULL;
}

static void put_header(const struct canvas *canvas)
{
    const struct summary *summary = canvas->summary;
    header_title(canvas, arena_printf(canvas->scratch, "%.1f s", summary->seconds),
                 describe_end(summary, canvas->scratch));
    header_parallelism(canvas, false);
    header_states(canvas);
}

static void put_waits(const struct canvas *canvas, const struct listing *listing)
{
    row_list rows = {0};
    rows_of_waits(canvas->summary, &listing->selection, &rows);
    size_t kept = 0;
    VEC_EACH (row, rows)
        if (((const struct wait_row *)*row)->mean_threads >= MIN_WAIT)
            rows.at[kept++] = *row;
    rows.len = kept;
    struct layout_options layout_options = {.unwanted = table_column(&wait_table, "bar")};
    put_table(canvas, &wait_table, &rows, &layout_options, table_first_order(&wait_table),
              REPORT_WAITS);
    VEC_FREE(rows);
}

static void put_threads(const struct canvas *canvas, const struct listing *listing, size_t max)
{
    struct selection selection = listing->selection;
    row_list rows = {0};
    rows_of_threads(canvas->summary, &selection, canvas->scratch, &rows);
    if (rows.len > max) {
        selection.fold = true;
        rows_of_threads(canvas->summary, &selection, canvas->scratch, &rows);
    }
    struct layout_options layout_options = listing_layout_options(listing, canvas->summary);
    layout_options.unwanted = table_column(&thread_table, "history");
    put_table(canvas, &thread_table, &rows, &layout_options, listing->order, max);
    VEC_FREE(rows);
}

static void put_locks(const struct canvas *canvas, const struct listing *listing)
{
    row_list rows = {0};
    rows_of_locks(canvas->summary, &listing->selection, &rows);
    put_table(canvas, &lock_table, &rows, &(struct layout_options){0},
              table_first_order(&lock_table), REPORT_LOCKS);
    VEC_FREE(rows);
}

static void put_hotspots(const struct canvas *canvas)
{
    const code_site_list *code_sites = &canvas->summary->hotspots;
    for (size_t i = 0;
         i < code_sites->len && i < REPORT_HOTSPOTS && code_sites->at[i].mean_threads >= MIN_WAIT;
         i++) {
        const struct code_site *code_site = &code_sites->at[i];
        if (!i) {
            page_newline(canvas->page);
            page_line(canvas->page, BOLD, "   CPUS HOT FUNCTIONS");
        }
        page_printf(canvas->page, PLAIN, "%7.2f %s", code_site->mean_threads, code_site->name);
        if (code_site->frame && code_site->frame->function)
            page_offer(canvas->page, PLAIN, " (%s)",
                       code_site->frame->file ? basename(code_site->frame->file)
                                              : code_site->frame->module);
        else if (code_site->frame)
            page_offer(canvas->page, PLAIN, " (no symbols)");
        page_newline(canvas->page);
    }
}

static void put_findings(const struct canvas *canvas)
{
    VEC_EACH (finding, canvas->summary->findings) {
        page_newline(canvas->page);
        format_finding(canvas, finding);
    }
    page_newline(canvas->page);
}

static void put_phases(const struct canvas *canvas)
{
    const struct summary *summary = canvas->summary;
    struct page *page = canvas->page;
    struct phases phases = phases_find(canvas->history, summary);
    if (phases.list.len > 1) {
        nanos step = (summary->range.to / SLOT / (page->width - GRAPH_MARGIN) + 1) * SLOT;
        int cells = (int)((summary->range.to + step - 1) / step);
        double top = summary->cpus < 1 ? summary->cpus : 1;
        for (int cell = 0; cell < cells; cell++)
            top = fmax(top, history_parallelism(canvas->history,
                                                format_cell(summary->range.to, step, cells, cell)));
        page_line(page, BOLD, "Parallelism over time, from 0 to %.1f CPUs, %g s a column", top,
                  seconds_of(step));
        page_put(page, PLAIN, "|");
        for (int cell = 0; cell < cells; cell++)
            page_level(page, PLAIN,
                       history_parallelism(canvas->history,
                                           format_cell(summary->range.to, step, cells, cell)) /
                           top);
        page_line(page, PLAIN, "|");
        nanos origin = history_origin(canvas->history);
        VEC_EACH (phase, phases.list) {
            const char *subject =
                finding_text_of_phase(canvas->history, summary, phase, canvas->scratch).subject;
            const char *joint = !subject ? ""
                                : phase->kind == FINDING_SERIAL || phase->kind == FINDING_HEALTHY ||
                                        phase->kind == FINDING_KERNEL_CPU
                                    ? " in "
                                    : ": ";
            page_line(page, PLAIN, "%.1f-%.1f s, %.1f CPUs, %s%s%s",
                      seconds_of(origin + phase->range.from), seconds_of(origin + phase->range.to),
                      phase->parallelism, finding_kinds[phase->kind].name, joint,
                      subject ? subject : "");
        }
        page_newline(page);
    }
    phases_free(&phases);
}

static void put_report(const struct canvas *canvas, const struct listing *listing)
{
    put_header(canvas);
    put_findings(canvas);
    put_phases(canvas);
    header_concurrency(canvas);
    header_machine(canvas);
    put_waits(canvas, listing);
    put_locks(canvas, listing);
    put_hotspots(canvas);
    merged_list stacks = stacks_merge(canvas->summary, NULL, NULL);
    stacks_put(canvas, &stacks, REPORT_STACKS, true);
    VEC_FREE(stacks);
    put_threads(canvas, listing, REPORT_THREADS);
    header_missing(canvas);
}

static void put_batch(const struct canvas *canvas, const struct listing *listing)
{
    put_header(canvas);
    VEC_EACH (finding, canvas->summary->findings) {
        page_put(canvas->page, PLAIN, format_finding_mark(finding));
        page_wrap(canvas->page, PLAIN,
                  finding_text(canvas->summary, finding, canvas->scratch).summary, INT_MAX);
    }
    header_wait_channels(canvas);
    put_threads(canvas, listing, SIZE_MAX);
    header_missing(canvas);
    page_newline(canvas->page);
}

static void print(FILE *file, const struct history *history, const struct summary *summary,
                  const struct listing *listing,
                  void (*put)(const struct canvas *, const struct listing *))
{
    struct page page = {0};
    struct arena scratch = {0};
    page_reset(&page, listing->width, listing->ascii);
    put(&(struct canvas){&page, history, summary, &scratch}, listing);
    page_write(&page, file);
    page_free(&page);
    arena_free(&scratch);
}

void report_text(FILE *file, const struct history *history, const struct summary *summary,
                 const struct listing *listing)
{
    print(file, history, summary, listing, put_report);
}

void report_batch(FILE *file, const struct history *history, const struct summary *summary,
                  const struct listing *listing)
{
    print(file, history, summary, listing, put_batch);
}
