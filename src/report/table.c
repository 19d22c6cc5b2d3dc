#include "threadtop/report/table.h"

#include "threadtop/base/text.h"

#include <math.h>
#include <string.h>

enum { NUMBER_SIZE = 32 };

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

static const char *format_number(const struct column *column, double value, char *text)
{
    snprintf(text, NUMBER_SIZE, "%.*f", column->decimals, value);
    return isnan(value) ? "-" : text;
}

static int min_width(const struct column *column, const struct canvas *canvas, const row_list *rows)
{
    int width = (int)strlen(column->heading);
    width = column->width > width ? column->width : width;
    if (!column->fit)
        return width;
    double largest = 0;
    char text[NUMBER_SIZE];
    int content = 0;
    VEC_EACH (row, *rows) {
        if (column->number) {
            largest = fmax(largest, column->number(*row, column->argument));
            continue;
        }
        /* No character takes more columns than bytes. */
        const char *cell = column->text(*row, canvas->scratch);
        int wide = (int)strlen(cell) > content ? text_width(cell, canvas->page->ascii) : 0;
        content = wide > content ? wide : content;
    }
    if (column->number)
        content = (int)strlen(format_number(column, largest, text));
    else if (content > column->max)
        content = column->max;
    return content > width ? content : width;
}

static bool is_needed(const struct column *column, const struct layout_options *layout_options)
{
    return column->priority == 0 || column == layout_options->needed[0] ||
           column == layout_options->needed[1];
}

static int layout_width(const struct layout *layout)
{
    int width = -1;
    for (size_t i = 0; i < layout->count; i++)
        width += layout->places[i].width + 1;
    return width;
}

static bool drop_one(struct layout *layout, const struct layout_options *layout_options)
{
    struct place *victim = NULL, *end = layout->places + layout->count;
    for (struct place *place = layout->places; place < end; place++)
        if (!is_needed(place->column, layout_options) &&
            (!victim || place->column->priority >= victim->column->priority))
            victim = place;
    if (!victim)
        return false;
    memmove(victim, victim + 1, (size_t)(end - victim - 1) * sizeof *victim);
    layout->count--;
    return true;
}

static void share_spare_room(struct layout *layout, int spare)
{
    for (struct place *place = layout->places; place < layout->places + layout->count; place++)
        for (; spare > 0 && place->width < place->column->preferred_width; spare--)
            place->width++;
    for (bool grew = true; grew;) {
        grew = false;
        for (struct place *place = layout->places; place < layout->places + layout->count;
             place++) {
            if (spare > 0 && !place->column->fit && place->width < place->column->max) {
                place->width++;
                spare--;
                grew = true;
            }
        }
    }
}

void table_lay_out(const struct table *table, const struct canvas *canvas, const row_list *rows,
                   const struct layout_options *layout_options, struct layout *layout)
{
    bool chosen = layout_options->chosen && layout_options->chosen->len;
    size_t count = chosen ? layout_options->chosen->len : table->count;
    int shift = layout_options->shift;
    layout->count = 0;
    for (size_t i = 0; i < count && layout->count < MAX_COLUMNS; i++) {
        const struct column *column = chosen ? layout_options->chosen->at[i] : &table->columns[i];
        if (!chosen && !is_needed(column, layout_options) &&
            (column->priority == OPTIONAL || column == layout_options->unwanted))
            continue;
        if (!is_needed(column, layout_options) && shift-- > 0)
            continue;
        layout->places[layout->count++] =
            (struct place){column, 0, min_width(column, canvas, rows)};
    }
    int room = canvas->page->width;
    while (!chosen && layout_width(layout) > room && drop_one(layout, layout_options))
        continue;
    share_spare_room(layout, room - layout_width(layout));
    for (size_t i = 1; i < layout->count; i++)
        layout->places[i].left = layout->places[i - 1].left + layout->places[i - 1].width + 1;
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

/* As many of the last words as fit, after an ellipsis. If there are none, the text as it is. */
static const char *last_words(const struct canvas *canvas, const char *text, int width)
{
    bool ascii = canvas->page->ascii;
    if (text_width(text, ascii) <= width)
        return text;
    for (const char *space = text; (space = strchr(space, ' ')); space++)
        if (text_width(space + 1, ascii) < width)
            return arena_printf(canvas->scratch, "%s%s", ascii ? "+" : "…", space + 1);
    return text;
}

static const char *cell_text(const struct place *place, const struct canvas *canvas,
                             const void *row)
{
    const char *text = place->column->text(row, canvas->scratch);
    return place->column->keep_end ? last_words(canvas, text, place->width) : text;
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
                      format_number(column, column->number(row, column->argument), text),
                      -place->width);
        else
            page_cell(canvas->page, text_style, cell_text(place, canvas, row), place->width);
    }
}
