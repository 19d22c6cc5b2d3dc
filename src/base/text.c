#include "threadtop/base/text.h"

#include <ctype.h>
#include <langinfo.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>

enum { UTF8_MAX = 4, LAST_CODE_POINT = 0x10ffff, REPLACEMENT = 0xfffd };

bool text_init(void)
{
    setlocale(LC_CTYPE, "");
    if (strcmp(nl_langinfo(CODESET), "UTF-8") == 0)
        return true;
    setlocale(LC_CTYPE, "C"); /* the fallback, on a host with no UTF-8 locale */
    setlocale(LC_CTYPE, "C.UTF-8");
    return false;
}

/* The length of the character at `text`, or 0 if it is malformed. */
static size_t decode(const char *text, wchar_t *wide)
{
    mbstate_t state = {0};
    size_t len = mbrtowc(wide, text, strnlen(text, UTF8_MAX), &state);
    return len > UTF8_MAX || *wide > LAST_CODE_POINT ? 0 : len;
}

/* The C library calls these printable, but they reorder or break the rest of the line. */
static bool is_layout_control(wchar_t wide)
{
    return wide == 0x61c || wide == 0x200e || wide == 0x200f ||
           (wide >= 0x2028 && wide <= 0x202e) || (wide >= 0x2066 && wide <= 0x2069);
}

struct glyph text_next(const char **text, bool ascii)
{
    const char *start = *text;
    if (*start >= ' ' && *start <= '~') {
        ++*text;
        return (struct glyph){start, 1, 1};
    }
    wchar_t wide = 0;
    size_t len = decode(start, &wide);
    *text += len ? len : 1;
    int width =
        len && !ascii && !is_layout_control(wide) && wide != REPLACEMENT ? wcwidth(wide) : -1;
    return width < 0 ? (struct glyph){"?", 1, 1} : (struct glyph){start, len, width};
}

int text_width(const char *text, bool ascii)
{
    int width = 0;
    while (*text)
        width += text_next(&text, ascii).width;
    return width;
}

bool text_listed(const char *list, const char *word)
{
    while (*list) {
        size_t len = strcspn(list, " ");
        bool prefix = len && list[len - 1] == '*';
        if (strncmp(list, word, len - prefix) == 0 && (prefix || word[len] == '\0'))
            return true;
        list += len + (list[len] == ' ');
    }
    return false;
}

const char *text_signal(int number, struct arena *arena)
{
    const char *name = sigabbrev_np(number);
    return name ? arena_printf(arena, "SIG%s", name) : arena_printf(arena, "signal %d", number);
}

const char *text_shell_word(const char *word, struct arena *arena)
{
    const char *end = word;
    while (*end && (isalnum((unsigned char)*end) || strchr("_.:/+-", *end)))
        end++;
    if (!*end)
        return word;
    const char *done = "";
    for (const char *quote; (quote = strchr(word, '\'')); word = quote + 1)
        done = arena_printf(arena, "%s%.*s'\\''", done, (int)(quote - word), word);
    return arena_printf(arena, "'%s%s'", done, word);
}
