/* Tables whose columns describe themselves: one list serves the screen, reports, sorting and -O. */
#pragma once

#include "threadtop/base/page.h"

struct history;
struct summary;

/* What a cell is drawn on and from. */
struct canvas {
    struct page *page;
    const struct history *history;
    const struct summary *summary;
    struct arena *scratch; /* for text that is needed only until the page is done */
};

enum { OPTIONAL = 99 }; /* the priority of a column that shows only when asked for */

/* A column has `number`, `text` or `draw`. */
struct column {
    const char *name, *heading, *help;
    int priority;        /* where room is short, the highest number goes first; 0 always stays */
    int width, max;      /* spare room widens it to `max` */
    bool fit;            /* as wide as its content, up to `max` */
    bool keep_end;       /* text that does not fit loses its first words, not its end */
    int preferred_width; /* it is widened to this before any other */
    int decimals;
    bool ascending; /* numbers sort from the largest unless this is set */
    int argument;   /* lets columns share a function */
    double (*number)(const void *row, int argument); /* NAN for none */
    const char *(*text)(const void *row, struct arena *scratch);
    void (*draw)(const struct canvas *canvas, const void *row, int width);
    style (*style)(const void *row, int argument);
    double (*rank)(const void *row); /* sorts in place of the content, from the smallest */
    const char *top_name;            /* what top -H calls it, if that differs */
};

struct table {
    const struct column *columns;
    size_t count;
    const char *first_order; /* the name of the column that it is sorted by at first */
};

typedef VEC(const void *) row_list;
typedef VEC(const struct column *) column_list;

struct order {
    const struct column *column;
    bool reverse;
};

enum { MAX_COLUMNS = 32 };

struct layout {
    struct place {
        const struct column *column;
        int left, width;
    } places[MAX_COLUMNS];
    size_t count;
};

/* The column with this name, heading or name in top, in either case; NULL if there is none. */
const struct column *table_column(const struct table *table, const char *name);
struct order table_first_order(const struct table *table);
bool column_sorts(const struct column *column);
/* Whether sorting by it goes from high to low unless reversed. */
bool column_descends(const struct column *column);

/* Rows that tie keep their order. */
void table_sort(row_list *rows, struct order order, struct arena *scratch);

struct layout_options {
    const column_list *chosen;      /* exactly these columns, if there are any */
    const struct column *needed[2]; /* never dropped; may be NULL */
    const struct column *unwanted;
    int shift; /* leave out this many of the columns that could be dropped, from the left */
};

void table_lay_out(const struct table *table, const struct canvas *canvas, const row_list *rows,
                   const struct layout_options *layout_options, struct layout *layout);
/* Neither ends the line. */
void table_heading(const struct layout *layout, struct page *page, struct order order);
void table_row(const struct layout *layout, const struct canvas *canvas, const void *row);
