/* Writes Trace Event JSON for Perfetto as the watch goes on, so that memory does not grow. */
#pragma once

#include "threadtop/history/history.h"

#include <stdio.h>

struct tracer;

/* Begins the file. */
struct tracer *tracer_new(FILE *file, const struct history *history);
/* The history's observer; `context` is the tracer. */
void tracer_add_stretch(void *context, const struct stretch *stretch);
/* Call it after each sample. */
void tracer_step(struct tracer *tracer, const struct sample *sample);
/* Ends the file. Call history_end_observing() first. */
void tracer_free(struct tracer *tracer);
