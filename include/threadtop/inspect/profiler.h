/* Catches running threads in user space, with perf events on the software CPU clock. */
#pragma once

#include "threadtop/inspect/unwind.h"

/* All zeros is one that samples nothing. */
struct profiler {
    VEC(struct event_ring) rings;
    VEC(uint8_t) record;
};

/* Adds to the batch what was caught since the last call, then samples just the threads of its
 * JOB_PROFILE jobs. */
void profiler_turn(struct profiler *profiler, struct unwinder *unwinder, target_list *targets,
                   struct batch *batch);
void profiler_free(struct profiler *profiler);
