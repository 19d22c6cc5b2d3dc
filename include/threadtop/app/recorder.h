/* The file that --record writes. */
#pragma once

#include "threadtop/base/error.h"
#include "threadtop/sample.h"

/* All zeros is one that records nothing. */
struct recorder {
    const char *name;
    int fd;
    bool created;
    struct writer *writer; /* from the first sample on */
    bool reader_left;      /* of a pipe; that is no failure */
};

/* Refuses a regular file that exists. */
bool recorder_open(struct recorder *recorder, const char *path, struct error *error);
bool recorder_add(struct recorder *recorder, const struct sample *sample, struct error *error);
/* Removes a file that never had a sample. */
bool recorder_close(struct recorder *recorder, struct error *error);

/* Whether the file at `path` is this recording, or an earlier one. */
bool recorder_would_lose(const struct recorder *recorder, const char *path);
