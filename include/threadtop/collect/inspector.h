/* Adds to samples what takes a slow look-up: locks, descriptors, stacks, names and demand.
 *
 * The look-ups run on two workers, one for resources and one for code, so that loading symbols
 * delays no finding. A third reads sockets. A look-up can block for ever, and nothing here waits
 * for one. */
#pragma once

#include "threadtop/evidence/sample.h"

struct inspector;

/* `budget` is the share of one CPU that look-ups may use. With `thorough`, every goroutine is
 * read, however many there are. */
struct inspector *inspector_new(double budget, bool thorough);
/* This frees the stacks that it has put in samples. */
void inspector_free(struct inspector *inspector);

/* Call it with every sample, in order. */
void inspector_annotate(struct inspector *inspector, struct sample *sample);
/* Whether a live thread with this id is under watch. */
bool inspector_has_thread(const struct inspector *inspector, pid_t tid);
/* The workers' CPU time in the batches that they have finished. What is `counted` against the
 * budget leaves out loading symbols, and an allowance for the first look-ups. */
nanos inspector_cpu(const struct inspector *inspector, bool counted);
