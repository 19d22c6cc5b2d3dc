/* What the layout of a table shares with the code that draws it. */
#pragma once

#include "threadtop/report/table.h"

#include <math.h>

enum { NUMBER_SIZE = 32 };

static inline const char *column_format_number(const struct column *column, double value,
                                               char text[NUMBER_SIZE])
{
    snprintf(text, NUMBER_SIZE, "%.*f", column->decimals, value);
    return isnan(value) ? "-" : text;
}
