/* Reads the demand on a thread of its own, as often as a CPU budget allows. */
#pragma once

#include "threadtop/evidence/sample.h"

struct demand_worker;

/* `budget` is a share of one CPU. */
struct demand_worker *demand_worker_new(double budget);
/* If a reading is under way, its thread is left to free the worker. */
void demand_worker_free(struct demand_worker *worker);

/* Call it with every sample. Adds a reading that has finished, or starts one that is due. */
void demand_worker_annotate(struct demand_worker *worker, struct sample *sample);
/* As inspector_cpu(). */
nanos demand_worker_cpu(const struct demand_worker *worker, bool counted);
