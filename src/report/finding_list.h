/* The findings in plain text. A few of each kind are spelt out, and the rest are counted. */
#pragma once

#include "threadtop/report/table.h"

/* Spells out at most `max`. The first `in_full` of them have their evidence and advice too. */
void finding_list_put(const struct canvas *canvas, size_t max, size_t in_full);
