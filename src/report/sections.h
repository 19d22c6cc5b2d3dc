/* Shares a limited number of lines among the sections of a report. */
#pragma once

#include "threadtop/report/table.h"

struct section {
    /* Puts the section with at most `items` findings, rows or the like. */
    void (*put)(const struct canvas *canvas, const void *report, size_t items);
    size_t min, max; /* items; it gets `min` even if the lines run out */
    size_t per_turn; /* items that it gains before the next section's turn */
};

/* Puts the sections in order. They take turns to gain items, for as long as those fit. */
void sections_put(const struct canvas *canvas, const struct section *sections, size_t count,
                  const void *report, size_t max_lines);
