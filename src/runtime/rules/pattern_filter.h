/* A quick test that rules out most patterns before fnmatch(3) sees them: every three consecutive
 * characters that a pattern requires must occur in the text. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PATTERN_FILTER_BITS = 1 << 14 };

/* A Bloom filter of the trigrams in some texts. All zeros is empty. */
struct pattern_filter {
    uint8_t bits[PATTERN_FILTER_BITS / 8];
};

void pattern_filter_add(struct pattern_filter *filter, const char *text);
/* False only if the pattern matches none of the texts. It may use the groups of FNM_EXTMATCH, but
 * no brackets or backslashes. */
bool pattern_filter_passes(const struct pattern_filter *filter, const char *pattern);
