/* Catches running threads in user space, with perf events on the software CPU clock.
 *
 * Each sampled thread needs a ring buffer of locked memory. Where there are more busy threads than
 * rings, the busiest keep a quarter of the rings and the others take turns with the rest. */
#pragma once

#include "threadtop/symbols/unwind.h"

/* All zeros is one that samples nothing. */
struct profiler {
    VEC(struct event_ring) rings;
    VEC(uint8_t) record;
    pid_t last_turn; /* turns go round in order of thread id */
    size_t granted;  /* how many rings were open when the kernel last refused one */
    nanos retry_at;  /* until then, no more than that are asked for */
    uint64_t random;
};

/* Adds to the batch what was caught since the last call, then samples the threads of its
 * JOB_PROFILE jobs, which come busiest first. They get MISSING_PERF_RINGS if no ring can be had. */
void profiler_turn(struct profiler *profiler, struct unwinder *unwinder, target_list *targets,
                   struct batch *batch);
void profiler_free(struct profiler *profiler);
