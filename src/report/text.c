#include "threadtop/report/header.h"
#include "threadtop/report/report.h"

#include <limits.h>

/* Rows past these are counted, not listed. */
enum { REPORT_THREADS = 20, REPORT_WAITS = 10 };

/* Waits below this round to 0.00. */
#define LEAST_WAIT 0.005

struct wishes listing_wishes(const struct listing *listing, const struct summary *summary)
{
    const struct column *pid =
        summary->processes.len > 1 ? table_column(&thread_table, "pid") : NULL;
    return (struct wishes){.chosen = &listing->columns, .needed = {listing->order.column, pid}};
}

static void put_table(const struct canvas *canvas, const struct table *table, row_list *rows,
                      const struct wishes *wishes, struct order order, size_t most)
{
    if (!rows->len)
        return;
    table_sort(rows, order, canvas->scratch);
    size_t more = rows->len > most ? rows->len - most : 0;
    rows->len -= more;
    struct layout layout;
    table_lay_out(table, canvas, rows, wishes, &layout);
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

static void put_header(const struct canvas *canvas)
{
    const struct summary *summary = canvas->summary;
    header_title(canvas, arena_printf(canvas->scratch, "%.1f s", summary->seconds),
                 summary->ended ? "(exited)" : NULL);
    header_parallelism(canvas, false);
    header_states(canvas);
}

static void put_missing(const struct canvas *canvas)
{
    const struct summary *summary = canvas->summary;
    if (summary->missing.len || summary->slowed)
        page_newline(canvas->page);
    VEC_EACH (missing, summary->missing)
        page_wrap(canvas->page, PLAIN,
                  arena_printf(canvas->scratch, "Missing %s: %s.", missing->source, missing->why),
                  INT_MAX);
    if (summary->slowed)
        page_wrap(canvas->page, PLAIN, "The rate was lowered to stay within --max-overhead.",
                  INT_MAX);
}

static void put_waits(const struct canvas *canvas, const struct listing *listing)
{
    row_list rows = {0};
    rows_of_waits(canvas->summary, &listing->selection, &rows);
    size_t kept = 0;
    VEC_EACH (row, rows)
        if (((const struct wait_row *)*row)->threads >= LEAST_WAIT)
            rows.at[kept++] = *row;
    rows.len = kept;
    struct wishes wishes = {.unwanted = table_column(&wait_table, "bar")};
    put_table(canvas, &wait_table, &rows, &wishes, table_first_order(&wait_table), REPORT_WAITS);
    VEC_FREE(rows);
}

static void put_threads(const struct canvas *canvas, const struct listing *listing, size_t most)
{
    struct selection selection = listing->selection;
    row_list rows = {0};
    rows_of_threads(canvas->summary, &selection, canvas->scratch, &rows);
    if (rows.len > most) {
        selection.fold = true;
        rows_of_threads(canvas->summary, &selection, canvas->scratch, &rows);
    }
    struct wishes wishes = listing_wishes(listing, canvas->summary);
    wishes.unwanted = table_column(&thread_table, "history");
    put_table(canvas, &thread_table, &rows, &wishes, listing->order, most);
    VEC_FREE(rows);
}

static void put_report(const struct canvas *canvas, const struct listing *listing)
{
    put_header(canvas);
    header_machine(canvas);
    put_waits(canvas, listing);
    put_threads(canvas, listing, REPORT_THREADS);
    put_missing(canvas);
}

static void put_batch(const struct canvas *canvas, const struct listing *listing)
{
    put_header(canvas);
    header_wait_channels(canvas);
    put_threads(canvas, listing, SIZE_MAX);
    put_missing(canvas);
    page_newline(canvas->page);
}

static void print(FILE *file, struct model *model, const struct summary *summary,
                  const struct listing *listing,
                  void (*put)(const struct canvas *, const struct listing *))
{
    struct page page = {0};
    struct arena scratch = {0};
    page_reset(&page, listing->width, listing->ascii);
    put(&(struct canvas){&page, model, summary, &scratch}, listing);
    page_write(&page, file);
    page_free(&page);
    arena_free(&scratch);
}

void report_text(FILE *file, struct model *model, const struct summary *summary,
                 const struct listing *listing)
{
    print(file, model, summary, listing, put_report);
}

void report_batch(FILE *file, struct model *model, const struct summary *summary,
                  const struct listing *listing)
{
    print(file, model, summary, listing, put_batch);
}
