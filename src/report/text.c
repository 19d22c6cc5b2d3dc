/* The report for a ticket, and the refreshes of -b. */
#include "threadtop/base/text.h"
#include "finding_list.h"
#include "listed_table.h"
#include "phase_list.h"
#include "sections.h"
#include "threadtop/report/chains.h"
#include "threadtop/report/format.h"
#include "threadtop/report/header.h"
#include "threadtop/report/report.h"
#include "threadtop/report/stacks.h"

#include <limits.h>
#include <string.h>

enum {
    REPORT_LINES = 60,
    LINES_OF_FIRST_CHAIN = 10, /* with the heading */
    LINES_OF_NEXT_CHAIN = 3,
};

struct report {
    const struct listing *listing;
    struct listed_table threads, waits, locks;
    merged_list stacks;
};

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

static void put_title(const struct canvas *canvas)
{
    header_title(canvas, arena_printf(canvas->scratch, "%.1f s", canvas->summary->seconds),
                 describe_end(canvas->summary, canvas->scratch));
}

/* The functions of the sections follow. Their `report` is a struct report. */

static void put_answer(const struct canvas *canvas, const void *report, size_t findings)
{
    put_title(canvas);
    page_newline(canvas->page);
    finding_list_put(canvas, findings, 1);
}

static void put_chains(const struct canvas *canvas, const void *report, size_t max)
{
    if (max)
        chains_put_top(canvas, max, LINES_OF_FIRST_CHAIN + (max - 1) * LINES_OF_NEXT_CHAIN);
}

static void put_figures(const struct canvas *canvas, const void *report, size_t unused)
{
    page_newline(canvas->page);
    header_parallelism(canvas, false);
    header_states(canvas);
    header_wait_channels(canvas);
    header_concurrency(canvas);
    header_machine(canvas);
    phase_list_put(canvas);
}

static void put_waits(const struct canvas *canvas, const void *report, size_t max)
{
    listed_table_put(canvas, &((const struct report *)report)->waits, max);
}

static void put_locks(const struct canvas *canvas, const void *report, size_t max)
{
    listed_table_put(canvas, &((const struct report *)report)->locks, max);
}

static void put_threads(const struct canvas *canvas, const void *report, size_t max)
{
    listed_table_put(canvas, &((const struct report *)report)->threads, max);
}

static void put_stacks(const struct canvas *canvas, const void *report, size_t max)
{
    stacks_put(canvas, &((const struct report *)report)->stacks, max, true);
}

static void put_hotspots(const struct canvas *canvas, const void *report, size_t max)
{
    const code_site_list *code_sites = &canvas->summary->hotspots;
    for (size_t i = 0;
         i < code_sites->len && i < max && code_sites->at[i].mean_threads >= SHOWN_MEAN; i++) {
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

static bool has_decided(const struct summary *summary, const struct user_rule *rule)
{
    VEC_EACH (wait, summary->waits)
        if ((*wait)->site.user_rule == rule)
            return true;
    return false;
}

/* What the report leaves out. */
static void put_notes(const struct canvas *canvas, const void *report, size_t unused)
{
    const struct listing *listing = ((const struct report *)report)->listing;
    struct range range = canvas->summary->range;
    struct arena *arena = canvas->scratch;
    const char *text = "This is a summary: --dump has every stack, and --json every figure.";
    if (listing->selection.hide_idle)
        text = arena_printf(arena, "The tables leave out what is idle. %s", text);
    if (listing_has_filter(listing))
        text = arena_printf(arena, "The tables have only rows that match \"%s\". %s",
                            listing->selection.filter, text);
    if (canvas->history->user_rules)
        VEC_EACH (rule, *canvas->history->user_rules)
            if (has_decided(canvas->summary, rule))
                text =
                    arena_printf(arena, "It applies %s. %s", describe_user_rule(rule, arena), text);
    if (range.from || range.to < history_now(canvas->history)) {
        nanos origin = history_origin(canvas->history);
        text = arena_printf(arena, "It covers the watch from %s to %s. %s",
                            format_time(origin + range.from, arena),
                            format_time(origin + range.to, arena), text);
    }
    header_missing(canvas);
    page_newline(canvas->page);
    page_wrap(canvas->page, PLAIN, text, INT_MAX);
}

static void put_report(const struct canvas *canvas, const struct listing *listing)
{
    struct report report = {.listing = listing,
                            .threads = listed_table_of_pools(canvas, listing),
                            .waits = listed_table_of_waits(canvas, listing),
                            .locks = listed_table_of_locks(canvas, listing),
                            .stacks = stacks_merge(canvas->summary, NULL, NULL)};
    size_t min_threads = listing_asks_for_threads(listing) ? THREAD_ROWS : 2;
    const struct section sections[] = {
        {put_answer, .min = 1, .max = 6, .per_turn = 5},
        {put_chains, .max = 3, .per_turn = 1},
        {put_figures},
        {put_waits, .max = 10, .per_turn = 3},
        {put_locks, .max = 5, .per_turn = 1},
        {put_hotspots, .max = 6, .per_turn = 2},
        {put_stacks, .max = 4, .per_turn = 1},
        {put_threads, .min = min_threads, .max = THREAD_ROWS, .per_turn = 4},
        {put_notes},
    };
    sections_put(canvas, sections, ARRAY_LEN(sections), &report, REPORT_LINES);
    VEC_FREE(report.threads.rows);
    VEC_FREE(report.waits.rows);
    VEC_FREE(report.locks.rows);
    VEC_FREE(report.stacks);
}

static void put_batch(const struct canvas *canvas, const struct listing *listing)
{
    put_title(canvas);
    header_parallelism(canvas, false);
    header_states(canvas);
    finding_list_put(canvas, SIZE_MAX, 0);
    header_wait_channels(canvas);
    struct listed_table threads = listed_table_of_threads(canvas, listing, &listing->selection);
    threads.layout.steady = true;
    threads.layout.unwanted[1] = table_column(&thread_table, "function");
    listed_table_put(canvas, &threads, SIZE_MAX);
    VEC_FREE(threads.rows);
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
