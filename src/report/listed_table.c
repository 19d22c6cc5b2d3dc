#include "listed_table.h"

#include "threadtop/base/text.h"

enum {
    UNFOLDED_THREADS = 12, /* past this many rows, busy pools are folded too */
    IDLE_ROWS = 4,         /* of threads, and of waits */
};

struct layout_options listing_layout_options(const struct listing *listing,
                                             const struct summary *summary)
{
    const struct column *pid =
        summary->processes.len > 1 ? table_column(&thread_table, "pid") : NULL;
    return (struct layout_options){.chosen = &listing->columns,
                                   .needed = {listing->order.column, pid}};
}

void listed_table_put(const struct canvas *canvas, const struct listed_table *listed, size_t max)
{
    row_list shown = listed->rows;
    shown.len = max < listed->worth_listing ? max : listed->worth_listing;
    if (!shown.len)
        return;
    struct layout layout;
    table_lay_out(listed->table, canvas, &shown, &listed->layout, &layout);
    page_newline(canvas->page);
    table_heading(&layout, canvas->page, (struct order){0});
    page_newline(canvas->page);
    VEC_EACH (row, shown) {
        table_row(&layout, canvas, *row);
        page_newline(canvas->page);
    }
    if (shown.len < listed->rows.len)
        page_line(canvas->page, PLAIN, "and %s",
                  listed->describe_rest(&listed->rows, shown.len, canvas->scratch));
}

/* The index of the first of the idle rows that end the list. */
static size_t find_idle_end(const row_list *rows, bool (*is_idle)(const void *row))
{
    size_t first = rows->len;
    while (first && is_idle(rows->at[first - 1]))
        first--;
    return first;
}

static void limit_idle_rows(struct listed_table *listed, size_t first_idle)
{
    /* A last row takes no more room than the line that would count it. */
    if (listed->rows.len - first_idle > IDLE_ROWS + 1)
        listed->worth_listing = first_idle + IDLE_ROWS;
}

/* The largest first, and those that have exited last. */
static int compare_pools(const void *left, const void *right)
{
    const struct thread_row *a = *(const void *const *)left, *b = *(const void *const *)right;
    if (a->left_early != b->left_early)
        return ORDER(a->left_early, b->left_early);
    return a->members != b->members ? ORDER(b->members, a->members) : ORDER(a->key, b->key);
}

static bool is_idle_thread(const void *row)
{
    const struct thread_row *thread = row;
    return thread_row_is_idle(thread) || thread->left_early;
}

static bool is_idle_wait(const void *row)
{
    return wait_row_is_idle(row);
}

/* "30 more threads, all idle". */
static const char *describe_more(size_t count, size_t idle, const char *noun, struct arena *arena)
{
    const char *text =
        arena_printf(arena, "%zu more %s%s", count, noun, text_plural((double)count));
    if (!idle)
        return text;
    if (idle < count)
        return arena_printf(arena, "%s, %zu of them idle", text, idle);
    return arena_printf(arena, "%s, %sidle", text, count > 1 ? "all " : "");
}

static const char *describe_more_threads(const row_list *rows, size_t first, struct arena *arena)
{
    size_t count = 0, idle = 0;
    for (size_t i = first; i < rows->len; i++) {
        const struct thread_row *row = rows->at[i];
        size_t members = row->members ? row->members : 1;
        count += members;
        idle += thread_row_is_idle(row) ? members : 0;
    }
    return describe_more(count, idle, "thread", arena);
}

static const char *describe_more_waits(const row_list *rows, size_t first, struct arena *arena)
{
    size_t idle = 0;
    for (size_t i = first; i < rows->len; i++)
        idle += is_idle_wait(rows->at[i]);
    return describe_more(rows->len - first, idle, "wait", arena);
}

static const char *describe_more_locks(const row_list *rows, size_t first, struct arena *arena)
{
    return describe_more(rows->len - first, 0, "lock", arena);
}

static void sort_rows(const struct canvas *canvas, struct listed_table *listed, struct order order)
{
    table_sort(&listed->rows, order.column ? order : table_first_order(listed->table),
               canvas->scratch);
    listed->worth_listing = listed->rows.len;
}

bool listing_has_filter(const struct listing *listing)
{
    return selection_has_filter(&listing->selection);
}

bool listing_asks_for_threads(const struct listing *listing)
{
    return listing->columns.len || listing->order.reverse || listing_has_filter(listing) ||
           listing->order.column != table_first_order(&thread_table).column;
}

struct listed_table listed_table_of_threads(const struct canvas *canvas,
                                            const struct listing *listing,
                                            const struct selection *selection)
{
    struct listed_table listed = {.table = &thread_table,
                                  .layout = listing_layout_options(listing, canvas->summary),
                                  .describe_rest = describe_more_threads};
    listed.layout.unwanted[0] = table_column(&thread_table, "history");
    rows_of_threads(canvas->summary, selection, canvas->scratch, &listed.rows);
    sort_rows(canvas, &listed, listing->order);
    return listed;
}

struct listed_table listed_table_of_pools(const struct canvas *canvas,
                                          const struct listing *listing)
{
    bool asked = listing_asks_for_threads(listing);
    struct selection selection = listing->selection;
    selection.room = asked ? THREAD_ROWS : 1;
    struct listed_table listed = listed_table_of_threads(canvas, listing, &selection);
    if (!asked && listed.rows.len > UNFOLDED_THREADS) {
        VEC_FREE(listed.rows);
        selection.fold = true;
        listed = listed_table_of_threads(canvas, listing, &selection);
    }
    size_t first_idle = find_idle_end(&listed.rows, is_idle_thread);
    if (!asked && first_idle < listed.rows.len) {
        qsort(listed.rows.at + first_idle, listed.rows.len - first_idle, sizeof *listed.rows.at,
              compare_pools);
        limit_idle_rows(&listed, first_idle);
    }
    return listed;
}

struct listed_table listed_table_of_waits(const struct canvas *canvas,
                                          const struct listing *listing)
{
    struct listed_table listed = {.table = &wait_table,
                                  .layout.unwanted[0] = table_column(&wait_table, "bar"),
                                  .describe_rest = describe_more_waits};
    rows_of_waits(canvas->summary, &listing->selection, &listed.rows);
    size_t kept = 0;
    VEC_EACH (row, listed.rows)
        if (((const struct wait_row *)*row)->mean_threads >= SHOWN_MEAN)
            listed.rows.at[kept++] = *row;
    listed.rows.len = kept;
    sort_rows(canvas, &listed, listing->wait_order);
    limit_idle_rows(&listed, find_idle_end(&listed.rows, is_idle_wait));
    return listed;
}

struct listed_table listed_table_of_locks(const struct canvas *canvas,
                                          const struct listing *listing)
{
    struct listed_table listed = {.table = &lock_table, .describe_rest = describe_more_locks};
    rows_of_locks(canvas->summary, &listing->selection, &listed.rows);
    sort_rows(canvas, &listed, listing->lock_order);
    return listed;
}
