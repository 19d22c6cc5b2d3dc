#include "body.h"

#include <assert.h>

void body_reset(struct body *body, int width, bool ascii)
{
    page_reset(&body->text, width, ascii);
    body->items.len = body->lines_taken = body->pinned = 0;
    body->heading = NULL;
}

void body_free(struct body *body)
{
    page_free(&body->text);
    VEC_FREE(body->items);
}

static void take_text(struct body *body)
{
    for (; body->lines_taken < body->text.line_ends.len; body->lines_taken++)
        VEC_PUSH(body->items, (struct item){.line = body->lines_taken});
}

void body_add(struct body *body, struct item item)
{
    take_text(body);
    VEC_PUSH(body->items, item);
}

void body_pin(struct body *body)
{
    take_text(body);
    body->pinned = body->items.len;
}

void body_link_item(struct body *body, struct item item)
{
    take_text(body);
    assert(item.line < body->lines_taken);
    body->items.at[body->items.len - (body->lines_taken - item.line)] = item;
}

void body_link_line(struct body *body, size_t line, uint64_t key, enum view_id opens,
                    const void *row)
{
    body_link_item(body, (struct item){key, opens, row, .line = line});
}

void body_link(struct body *body, uint64_t key, enum view_id opens, const void *row)
{
    body_link_line(body, body->text.line_ends.len - 1, key, opens, row);
}

static void draw_row(const struct canvas *canvas, const struct item *item)
{
    table_row(item->context, canvas, item->row);
}

void body_table(struct body *body, const struct canvas *canvas, const struct table *table,
                row_list *rows, const struct layout_options *layout_options, struct order order,
                enum view_id opens, bool pin)
{
    struct layout *layout = ARENA_NEW(canvas->scratch, struct layout);
    table_sort(rows, order, canvas->scratch);
    table_lay_out(table, canvas, rows, layout_options, layout);
    table_heading(layout, &body->text, pin ? order : (struct order){0});
    page_newline(&body->text);
    if (pin) {
        body_pin(body);
        body->heading = layout;
    }
    VEC_EACH (row, *rows)
        body_add(body, (struct item){*(const uint64_t *)*row, opens, *row, layout, draw_row});
}

static bool is_visible(const struct position *position, size_t index)
{
    return index >= position->top && index < position->top + position->room;
}

static size_t last_top(const struct body *body, const struct position *position)
{
    size_t scrolling = body->items.len - body->pinned;
    return body->pinned + (scrolling > position->room ? scrolling - position->room : 0);
}

static void clamp_top(const struct body *body, struct position *position)
{
    size_t last = last_top(body, position);
    position->top = position->top < body->pinned ? body->pinned
                    : position->top > last       ? last
                                                 : position->top;
}

/* The nearest selectable item, searching down first; `items.len` if there is none. */
static size_t nearest(const struct body *body, size_t index)
{
    for (size_t i = index; i < body->items.len; i++)
        if (body->items.at[i].key)
            return i;
    for (size_t i = index < body->items.len ? index : body->items.len; i-- > 0;)
        if (body->items.at[i].key)
            return i;
    return body->items.len;
}

void body_restore_position(struct body *body, struct position *position, size_t height)
{
    take_text(body);
    bool was_visible = position->selected && is_visible(position, position->index);
    position->room = height > body->pinned ? height - body->pinned : 0;

    size_t index = 0;
    while (index < body->items.len &&
           (!position->selected || body->items.at[index].key != position->selected))
        index++;
    if (index == body->items.len)
        index = nearest(body, position->selected ? position->index : 0);
    position->index = index;
    if (was_visible && index < body->items.len && !is_visible(position, index))
        position->top = index < position->top ? index : index + 1 - position->room;
    clamp_top(body, position);
}

const struct item *body_selected(const struct body *body, const struct position *position)
{
    return position->index < body->items.len && is_visible(position, position->index)
               ? &body->items.at[position->index]
               : NULL;
}

static size_t index_on(const struct body *body, const struct position *position, size_t line)
{
    return line < body->pinned ? line : position->top + line - body->pinned;
}

void body_draw(const struct body *body, const struct position *position,
               const struct canvas *canvas, size_t height)
{
    for (size_t line = 0; line < height; line++) {
        size_t index = index_on(body, position, line);
        if (index < body->items.len) {
            const struct item *item = &body->items.at[index];
            if (item->draw)
                item->draw(canvas, item);
            else
                page_copy(canvas->page, &body->text, item->line);
            if (index == position->index)
                page_highlight(canvas->page, REVERSE);
        }
        page_newline(canvas->page);
    }
}

static void select_item(const struct body *body, struct position *position, size_t index)
{
    position->index = index;
    position->selected = body->items.at[index].key;
}

static void step(const struct body *body, struct position *position, bool down)
{
    size_t next = position->index;
    do
        next = down ? next + 1 : next - 1; /* above the first item it wraps, and ends the loop */
    while (next < body->items.len && !body->items.at[next].key && is_visible(position, next));

    if (!is_visible(position, next) || next >= body->items.len) {
        if (down)
            position->top++;
        else if (position->top > 0)
            position->top--;
        clamp_top(body, position);
    }
    /* If the selection has scrolled off the screen, select the item that has scrolled in. */
    if (!is_visible(position, position->index) && !is_visible(position, next))
        next = down ? position->top + position->room - 1 : position->top;
    if (next < body->items.len && body->items.at[next].key && is_visible(position, next))
        select_item(body, position, next);
}

void body_move(const struct body *body, struct position *position, long steps)
{
    for (size_t i = 0; i < (size_t)labs(steps) && i < 2 * body->items.len; i++)
        step(body, position, steps > 0);
}

bool body_click(const struct body *body, struct position *position, size_t line)
{
    size_t index = index_on(body, position, line);
    if (index >= body->items.len || !body->items.at[index].key)
        return false;
    bool again = position->selected && index == position->index;
    select_item(body, position, index);
    return again;
}

const struct column *body_column_at(const struct body *body, size_t line, int x)
{
    if (!body->heading || line + 1 != body->pinned)
        return NULL;
    for (size_t i = body->heading->count; i-- > 0;)
        if (x >= body->heading->places[i].left)
            return body->heading->places[i].column;
    return NULL;
}
