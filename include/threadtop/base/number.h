/* Parses numbers that the user has typed. Each returns false unless the whole text is valid. */
#pragma once

#include <stdbool.h>

/* A number from 0 to 1e8. A decimal comma is accepted unless it could be a thousands separator.
 * `unit`, such as "%", may follow. */
bool number_decimal(const char *text, const char *unit, double *value);
/* A time: in seconds, with units of d, h, m, s and ms as in 1m30s, or as M:SS or H:MM:SS. */
bool number_seconds(const char *text, double *seconds);
bool number_whole(const char *text, long min, long max, long *value);
