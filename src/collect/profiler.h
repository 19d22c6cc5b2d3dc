/* Samples running threads in user space, with perf events on the software CPU clock.
 *
 * Each sampled thread needs a ring buffer of locked memory. Where there are more busy threads than
 * rings, the busiest keep a quarter of the rings and the others take turns with the rest.
 * Nothing here reads a process's memory or mappings, so a held mmap_lock does not block it. */
#pragma once

#include "threadtop/os/perf_ring.h"
#include "threadtop/symbols/unwind.h"
#include "worker.h"

/* All zeros is one that samples nothing. */
struct profiler {
    VEC(struct event_ring) rings;
    pid_t last_turn; /* turns go round in order of thread id */
    size_t granted;  /* how many rings were open when the kernel last refused one */
    nanos retry_at;  /* until then, no more than that are requested */
    uint64_t random;
};

/* A copy of one record, which stays valid if its ring is closed. The caller frees `record`. */
struct perf_sample {
    struct job thread;        /* the JOB_PROFILE job that opened the ring */
    struct snapshot snapshot; /* points into `record` */
    perf_record record;
};

/* Selects the samples that the rings hold now, for profiler_next_sample(). */
void profiler_begin_drain(struct profiler *profiler, const struct batch *batch);
/* Takes the next of them; false if there is none. */
bool profiler_next_sample(struct profiler *profiler, struct perf_sample *sample);

/* Closes and opens rings, so as to sample the threads of the batch's JOB_PROFILE jobs, which come
 * busiest first. The jobs get MISSING_PERF if perf events are refused for their process, and
 * MISSING_PERF_RINGS if no ring can be had. */
void profiler_assign_rings(struct profiler *profiler, struct batch *batch);
/* Takes the job of the next ring that was opened since the last call; false if there is none. */
bool profiler_next_opened(struct profiler *profiler, struct job *thread);
void profiler_free(struct profiler *profiler);
