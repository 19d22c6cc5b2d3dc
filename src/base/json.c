#include "threadtop/base/json.h"

#include "threadtop/base/text.h"

#include <math.h>

enum { FIGURE_SCALE = 10000, DIGITS = 14 };

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    char *repaired = text_repair(text);
    json_t *value = json_string(repaired);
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
