/* The lines of a recording in a file or pipe, compressed or not, without waiting for the pipe.
 * It stops at damage, and withholds any text that may have been decoded from the damaged bytes. */
#pragma once

#include "threadtop/base/error.h"

struct inflow;

/* Takes over the descriptor. */
struct inflow *inflow_new(int fd);
void inflow_free(struct inflow *inflow);

enum flow {
    FLOW_LINE,
    FLOW_WAIT,    /* until the descriptor is readable */
    FLOW_END,     /* `line` is what followed the last newline */
    FLOW_DAMAGED, /* the same, and the error says what is wrong after that */
};

/* A line that is longer than `longest` comes back cut, but still longer. */
enum flow inflow_next(struct inflow *inflow, size_t longest, const char **line, size_t *len,
                      struct error *error);
/* The share of a regular file that has been read; NAN for a pipe. */
double inflow_progress(const struct inflow *inflow);
