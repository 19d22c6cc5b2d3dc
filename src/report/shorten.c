#include "threadtop/report/shorten.h"

#include "threadtop/base/text.h"
#include "threadtop/report/describe.h"

#include <string.h>

/* A wait's label is shortened too, if it leaves its target fewer columns than this. */
enum { MIN_TARGET = 21 };

static int width_of(const struct canvas *canvas, const char *text)
{
    return text_width(text, canvas->page->ascii);
}

static const char *ellipsis(const struct canvas *canvas)
{
    return canvas->page->ascii ? "+" : "…";
}

/* The rest of the text, after as few characters as take `columns`. */
static const char *skip_columns(const struct canvas *canvas, const char *text, int columns)
{
    while (*text && columns > 0)
        columns -= text_next(&text, canvas->page->ascii).width;
    return text;
}

static const char *without_middle(const struct canvas *canvas, const char *text, int width)
{
    const char *head_end = skip_columns(canvas, text, (width - 1) / 2);
    int head = width_of(canvas, text) - width_of(canvas, head_end);
    const char *tail = skip_columns(canvas, head_end, width_of(canvas, text) - width + 1);
    return head < width ? arena_printf(canvas->scratch, "%.*s%s%s", (int)(head_end - text), text,
                                       ellipsis(canvas), tail)
                        : text;
}

/* Where even the last part is too long, returns that whole. */
static const char *last_parts(const struct canvas *canvas, const char *text, const char *separators,
                              int width)
{
    if (width_of(canvas, text) <= width)
        return text;
    for (const char *part = text;;) {
        const char *next = part + strcspn(part, separators);
        next += strspn(next, separators);
        if (!*next)
            return part;
        part = next;
        if (width_of(canvas, part) < width)
            return arena_printf(canvas->scratch, "%s%s", ellipsis(canvas), part);
    }
}

const char *shorten_to_end(const struct canvas *canvas, const char *text, const char *separators,
                           int width)
{
    text = last_parts(canvas, text, separators, width);
    return width_of(canvas, text) <= width ? text : without_middle(canvas, text, width);
}

const char *shorten_thread(const struct canvas *canvas, const struct thread_row *row, int width)
{
    const char *title = thread_row_title(row);
    return title ? shorten_to_end(canvas, title, " ", width)
                 : shorten_to_end(canvas, row->name, "", width);
}

const char *shorten_function(const struct canvas *canvas, const char *name, int width)
{
    /* "libfoo.so.1+0x1234" is a file and an offset, and has no namespace. */
    return strstr(name, "+0x") ? shorten_to_end(canvas, name, "", width)
                               : last_parts(canvas, name, ".:", width);
}

/* The name of what it waits for, without the holder or the port. NULL if there is only an address,
 * which tells less than the label. */
static const char *bare_target(const struct wait_row *wait, struct arena *arena)
{
    if (wait->aggregate)
        return NULL;
    if (wait->lock && wait->lock->address)
        return wait->lock->name;
    if (!resource_has_label(&wait->resource))
        return NULL;
    if (wait->resource.name)
        return wait->resource.name;
    return wait->resource.peer.name ? wait->resource.peer.name
                                    : describe_resource(&wait->resource, arena);
}

const char *shorten_wait(const struct canvas *canvas, const struct wait_row *wait, int width)
{
    struct arena *arena = canvas->scratch;
    const char *whole = describe_wait(wait, arena), *label = wait->kind->label;
    if (width_of(canvas, whole) <= width)
        return whole;
    if (wait_row_is_idle(wait)) {
        static const char idle[] = " (idle)";
        return arena_printf(arena, "%s%s",
                            shorten_to_end(canvas, label, " ", width - (int)strlen(idle)), idle);
    }
    const char *target = bare_target(wait, arena);
    if (!target)
        return shorten_to_end(canvas, label, " ", width);
    int needed = width_of(canvas, target) < MIN_TARGET ? width_of(canvas, target) : MIN_TARGET;
    label = last_parts(canvas, label, " ", width - needed - 1);
    if (width_of(canvas, label) > width / 2 && width_of(canvas, label) + needed >= width)
        label = shorten_to_end(canvas, label, "", width / 2);
    int room = width - width_of(canvas, label) - 1;
    return arena_printf(arena, "%s %s", label,
                        shorten_to_end(canvas, target, strchr(target, '/') ? "/" : ".:", room));
}
