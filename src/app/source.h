/* Where samples come from. */
#pragma once

#include "events.h"
#include "options.h"

struct source {
    /* The next sample, or NULL if none is ready. `last` asks for a closing one at once. A source
     * that has no more sets `ended`, and also `failed` and the error if that is not as it should.
     */
    const struct sample *(*next)(struct source *source, bool last, struct error *error);
    void (*free)(struct source *source);
    nanos due; /* call `next` at this time on the monotonic clock ... */
    int fd;    /* ... or when this is readable; may be -1 */
    /* The share that has been read, for a recording that is all there; else the function is NULL.
     */
    double (*progress)(const struct source *source);
    bool ended, failed;
    bool cut_short;     /* it is a recording that stops short, or is damaged after a sample */
    struct error cause; /* of that, and where */
};

/* Watches the processes with these ids, or else the command. */
struct source *source_live(const struct options *options, const pid_t *pids, size_t count,
                           const struct events *events, struct error *error);
struct source *source_replay(const struct options *options, struct error *error);
