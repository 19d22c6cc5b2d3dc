#include "threadtop/base/json.h"

#include "threadtop/base/mem.h"

#include <math.h>
#include <string.h>

enum { FIGURE_SCALE = 10000, DIGITS = 14, UTF8_MAX = 4 };

/* The length of the UTF-8 character at `text`, or 0 if it is malformed. It asks Jansson, because
 * the C library's decoder depends on the locale. */
static size_t valid_length(const char *text)
{
    for (size_t len = 1; len <= UTF8_MAX && text[len - 1]; len++) {
        json_t *character = json_stringn(text, len);
        if (character) {
            json_decref(character);
            return len;
        }
    }
    return 0;
}

json_t *json_text(const char *text)
{
    static const char replacement[] = "\xef\xbf\xbd";
    json_t *value = text ? json_string(text) : json_null();
    if (value || !text)
        return value;
    char *repaired = mem_zeroed(strlen(text) + 1, sizeof replacement - 1);
    for (char *end = repaired; *text;) {
        size_t len = valid_length(text);
        end = len ? mempcpy(end, text, len) : stpcpy(end, replacement);
        text += len ? len : 1;
    }
    value = json_string(repaired);
    free(repaired);
    return value;
}

json_t *json_figure(double value)
{
    return isfinite(value) ? json_real(round(value * FIGURE_SCALE) / FIGURE_SCALE) : json_null();
}

void json_emit(json_t *value, FILE *file, size_t flags)
{
    json_dumpf(value, file, flags | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(DIGITS));
    json_decref(value);
}
