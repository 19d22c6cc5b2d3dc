/* Adds to samples who has woken their threads. A thread of its own traces the whole machine in
 * turns, with pauses that keep the cost to every process small. Without the privilege it adds
 * nothing. */
#pragma once

#include "threadtop/evidence/sample.h"

struct wake_tracer;

struct wake_tracer *wake_tracer_new(void);
/* `tracer` may be NULL. */
void wake_tracer_free(struct wake_tracer *tracer);

/* Adds the wake-ups of the last turn, if one has ended, for the threads that `is_watched`. */
void wake_tracer_annotate(struct wake_tracer *tracer, struct sample *sample,
                          bool (*is_watched)(const void *context, pid_t tid), const void *context);
nanos wake_tracer_cpu(const struct wake_tracer *tracer);

/* The pause after a turn with this many wake-ups on the machine, which took this much of our CPU.
 */
nanos wake_tracer_pause(nanos turn, size_t wakes, nanos cpu);
