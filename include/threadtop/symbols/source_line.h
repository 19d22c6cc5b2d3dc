/* Reads one line of a source file that a process names. */
#pragma once

#include "threadtop/os/target.h"

enum { MAX_SOURCE_LINE = 200 }; /* bytes */

/* Without its indentation. Leaves `text` alone if the line cannot be read. */
void source_line_read(const struct target *target, const char *path, int number,
                      char text[MAX_SOURCE_LINE]);
