/* The file that THREADTOP_DEBUG names, in which the classifier explains its decisions. Writing
 * never blocks: see sink.h. */
#pragma once

#include "sink.h"

#include <stdio.h>

/* All zeros is a log that is turned off. It must not be moved while it is open. */
struct debug_log {
    FILE *file; /* feeds the sink, and has no descriptor; NULL if the log is off */
    struct sink *sink;
    int fd;
    const char *name;
    bool overflowed; /* the backlog passed MAX_BACKLOG, and all later lines were dropped */
};

/* Opens the file for appending. Succeeds with the log off if the variable is unset or empty. */
bool debug_log_open(struct debug_log *log, struct error *error);
/* Waits for the backlog to be written. False if any of the log was lost. */
bool debug_log_close(struct debug_log *log, struct events *events, struct error *error);
