#include "pattern_filter.h"

#include <stddef.h>

enum { TRIGRAM = 3 };

static unsigned bit_of(const char *trigram)
{
    const unsigned char *bytes = (const unsigned char *)trigram;
    return (bytes[0] * 961U + bytes[1] * 31U + bytes[2]) % PATTERN_FILTER_BITS;
}

void pattern_filter_add(struct pattern_filter *filter, const char *text)
{
    for (; text[0] && text[1] && text[2]; text++) {
        unsigned bit = bit_of(text);
        filter->bits[bit / 8] |= 1U << bit % 8;
    }
}

static bool has_trigram(const struct pattern_filter *filter, const char *trigram)
{
    unsigned bit = bit_of(trigram);
    return filter->bits[bit / 8] & 1U << bit % 8;
}

/* Tests the pattern at `*cursor`. Inside a group that is one alternative, and the cursor is left on
 * the '|' or ')' that ends it. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by the nesting of the rules' own patterns */
static bool may_match(const struct pattern_filter *filter, const char **cursor, bool in_group)
{
    bool possible = true;
    size_t literal_len = 0;
    const char *at = *cursor;
    for (; *at && *at != '|' && *at != ')' && (possible || in_group); at++) {
        if (at[1] == '(') {
            bool group_passes = *at != '@' && *at != '+'; /* the others require no text */
            at++;
            do {
                at++;
                group_passes |= may_match(filter, &at, true);
            } while (*at == '|');
            possible &= group_passes;
            literal_len = 0;
        } else if (*at == '*' || *at == '?') {
            literal_len = 0;
        } else if (possible && ++literal_len >= TRIGRAM) {
            possible = has_trigram(filter, at + 1 - TRIGRAM);
        }
    }
    *cursor = at;
    return possible;
}

bool pattern_filter_passes(const struct pattern_filter *filter, const char *pattern)
{
    return may_match(filter, &pattern, false);
}
