/* Jansson constructors that give valid JSON for any input. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* null for NULL; U+FFFD in place of bytes that are not UTF-8. */
json_t *json_text(const char *text);
/* Rounded to four places; null for NAN. */
json_t *json_figure(double value);
/* Writes a value as ASCII, so that it holds no terminal control codes, and releases it. */
void json_emit(json_t *value, FILE *file, size_t flags);
