/* A one-line error message, returned to a caller that can print it. */
#pragma once

#include "threadtop/base/mem.h"

#include <stdbool.h>

struct error {
    char message[512];
};

void error_format(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Sets the message and yields false: `return FAIL(error, ...)`. */
#define FAIL(error, ...) (error_format(error, __VA_ARGS__), false)
