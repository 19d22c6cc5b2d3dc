/* The lines of a file or pipe, compressed or not, without ever blocking.
 * zlib's reads do block, so a thread makes them and passes the text on. */
#pragma once

#include "threadtop/base/error.h"

struct inflow;

/* Takes over the descriptor. */
struct inflow *inflow_new(int fd, struct error *error);
void inflow_free(struct inflow *inflow);

enum flow {
    FLOW_LINE,
    FLOW_WAIT,    /* until inflow_fd() is readable */
    FLOW_END,     /* `line` is what followed the last newline */
    FLOW_DAMAGED, /* the error says how */
};

/* A line that is longer than `longest` comes back cut, but still longer. */
enum flow inflow_next(struct inflow *inflow, size_t longest, const char **line, size_t *len,
                      struct error *error);
int inflow_fd(const struct inflow *inflow);
/* The share of a regular file that has been read; NAN for a pipe. */
double inflow_progress(const struct inflow *inflow);
