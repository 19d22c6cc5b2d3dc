/* Where reports and messages go. Writing never blocks: see sink.h. */
#pragma once

#include "sink.h"

#include <stdio.h>

/* All zeros is one that is not open. */
struct output {
    FILE *file; /* feeds the sink, and has no descriptor */
    struct sink *sink;
    int fd;
    const char *name; /* for messages */
    bool by_path;     /* opened here, not an inherited stream */
    bool created, begun;
    bool reader_left; /* the pipe's reader closed it, which is no error; set by output_close */
};

/* Opens `path`, or the stream `otherwise` if `path` is NULL. Call it before the watch, so that a
 * bad path fails early. An existing file is not truncated until output_begin(). */
bool output_open(struct output *output, const char *path, int otherwise, struct error *error);
FILE *output_begin(struct output *output);
/* Waits for all to be written. Removes a file that was created and never begun. */
bool output_close(struct output *output, struct events *events, struct error *error);

/* Writes one line of untrusted text to `file`, which may be NULL, and flushes it. */
void output_line(FILE *file, const char *format, ...) PRINTF_LIKE(2, 3);
