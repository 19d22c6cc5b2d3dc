#include "threadtop/report/table.h"

#include "table_layout.h"

#include <math.h>
#include <string.h>

const struct column *table_column(const struct table *table, const char *name)
{
    for (const struct column *column = table->columns; column < table->columns + table->count;
         column++)
        if (strcasecmp(column->name, name) == 0 || strcasecmp(column->heading, name) == 0 ||
            (column->top_name && strcasecmp(column->top_name, name) == 0))
            return column;
    return NULL;
}

struct order table_first_order(const struct table *table)
{
    return (struct order){table_column(table, table->first_order), false};
}

bool column_sorts(const struct column *column)
{
    return column->rank || column->number || column->text;
}

bool column_descends(const struct column *column)
{
    return column->rank || (column->number && !column->ascending);
}

/* Stands for neighbouring rows that sort alike, as those of a parked pool do. */
struct sort_key {
    size_t place, count;
    double number;
    const char *text;
    int sign;
};

static int compare_values(const struct sort_key *a, const struct sort_key *b)
{
    /* Empty cells go last either way. */
    bool a_empty = a->text ? !*a->text : isnan(a->number);
    bool b_empty = b->text ? !*b->text : isnan(b->number);
    if (a_empty != b_empty)
        return ORDER(a_empty, b_empty);
    return a->sign *
           (a->text && b->text ? strverscmp(a->text, b->text) : ORDER(a->number, b->number));
}

static int compare_keys(const void *left, const void *right)
{
    const struct sort_key *a = left, *b = right;
    int order = compare_values(a, b);
    return order ? order : ORDER(a->place, b->place);
}

void table_sort(row_list *rows, struct order order, struct arena *scratch)
{
    const struct column *column = order.column;
    double scale = pow(10, column->decimals) * (column->ascending ? 1 : -1);
    VEC(struct sort_key) keys = {0};
    VEC_EACH (row, *rows) {
        struct sort_key key = {(size_t)(row - rows->at), 1, .sign = order.reverse ? -1 : 1};
        if (column->rank)
            key.number = column->rank(*row);
        else if (column->number) /* as shown, so that a change too small to see moves no row */
            key.number = rint(column->number(*row, column->argument) * scale);
        else
            key.text = column->text(*row, scratch);
        if (keys.len && compare_values(&keys.at[keys.len - 1], &key) == 0)
            keys.at[keys.len - 1].count++;
        else
            VEC_PUSH(keys, key);
    }
    VEC_SORT(keys, compare_keys);
    row_list sorted = {0};
    VEC_RESERVE(sorted, rows->len);
    VEC_EACH (key, keys) {
        memcpy(sorted.at + sorted.len, rows->at + key->place, key->count * sizeof *sorted.at);
        sorted.len += key->count;
    }
    VEC_FREE(*rows);
    *rows = sorted;
    VEC_FREE(keys);
}

void table_heading(const struct layout *layout, struct page *page, struct order order)
{
    for (const struct place *place = layout->places; place < layout->places + layout->count;
         place++) {
        const struct column *column = place->column;
        int indent = column->number ? place->width - (int)strlen(column->heading) : 0;
        page_pad(page, BOLD, place->left + indent);
        page_put(page, BOLD, column->heading);
        if (column != order.column)
            continue;
        bool down = column_descends(column) != order.reverse;
        page_offer(page, BOLD, "%s", page->ascii ? (down ? "v" : "^") : (down ? "▼" : "▲"));
    }
}

static const char *cell_text(const struct place *place, const struct canvas *canvas,
                             const void *row)
{
    const struct column *column = place->column;
    return column->shorten ? column->shorten(canvas, row, place->width)
                           : column->text(row, canvas->scratch);
}

void table_row(const struct layout *layout, const struct canvas *canvas, const void *row)
{
    for (const struct place *place = layout->places; place < layout->places + layout->count;
         place++) {
        const struct column *column = place->column;
        style text_style = column->style ? column->style(row, column->argument) : PLAIN;
        char text[NUMBER_SIZE];
        page_pad(canvas->page, PLAIN, place->left);
        if (column->draw)
            column->draw(canvas, row, place->width);
        else if (column->number)
            page_cell(canvas->page, text_style,
                      column_format_number(column, column->number(row, column->argument), text),
                      -place->width);
        else
            page_cell(canvas->page, text_style, cell_text(place, canvas, row), place->width);
    }
}
