/* The file that --record writes. Writing never blocks: see sink.h. */
#pragma once

#include "sink.h"
#include "threadtop/evidence/sample.h"

/* All zeros is one that records nothing. */
struct recorder {
    const char *name;
    struct sink *sink;
    int fd;
    bool created;
    struct writer *writer; /* from the first sample on */
    int failure;           /* the errno that ended the recording, or 0 */
};

/* Refuses a regular file that exists, unless it is an inherited stream. */
bool recorder_open(struct recorder *recorder, const char *path, struct error *error);
/* Sets `failure` if the recording cannot go on, and does nothing after that. */
void recorder_add(struct recorder *recorder, const struct sample *sample);
/* Ends the recording and waits for it to be written, which may set `failure` too. Removes a file
 * that never had a sample. */
void recorder_close(struct recorder *recorder, struct events *events);

/* Whether `path` is a regular file that begins as a recording does. */
bool recorder_recognizes(const char *path);
