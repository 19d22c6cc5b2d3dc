/* Lines of styled text of a fixed width, for a screen or a file. All text is sanitized (see text.h)
 * and clipped at the right edge, so callers need do neither. */
#pragma once

#include "threadtop/base/mem.h"

#include <stdbool.h>
#include <stdio.h>

/* A style is one hue and any of the flags. */
enum {
    PLAIN = 0,
    HUE_GREEN,
    HUE_AMBER,
    HUE_MAGENTA,
    HUE_BLUE,
    HUE_RED,
    HUE_TEAL,
    HUES,
    HUE_MASK = 0xf,
    BOLD = 0x10,
    DIM = 0x20,
    REVERSE = 0x40,
};
typedef unsigned style;

struct span {
    size_t offset, len; /* in the page's text */
    style style;
};

struct page {
    int width;
    bool ascii;
    int column; /* where the next character goes */
    VEC(char) text;
    VEC(struct span) spans;
    VEC(size_t) line_ends; /* for each finished line, the index after its last span */
};

/* Empties a page, which may be all zeros, and keeps its memory. */
void page_reset(struct page *page, int width, bool ascii);
void page_free(struct page *page);

void page_put(struct page *page, style text_style, const char *text);
void page_printf(struct page *page, style text_style, const char *format, ...) PRINTF_LIKE(3, 4);
/* Pads or truncates the text to exactly `width` columns, and marks a truncation. A negative width
 * aligns to the right. */
void page_cell(struct page *page, style text_style, const char *text, int width);
/* Puts the text only if all of it fits on the line; returns whether it did. */
bool page_offer(struct page *page, style text_style, const char *format, ...) PRINTF_LIKE(3, 4);
void page_pad(struct page *page, style text_style, int column);
void page_newline(struct page *page);
/* Puts the text and ends the line. */
void page_line(struct page *page, style text_style, const char *format, ...) PRINTF_LIKE(3, 4);
/* Word-wraps the text into at most `lines` lines, and ends the last one. Continuation lines are
 * indented to the starting column, if that is in the left half. */
void page_wrap(struct page *page, style text_style, const char *text, int lines);

/* A bar of `width` columns, filled to `share`. */
void page_bar(struct page *page, style text_style, double share, int width);
/* One column of a graph, filled from the bottom to `share`. */
void page_level(struct page *page, style text_style, double share);

/* Copies a finished line of another page, without ending the line. */
void page_copy(struct page *page, const struct page *from, size_t line);
/* Gives the unfinished line, padded to the right edge, one style. */
void page_highlight(struct page *page, style text_style);

static inline size_t page_line_start(const struct page *page, size_t line)
{
    return line ? page->line_ends.at[line - 1] : 0;
}

static inline int page_room(const struct page *page)
{
    return page->width - page->column;
}

/* Writes the finished lines without styles or trailing spaces. */
void page_write(const struct page *page, FILE *file);
