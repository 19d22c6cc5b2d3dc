/* Who waits for whom, as trees of text from the waiters to the root. */
#pragma once

#include "threadtop/analysis/summary.h"
#include "threadtop/report/table.h"

#define CHAINS_HEADING "THREADS  WHO WAITS FOR WHOM"

/* Which trees are wanted. All zeros asks for that of every wait that is not idle. */
struct chain_query {
    const char *filter;              /* as in struct selection, or part of a function's name */
    const struct wait_row *wait;     /* only the tree with this wait, even if it is idle */
    const struct thread_row *thread; /* or those in which others wait for this thread or pool */
    bool skip_lone;                  /* leave out waits that lead to no thread and no lock */
};

/* One step of a tree. */
struct chain_line {
    uint64_t key;        /* unique, and equal for the same step in two summaries */
    double mean_threads; /* that join the tree here; 0 for none */
    const char *prefix;  /* the tree's lines in front of the text; "" begins a tree */
    const char *indent;  /* the same, where the text wraps */
    const char *text;
    style style;
    /* What it is about. Either may be NULL. */
    const struct thread_row *thread;
    const struct wait_row *wait;
};
typedef VEC(struct chain_line) chain_line_list;

/* Whether the waits that are not idle add up to more than rounds to 0.0 threads. */
bool chains_have_waiters(const struct summary *summary);
/* Adds the lines of the first `max` trees: deadlocks, and then the largest. Returns how many trees
 * there are in all. The text belongs to the canvas's scratch arena. */
size_t chains_list(const struct canvas *canvas, const struct chain_query *query, size_t max,
                   chain_line_list *lines);
/* Wraps it to as many lines as it takes. */
void chain_line_put(struct page *page, const struct chain_line *line);

/* Draws up to `max` trees in at most `lines` lines, with no heading, and with fewer steps and side
 * branches where that makes them fit. Returns how many trees it has left out. */
size_t chains_put(const struct canvas *canvas, const struct chain_query *query, size_t max,
                  size_t lines);
/* For a report: a blank line, a heading and the top `max` trees, in at most `lines` lines in all.
 * Draws nothing if no wait leads to a thread or a lock. */
void chains_put_top(const struct canvas *canvas, size_t max, size_t lines);
