/* Decodes a code object's table of line numbers, in each of its three formats. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct py_line_table {
    int minor; /* the version of Python 3 */
    int first_line;
    const uint8_t *bytes;
    size_t size;
};

/* The line of the instruction at a byte offset in the bytecode. 0 if it has none, and -1 if the
 * table does not reach it. */
int py_line_at(const struct py_line_table *table, uint32_t offset);
