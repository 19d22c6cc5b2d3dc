/* Where samples come from. */
#pragma once

#include "events.h"
#include "options.h"

struct source {
    /* The next sample, or NULL if none is ready. `last` asks for a final sample at once. At its end
     * a source sets `ended`; if that is due to an error, it also sets `failed` and `error`. */
    const struct sample *(*next)(struct source *source, bool last, struct error *error);
    void (*free)(struct source *source);
    /* Starts or stops following descendants, and sets `follows` to the result. Returns false if the
     * target has exited. NULL for a recording. */
    bool (*toggle_children)(struct source *source, bool *follows);
    nanos due; /* call `next` at this time on the monotonic clock ... */
    int fd;    /* ... or when this is readable; may be -1 */
    /* The fraction that has been read. NULL unless the source is a recording in a regular file. */
    double (*progress)(const struct source *source);
    bool ended, failed;
    bool cut_short;     /* the recording is truncated, or is damaged after its first sample */
    struct error cause; /* why and where it was cut short */
};

/* Watches the processes with these ids, or else the command. */
struct source *source_live(const struct options *options, const pid_t *pids, size_t count,
                           const struct events *events, struct error *error);
struct source *source_replay(const struct options *options, struct error *error);
