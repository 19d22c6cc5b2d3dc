#include "threadtop/base/error.h"

#include <stdio.h>

void error_format(struct error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(error->message, sizeof error->message, format, args);
    va_end(args);
}
