/* Tables whose columns describe themselves: one list serves the screen, reports, sorting and -O. */
#pragma once

#include "threadtop/base/clock.h"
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

/* Priorities with a meaning. Where text would be cut, a column above YIELDS_LAST gives up its room
 * if its cells tell nothing. */
enum {
    YIELDS_LAST = 2, /* so does this one, after all the others */
    YIELDS = 7,      /* from here on they do so in any case */
    OPTIONAL = 99,   /* it shows only when asked for */
};

/* A column has `number`, `text` or `draw`. */
struct column {
    const char *name, *heading, *help;
    int priority;   /* where room is short, the highest number goes first; 0 always stays */
    int width, max; /* spare room widens it to `max` */
    bool fit;       /* as wide as its content, up to `max` */
    /* With `fit`: it may be as narrow as `width`, but other columns yield to let it have this. */
    int preferred_width;
    int decimals;
    bool ascending; /* numbers sort from the largest unless this is set */
    int argument;   /* lets columns share a function */
    double (*number)(const void *row, int argument); /* NAN for none */
    const char *(*text)(const void *row, struct arena *scratch);
    void (*draw)(const struct canvas *canvas, const void *row, int width);
    /* `text` for a cell of this width. Without it, text that is too long loses its end. */
    const char *(*shorten)(const struct canvas *canvas, const void *row, int width);
    /* Whether the cell says more than the rest of its row. May be NULL. */
    bool (*tells)(const void *row, int argument);
    style (*style)(const void *row, int argument);
    double (*rank)(const void *row); /* sorts in place of the content, from the smallest */
    const char *top_name;            /* what top -H calls it, if that differs */
};

struct table {
    const struct column *columns;
    size_t count;
    const char *first_order; /* the name of the column that it is sorted by at first */
    bool uniform_yields;     /* a column whose cells are all the same tells nothing */
};

typedef VEC(const void *) row_list;
typedef VEC(const struct column *) column_list;

struct order {
    const struct column *column;
    bool reverse;
};

enum { MAX_COLUMNS = 32 };

/* The widths that a column may have: WHOLE cuts no text, and MOST takes all the room it can use. */
enum measure { LEAST, PREFERRED, WHOLE, MOST, MEASURES };

struct layout {
    struct place {
        const struct column *column;
        int left, width;
        int widths[MEASURES]; /* for this content */
        bool tells;
    } places[MAX_COLUMNS];
    size_t count;
};

/* What each column needed in recent frames, so that a live table does not jitter. */
struct layout_memory {
    struct column_memory {
        int width;
        bool tells;
        nanos width_at, tells_at;
    } columns[MAX_COLUMNS];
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
    const column_list *chosen;        /* exactly these columns, if there are any */
    const struct column *needed[2];   /* never dropped; may be NULL */
    const struct column *unwanted[2]; /* left out unless they are chosen; may be NULL */
    int shift;   /* leave out this many of the columns that could be dropped, from the left */
    bool steady; /* for a log: no column yields for what its cells hold */
    struct layout_memory *memory; /* set for a screen, where only the rows near `top` count */
    size_t top;
};

void table_lay_out(const struct table *table, const struct canvas *canvas, const row_list *rows,
                   const struct layout_options *options, struct layout *layout);
/* Neither ends the line. */
void table_heading(const struct layout *layout, struct page *page, struct order order);
void table_row(const struct layout *layout, const struct canvas *canvas, const void *row);
