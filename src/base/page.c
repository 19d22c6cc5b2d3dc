#include "threadtop/base/page.h"

#include "threadtop/base/text.h"

#include <math.h>
#include <string.h>

enum { FORMAT_SIZE = 4096 }; /* wider than any terminal */

void page_reset(struct page *page, int width, bool ascii)
{
    page->width = width;
    page->ascii = ascii;
    page->column = 0;
    page->text.len = page->spans.len = page->line_ends.len = 0;
}

void page_free(struct page *page)
{
    VEC_FREE(page->text);
    VEC_FREE(page->spans);
    VEC_FREE(page->line_ends);
}

static void append(struct page *page, style text_style, struct glyph glyph)
{
    bool fresh = page->spans.len == page_line_start(page, page->line_ends.len);
    if (fresh || page->spans.at[page->spans.len - 1].style != text_style)
        VEC_PUSH(page->spans, (struct span){page->text.len, 0, text_style});
    char *text = VEC_RESERVE(page->text, page->text.len + glyph.len + 1);
    *(char *)mempcpy(text + page->text.len, glyph.bytes, glyph.len) = '\0';
    page->text.len += glyph.len;
    page->spans.at[page->spans.len - 1].len += glyph.len;
    page->column += glyph.width;
}

/* Puts the text up to `end`, or as much of it as fits before column `edge`. */
static void put_range(struct page *page, style text_style, const char *text, const char *end,
                      int edge)
{
    edge = edge < page->width ? edge : page->width;
    while (text < end) {
        struct glyph glyph = text_next(&text, page->ascii);
        if (page->column + glyph.width > edge)
            return;
        append(page, text_style, glyph);
    }
}

/* Puts the text. If it would pass column `edge`, truncates it and marks the cut. */
static void put_with_ellipsis(struct page *page, style text_style, const char *text, int edge)
{
    edge = edge < page->width ? edge : page->width;
    bool cut = page->column + text_width(text, page->ascii) > edge;
    put_range(page, text_style, text, text + strlen(text), edge - cut);
    const char *mark = page->ascii ? "+" : "…";
    if (cut && page->column < edge)
        append(page, text_style, (struct glyph){mark, strlen(mark), 1});
}

void page_put(struct page *page, style text_style, const char *text)
{
    put_with_ellipsis(page, text_style, text, page->width);
}

#define FORMAT_INTO(text, format)                                                                  \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        vsnprintf(text, sizeof(text), format, args);                                               \
        va_end(args);                                                                              \
    } while (0)

void page_printf(struct page *page, style text_style, const char *format, ...)
{
    char text[FORMAT_SIZE];
    FORMAT_INTO(text, format);
    page_put(page, text_style, text);
}

bool page_offer(struct page *page, style text_style, const char *format, ...)
{
    char text[FORMAT_SIZE];
    FORMAT_INTO(text, format);
    bool fits = text_width(text, page->ascii) <= page_room(page);
    if (fits)
        page_put(page, text_style, text);
    return fits;
}

void page_line(struct page *page, style text_style, const char *format, ...)
{
    char text[FORMAT_SIZE];
    FORMAT_INTO(text, format);
    page_put(page, text_style, text);
    page_newline(page);
}

void page_pad(struct page *page, style text_style, int column)
{
    while (page->column < column && page->column < page->width)
        append(page, text_style, (struct glyph){" ", 1, 1});
}

void page_cell(struct page *page, style text_style, const char *text, int width)
{
    int edge = page->column + abs(width);
    if (width < 0)
        page_pad(page, text_style, edge - text_width(text, page->ascii));
    put_with_ellipsis(page, text_style, text, edge);
    page_pad(page, text_style, edge);
}

void page_newline(struct page *page)
{
    VEC_PUSH(page->line_ends, page->spans.len);
    page->column = 0;
}

/* Where to end a line of `room` columns: at a space if there is one, and always after at least one
 * character. */
static const char *find_break(const char *text, int room, bool ascii)
{
    const char *space = NULL;
    for (const char *at = text;;) {
        const char *before = at;
        if (!*at)
            return at;
        if (*at == ' ' && at > text)
            space = at;
        room -= text_next(&at, ascii).width;
        if (room < 0)
            return space ? space : before > text ? before : at;
    }
}

void page_wrap(struct page *page, style text_style, const char *text, int lines)
{
    int indent = page->column < page->width / 2 ? page->column : 0;
    for (; lines > 1; lines--) {
        const char *end = find_break(text, page_room(page), page->ascii);
        if (!*end)
            break;
        put_range(page, text_style, text, end, page->width);
        page_newline(page);
        page_pad(page, PLAIN, indent);
        text = end + strspn(end, " ");
    }
    page_put(page, text_style, text);
    page_newline(page);
}

/* Scales a share to `steps`. A share of 0.5% or more gets at least one step. */
static int steps_of(double share, int steps)
{
    const double visible = 0.005;
    return share >= visible ? (int)fmax(1, round(fmin(share, 1) * steps)) : 0;
}

void page_bar(struct page *page, style text_style, double share, int width)
{
    int filled = steps_of(share, width);
    for (int i = 0; i < width; i++) {
        if (i < filled)
            page_put(page, text_style, page->ascii ? "#" : "█");
        else
            page_put(page, DIM, page->ascii ? "." : "░");
    }
}

void page_level(struct page *page, style text_style, double share)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const marks[] = {" ", "_", ".", ":", "-", "=", "+", "*", "#"};
    page_put(page, text_style,
             (page->ascii ? marks : blocks)[steps_of(share, ARRAY_LEN(blocks) - 1)]);
}

void page_copy(struct page *page, const struct page *from, size_t line)
{
    for (size_t i = page_line_start(from, line); i < from->line_ends.at[line]; i++) {
        const struct span *span = &from->spans.at[i];
        const char *text = from->text.at + span->offset;
        put_range(page, span->style, text, text + span->len, page->width);
    }
}

void page_highlight(struct page *page, style text_style)
{
    page_pad(page, text_style, page->width);
    for (size_t i = page_line_start(page, page->line_ends.len); i < page->spans.len; i++)
        page->spans.at[i].style = text_style;
}

void page_write(const struct page *page, FILE *file)
{
    for (size_t line = 0; line < page->line_ends.len; line++) {
        size_t first = page_line_start(page, line), end = page->line_ends.at[line];
        if (end > first) {
            size_t from = page->spans.at[first].offset;
            size_t to = page->spans.at[end - 1].offset + page->spans.at[end - 1].len;
            while (to > from && page->text.at[to - 1] == ' ')
                to--;
            fwrite(page->text.at + from, 1, to - from, file);
        }
        fputc('\n', file);
    }
}
