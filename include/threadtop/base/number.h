/* Numbers as people type them. Each returns false unless the whole text is one. */
#pragma once

#include <stdbool.h>

/* Not negative and not huge. A decimal comma is taken too, unless it could group thousands.
 * `unit`, such as "%", may follow. */
bool number_decimal(const char *text, const char *unit, double *value);
/* A time: in seconds, with units of d, h, m, s and ms as in 1m30s, or as M:SS or H:MM:SS. */
bool number_seconds(const char *text, double *seconds);
bool number_whole(const char *text, long min, long max, long *value);
