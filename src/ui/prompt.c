#include "prompt.h"

#include "threadtop/ui/terminal.h"

#include <limits.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

enum { CONTROL_U = 21, UTF8_TAIL_MASK = 0xc0, UTF8_TAIL = 0x80 };

/* The offset at which the last UTF-8 character begins; 0 for an empty text. */
static size_t last_character(const char *text, size_t len)
{
    size_t start = len ? len - 1 : 0;
    while (start && (text[start] & UTF8_TAIL_MASK) == UTF8_TAIL)
        start--;
    return start;
}

enum answer prompt_input(struct prompt *prompt, int key)
{
    size_t len = strlen(prompt->text);
    if (key == INPUT_ESCAPE || key == CONTROL_U) {
        len = 0;
    } else if (key == INPUT_BACKSPACE) {
        len = last_character(prompt->text, len);
    } else if (key > 0 && iswprint((wint_t)key) && len + MB_LEN_MAX < sizeof prompt->text) {
        size_t added = wcrtomb(prompt->text + len, key, &(mbstate_t){0});
        len += added <= MB_LEN_MAX ? added : 0;
    }
    prompt->text[len] = '\0';
    return key == '\n' ? ANSWER_GIVEN : key == INPUT_ESCAPE ? ANSWER_CANCELLED : ANSWER_PENDING;
}

void prompt_draw(const struct prompt *prompt, struct page *page, const char *label)
{
    page_printf(page, BOLD, "%s: ", label);
    page_put(page, PLAIN, prompt->text);
    page_put(page, REVERSE, " ");
    page_offer(page, DIM, "   Enter Done  Esc Clear");
}
