/* The tables of the text report: which rows they list, and how they count the rest. */
#pragma once

#include "threadtop/report/report.h"

enum { THREAD_ROWS = 20 }; /* the most in a report */

#define SHOWN_MEAN 0.005 /* mean threads; fewer round to 0.00 */

/* The rows of a table, in order. The caller frees `rows`. */
struct listed_table {
    const struct table *table;
    row_list rows;
    size_t worth_listing; /* rows past this many are only counted, whatever the room */
    struct layout_options layout;
    /* Says what the rows from `first` on are. */
    const char *(*describe_rest)(const row_list *rows, size_t first, struct arena *arena);
};

bool listing_has_filter(const struct listing *listing);
/* Whether the user has chosen columns, an order or a filter, and so wants to see single threads. */
bool listing_asks_for_threads(const struct listing *listing);

/* The threads of `selection`, in the listing's columns and order. */
struct listed_table listed_table_of_threads(const struct canvas *canvas,
                                            const struct listing *listing,
                                            const struct selection *selection);
/* The same with idle pools folded, and the others too if there are many rows. */
struct listed_table listed_table_of_pools(const struct canvas *canvas,
                                          const struct listing *listing);
struct listed_table listed_table_of_waits(const struct canvas *canvas,
                                          const struct listing *listing);
struct listed_table listed_table_of_locks(const struct canvas *canvas,
                                          const struct listing *listing);

/* An empty line, the heading, at most `max` rows and a count of the rest; nothing for no rows. */
void listed_table_put(const struct canvas *canvas, const struct listed_table *listed, size_t max);
