/* Adds to samples what takes a slow look-up: locks, descriptors, stacks and names.
 *
 * The look-ups run on two worker threads, one for objects and one for code, so that loading symbols
 * holds up no finding. They can hang, and nothing here ever waits for them. */
#pragma once

#include "threadtop/evidence/sample.h"

struct inspector;

/* `budget` is the share of one CPU that look-ups may use. */
struct inspector *inspector_new(double budget);
/* The stacks in its notes last until this call. */
void inspector_free(struct inspector *inspector);

/* Call it with every sample, in order. */
void inspector_annotate(struct inspector *inspector, struct sample *sample);
/* The workers' CPU time in the batches that they have finished. What is `counted` against the
 * budget leaves out loading symbols and the first look at every thread. */
nanos inspector_cpu(const struct inspector *inspector, bool counted);
