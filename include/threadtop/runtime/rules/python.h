/* What CPython's rules and its reader must agree on. */
#pragma once

#include <stdbool.h>

/* The function of the frame that the reader adds while the cycle collector runs. A stripped
 * interpreter has no name for it. */
#define PYTHON_GC_FRAME "[gc]"
/* The function that stands for Python frames that were gone before they could be read. */
#define PYTHON_UNREAD_FRAME "[Python code]"

/* The file that the reader gives to the interpreter's own functions. It makes them library code,
 * which they are not where there are no Python frames to be a wait's site. */
#define PYTHON_BUILTIN_FILE "<built-in>"

/* Whether a source file is part of the standard library. Installed packages are not. */
bool python_is_standard_library(const char *file);
