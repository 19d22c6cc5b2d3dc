/* Turns untrusted bytes into text that is safe to show, and measures it. */
#pragma once

#include "threadtop/base/mem.h"

#include <stdbool.h>
#include <stddef.h>

/* Makes the process decode UTF-8, leaving the format of numbers alone. Call it once, first.
 * Returns whether the user's own locale is UTF-8, and so whether the terminal can show it. */
bool text_init(void);

/* One character as it may be shown. */
struct glyph {
    const char *bytes;
    size_t len;
    int width; /* in terminal columns */
};

/* Takes the next character off *text, which must not be at its end. One that is malformed, could
 * drive a terminal or (with `ascii`) is not ASCII comes back as "?". */
struct glyph text_next(const char **text, bool ascii);
int text_width(const char *text, bool ascii);

/* Whether `word` is in a list separated by spaces. An entry's final '*' matches any ending. */
bool text_listed(const char *list, const char *word);

/* "SIGSEGV", or "signal 40" for one that has no name. */
const char *text_signal(int number, struct arena *arena);

static inline const char *text_plural(double count)
{
    return count == 1 ? "" : "s";
}
