/* The outputs that are not the screen. Write errors are left in the FILE for the caller. */
#pragma once

#include "threadtop/analysis/phases.h"
#include "threadtop/report/tables.h"

/* How the user wants threads listed. */
struct listing {
    int width;
    bool ascii;
    struct order order;
    struct order wait_order, lock_order; /* with no column, the table's own */
    column_list columns;                 /* empty for those that fit */
    struct selection selection;
};

/* Lays out the thread table as `listing` asks. */
struct layout_options listing_layout_options(const struct listing *listing,
                                             const struct summary *summary);

/* The report at the end of a watch: short enough to paste into a ticket. */
void report_text(FILE *file, const struct history *history, const struct summary *summary,
                 const struct listing *listing);
/* One refresh of -b, with every thread. */
void report_batch(FILE *file, const struct history *history, const struct summary *summary,
                  const struct listing *listing);
/* With `batch` it is one line, and has no phases. */
void report_json(FILE *file, const struct history *history, const struct summary *summary,
                 const struct listing *listing, bool batch);
