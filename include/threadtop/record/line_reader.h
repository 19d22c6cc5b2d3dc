/* The lines of a recording in a file or pipe, compressed or not, without waiting for the pipe.
 * It stops at damage, and withholds any text that may have been decoded from the damaged bytes. */
#pragma once

#include "threadtop/base/error.h"

struct line_reader;

/* Takes over the descriptor. */
struct line_reader *line_reader_new(int fd);
void line_reader_free(struct line_reader *line_reader);

enum flow {
    FLOW_LINE,
    FLOW_WAIT,    /* until the descriptor is readable */
    FLOW_END,     /* `line` is what followed the last newline */
    FLOW_DAMAGED, /* the same, and the error says what is wrong after that */
};

/* A line that is longer than `longest` comes back cut, but still longer. */
enum flow line_reader_next(struct line_reader *line_reader, size_t longest, const char **line,
                           size_t *len, struct error *error);
/* The share of a regular file that has been read; NAN for a pipe. */
double line_reader_progress(const struct line_reader *line_reader);
