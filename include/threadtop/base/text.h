/* Turns untrusted bytes into text that is safe to show, and measures it. */
#pragma once

#include "threadtop/base/mem.h"

#include <stdbool.h>
#include <stddef.h>

/* Sets LC_CTYPE to UTF-8, and leaves the format of numbers alone. Call it once, at startup. Returns
 * whether the user's own locale is UTF-8, and so whether the terminal can show it. */
bool text_init(void);

/* One character as it may be shown. */
struct glyph {
    const char *bytes;
    size_t len;
    int width; /* in terminal columns */
};

/* Consumes the next character of *text, which must not be at its end. Returns "?" for one that is
 * malformed, is a control character or (with `ascii`) is not ASCII. */
struct glyph text_next(const char **text, bool ascii);
int text_width(const char *text, bool ascii);

/* Whether `word` is in a list separated by spaces. An entry's final '*' matches any ending. */
bool text_listed(const char *list, const char *word);

/* The word as it is typed in a shell: quoted if need be. */
const char *text_shell_word(const char *word, struct arena *arena);

/* "SIGSEGV", or "signal 40" for one that has no name. */
const char *text_signal(int number, struct arena *arena);

static inline const char *text_plural(double count)
{
    return count == 1 ? "" : "s";
}
