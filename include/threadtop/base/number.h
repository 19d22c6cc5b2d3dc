/* Numbers as people type them. Each returns false unless the whole text is one. */
#pragma once

#include <stdbool.h>

/* Not negative and not huge. A decimal comma is taken too, unless it could group thousands.
 * `unit`, such as "%", may follow. */
bool number_decimal(const char *text, const char *unit, double *value);
/* The same, with an optional unit of ms, s, m or h. */
bool number_seconds(const char *text, double *seconds);
bool number_whole(const char *text, long least, long most, long *value);
