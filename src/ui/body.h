/* The scrolling part of a screen: a list of lines, some of which can be selected. A view adds all
 * of them, but table rows are formatted only when they are visible. */
#pragma once

#include "threadtop/report/table.h"
#include "view_id.h"

#include <stdint.h>

struct item {
    uint64_t key;       /* 0 if it cannot be selected */
    enum view_id opens; /* on Enter, with the key as its subject; may be VIEW_NONE */
    const void *row;
    const void *context;
    /* If NULL, the item is line number `line` of the body's text. */
    void (*draw)(const struct canvas *canvas, const struct item *item);
    size_t line;
    uint64_t subject; /* if not 0, it is opened in place of the key, which must be unique */
};

struct body {
    struct page text;
    VEC(struct item) items;
    size_t lines_taken;           /* how many lines of `text` are in `items` */
    size_t pinned;                /* the first items, which do not scroll */
    const struct layout *heading; /* of the last pinned item, if that is a table's heading */
};

/* The selection and scroll offset. They are kept outside the body, which is rebuilt for each
 * frame. */
struct position {
    uint64_t selected; /* the item's key; 0 until the user moves, which means the first item */
    size_t index, top;
    size_t room; /* scrolling lines in the last frame */
};

void body_reset(struct body *body, int width, bool ascii);
void body_free(struct body *body);

/* body_add appends an item, and body_pin keeps all items so far from scrolling. Both first append
 * the lines that have been finished on `text`. */
void body_add(struct body *body, struct item item);
void body_pin(struct body *body);
/* Make the last finished line of `text` selectable, or an earlier one of the same paragraph. */
void body_link(struct body *body, uint64_t key, enum view_id opens, const void *row);
void body_link_line(struct body *body, size_t line, uint64_t key, enum view_id opens,
                    const void *row);
void body_link_item(struct body *body, struct item item); /* the same for `item.line` */
/* Sorts and adds a table. A row's first member must be its uint64_t key. With `pin`, the heading
 * and everything above it do not scroll. */
void body_table(struct body *body, const struct canvas *canvas, const struct table *table,
                row_list *rows, const struct layout_options *layout_options, struct order order,
                enum view_id opens, bool pin);

/* Finds the selected item in a rebuilt body, and fits the scroll offset to `height` lines. */
void body_restore_position(struct body *body, struct position *position, size_t height);
void body_draw(const struct body *body, const struct position *position,
               const struct canvas *canvas, size_t height);
/* NULL if nothing is selected. */
const struct item *body_selected(const struct body *body, const struct position *position);

/* Moves the selection by `steps`, and scrolls where there is nothing to select. */
void body_move(const struct body *body, struct position *position, long steps);
/* Selects the item on a line of the body; returns whether it was selected already. */
bool body_click(const struct body *body, struct position *position, size_t line);
/* The column under `x` if the line is the heading, or NULL. */
const struct column *body_column_at(const struct body *body, size_t line, int x);
