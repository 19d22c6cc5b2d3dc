/* Chooses a table's columns and their widths. */
#include "table_layout.h"

#include "threadtop/analysis/summary.h"
#include "threadtop/base/text.h"

#include <math.h>
#include <string.h>

/* On a screen a column stays, and stays as wide, for this long after it last needed to. */
#define HOLD (3 * SECOND)

enum { MEASURED_ROWS = 256 }; /* on a screen, around the first that shows */

/* What a column's cells need. */
struct content {
    int width;  /* only for a column that is to fit them */
    bool tells; /* one of them says something that the rest of the table does not */
};

static struct content measure_numbers(const struct column *column, const row_list *rows)
{
    double least = INFINITY, most = 0;
    VEC_EACH (row, *rows) {
        double value = column->number(*row, column->argument);
        least = fmin(least, value);
        most = fmax(most, value);
    }
    char text[NUMBER_SIZE];
    return (struct content){(int)strlen(column_format_number(column, most, text)),
                            (most - least) * pow(10, column->decimals) >= 1};
}

static struct content measure_texts(const struct column *column, const struct canvas *canvas,
                                    const row_list *rows)
{
    struct content content = {0};
    const char *first = NULL;
    VEC_EACH (row, *rows) {
        if (content.tells && (!column->fit || content.width >= column->max))
            break;
        const char *cell = column->text(*row, canvas->scratch);
        /* No character takes more columns than bytes. */
        int width = (int)strlen(cell) > content.width ? text_width(cell, canvas->page->ascii) : 0;
        content.width = width > content.width ? width : content.width;
        first = first ? first : cell;
        content.tells |= column->preferred_width ? *cell : strcmp(cell, first) != 0;
    }
    content.width = content.width < column->max ? content.width : column->max;
    return content;
}

static struct content content_of(const struct column *column, const struct canvas *canvas,
                                 const row_list *rows)
{
    struct content content = column->number ? measure_numbers(column, rows)
                             : column->text ? measure_texts(column, canvas, rows)
                                            : (struct content){.tells = true};
    if (column->tells) {
        content.tells = false;
        for (size_t i = 0; i < rows->len && !content.tells; i++)
            content.tells = column->tells(rows->at[i], column->argument);
    }
    return content;
}

static struct content remember(struct column_memory *memory, struct content content, nanos now)
{
    if (content.width >= memory->width || llabs(now - memory->width_at) > HOLD) {
        memory->width = content.width;
        memory->width_at = now;
    }
    if (content.tells || llabs(now - memory->tells_at) > HOLD) {
        memory->tells = content.tells;
        memory->tells_at = now;
    }
    return (struct content){memory->width, memory->tells};
}

static int between(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

static struct place place_of(const struct column *column, struct content content)
{
    int heading = (int)strlen(column->heading);
    int least = column->width > heading ? column->width : heading;
    int whole = column->fit && content.width > least ? content.width : least;
    struct place place = {column,
                          .widths = {whole, whole, whole, column->fit ? whole : column->max},
                          .tells = content.tells};
    if (column->preferred_width) {
        place.widths[LEAST] = between(content.width, heading, least);
        place.widths[PREFERRED] = between(content.width, heading, column->preferred_width);
        place.widths[WHOLE] = place.widths[MOST] = between(content.width, heading, column->max);
    }
    place.width = place.widths[LEAST];
    return place;
}

#define PLACE_EACH(place, layout)                                                                  \
    for (struct place *place = (layout)->places; place < (layout)->places + (layout)->count;       \
         place++)

static bool is_needed(const struct column *column, const struct layout_options *options)
{
    return column->priority == 0 || column == options->needed[0] || column == options->needed[1];
}

static int layout_width(struct layout *layout, enum measure measure)
{
    int width = -1;
    PLACE_EACH (place, layout)
        width += place->widths[measure] + 1;
    return width;
}

/* The column with the highest number goes first, and one with 0 never does. */
typedef int drop_order(const struct place *place);

static int by_priority(const struct place *place)
{
    return place->column->priority;
}

static int if_uniform(const struct place *place)
{
    return place->column->priority > YIELDS_LAST && !place->tells;
}

static int for_text(const struct place *place)
{
    int priority = place->column->priority;
    return priority >= YIELDS || (priority == YIELDS_LAST && !place->tells) ? priority : 0;
}

static bool drop_one(struct layout *layout, const struct layout_options *options, drop_order *order)
{
    struct place *victim = NULL;
    PLACE_EACH (place, layout)
        if (!is_needed(place->column, options) && order(place) >= (victim ? order(victim) : 1))
            victim = place;
    if (!victim)
        return false;
    layout->count--;
    memmove(victim, victim + 1, (size_t)(layout->places + layout->count - victim) * sizeof *victim);
    return true;
}

static void make_room_for_text(struct layout *layout, const struct layout_options *options,
                               int room)
{
    if (layout_width(layout, PREFERRED) <= room)
        return;
    while (drop_one(layout, options, if_uniform))
        continue;
    while (layout_width(layout, PREFERRED) > room && drop_one(layout, options, for_text))
        continue;
}

/* Widens the columns in turn. Returns the room that is left. */
static int share_room(struct layout *layout, int spare, enum measure measure)
{
    for (int before = 0; spare != before;) {
        before = spare;
        PLACE_EACH (place, layout) {
            if (spare > 0 && place->width < place->widths[measure]) {
                place->width++;
                spare--;
            }
        }
    }
    return spare;
}

static row_list rows_to_measure(const row_list *rows, const struct layout_options *options)
{
    if (!options->memory || rows->len <= MEASURED_ROWS)
        return *rows;
    size_t first = options->top > MEASURED_ROWS / 4 ? options->top - MEASURED_ROWS / 4 : 0;
    first = first + MEASURED_ROWS < rows->len ? first : rows->len - MEASURED_ROWS;
    return (row_list){.at = rows->at + first, .len = MEASURED_ROWS};
}

void table_lay_out(const struct table *table, const struct canvas *canvas, const row_list *rows,
                   const struct layout_options *options, struct layout *layout)
{
    bool chosen = options->chosen && options->chosen->len;
    size_t count = chosen ? options->chosen->len : table->count;
    row_list measured = rows_to_measure(rows, options);
    int shift = options->shift;
    layout->count = 0;
    for (size_t i = 0; i < count && layout->count < MAX_COLUMNS; i++) {
        const struct column *column = chosen ? options->chosen->at[i] : &table->columns[i];
        if (!chosen && !is_needed(column, options) &&
            (column->priority == OPTIONAL || column == options->unwanted[0] ||
             column == options->unwanted[1]))
            continue;
        if (!is_needed(column, options) && shift-- > 0)
            continue;
        struct content content = content_of(column, canvas, &measured);
        content.tells |= !table->uniform_yields && !column->tells;
        if (options->memory)
            content = remember(&options->memory->columns[column - table->columns], content,
                               canvas->summary->range.to);
        struct place place = place_of(column, content);
        if (options->steady && is_needed(column, options))
            place.width = place.widths[LEAST] = place.widths[PREFERRED];
        layout->places[layout->count++] = place;
    }

    int room = canvas->page->width;
    /* Whoever scrolls sideways is looking for the columns that would yield. */
    if (!chosen && !options->shift && !options->steady)
        make_room_for_text(layout, options, room);
    while (!chosen && layout_width(layout, LEAST) > room && drop_one(layout, options, by_priority))
        continue;
    int spare = room - layout_width(layout, LEAST);
    for (enum measure measure = PREFERRED; measure < MEASURES; measure++)
        spare = share_room(layout, spare, measure);
    for (size_t i = 1; i < layout->count; i++)
        layout->places[i].left = layout->places[i - 1].left + layout->places[i - 1].width + 1;
}
