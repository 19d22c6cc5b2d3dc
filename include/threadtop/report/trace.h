/* Writes Trace Event JSON for Perfetto as the watch goes on, so that memory does not grow. */
#pragma once

#include "threadtop/history/history.h"

#include <stdio.h>

struct tracer;

/* Begins the file, and has the model report to it. */
struct tracer *tracer_new(FILE *file, struct history *history);
/* Call it after each sample. */
void tracer_step(struct tracer *tracer);
/* Ends the file. */
void tracer_free(struct tracer *tracer);
