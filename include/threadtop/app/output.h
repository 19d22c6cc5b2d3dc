/* Where reports go. */
#pragma once

#include "threadtop/base/error.h"

#include <stdio.h>

struct output {
    FILE *file;
    const char *name; /* for messages */
    bool ours;        /* opened here, not a standard stream */
    bool created, begun;
};

/* Opens `path`, or takes `otherwise` if that is NULL. It fails before any time is spent on a
 * watch, but an existing file keeps its content until output_begin(). */
bool output_open(struct output *output, const char *path, FILE *otherwise, struct error *error);
FILE *output_begin(struct output *output);
bool output_flush(struct output *output, struct error *error);
/* Removes a file that was created and never begun. */
void output_close(struct output *output);
