#include "line_table.h"

#include <limits.h>
#include <stdbool.h>

enum { INSTRUCTION_SIZE = 2, NO_LINE_IN_3_10 = -128 };

/* From 3.11 an entry starts with a byte that has its top bit set, then four bits for its form and
 * three for the number of instructions, less one. */
enum { ENTRY_START = 0x80, FORM_SHIFT = 3, FORM_MASK = 15, LENGTH_MASK = 7 };
enum { FORM_SAME_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG = 14, FORM_NO_LINE = 15 };

static int as_line(int64_t line)
{
    return line > 0 && line <= INT_MAX ? (int)line : 0;
}

/* Each pair of bytes is a step in the bytecode, and the step in lines that is taken there. */
static int line_to_3_9(const struct py_line_table *table, uint32_t offset)
{
    int64_t line = table->first_line;
    uint64_t start = 0;
    for (size_t i = 0; i + 1 < table->size; i += 2) {
        start += table->bytes[i];
        if (start > offset)
            break;
        line += (int8_t)table->bytes[i + 1];
    }
    return as_line(line);
}

/* Each pair of bytes is the length of a range of bytecode, and the step in lines that leads to it.
 */
static int line_in_3_10(const struct py_line_table *table, uint32_t offset)
{
    int64_t line = table->first_line;
    uint64_t end = 0;
    for (size_t i = 0; i + 1 < table->size; i += 2) {
        bool has_line = (int8_t)table->bytes[i + 1] != NO_LINE_IN_3_10;
        line += has_line ? (int8_t)table->bytes[i + 1] : 0;
        end += table->bytes[i];
        if (offset < end)
            return has_line ? as_line(line) : 0;
    }
    return -1;
}

/* Six bits a byte, lowest first, while bit 6 is set. The lowest bit of the result is the sign. */
static int64_t signed_varint(const struct py_line_table *table, size_t at)
{
    enum { BITS = 6, MORE = 1 << BITS, MAX_BITS = 36 };
    uint64_t value = 0;
    for (unsigned shift = 0; at < table->size && shift < MAX_BITS; shift += BITS, at++) {
        value |= (uint64_t)(table->bytes[at] & (MORE - 1)) << shift;
        if (!(table->bytes[at] & MORE))
            break;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

static int line_from_3_11(const struct py_line_table *table, uint32_t offset)
{
    int64_t line = table->first_line;
    uint64_t end = 0;
    for (size_t i = 0; i < table->size; i++) {
        if (!(table->bytes[i] & ENTRY_START))
            continue;
        int form = table->bytes[i] >> FORM_SHIFT & FORM_MASK;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += signed_varint(table, i + 1);
        else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_SAME_LINE;
        end += (uint64_t)((table->bytes[i] & LENGTH_MASK) + 1) * INSTRUCTION_SIZE;
        if (offset < end)
            return form == FORM_NO_LINE ? 0 : as_line(line);
    }
    return -1;
}

int py_line_at(const struct py_line_table *table, uint32_t offset)
{
    if (table->minor >= 11)
        return line_from_3_11(table, offset);
    return table->minor == 10 ? line_in_3_10(table, offset) : line_to_3_9(table, offset);
}
