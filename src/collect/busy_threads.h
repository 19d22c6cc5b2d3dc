/* Chooses the threads that are worth sampling while they run. */
#pragma once

#include "budgeted_worker.h"

/* One for each thread; all zeros at first. */
struct usage {
    nanos marked_at, run, queued; /* where the current measurement began */
    uint64_t switches;
};

/* All zeros is empty. */
struct busy_threads {
    VEC(struct busy_thread {
        struct job job;
        nanos until;
        double switch_rate;
        double cpus;
    })
    threads;
    nanos began_at, asked_at, drained_at;
    nanos turn_from;  /* when the present turn of profiling, or the pause after it, began */
    double last_turn; /* seconds that the last turn took; sets the length of the pause */
    double switches;  /* for each CPU, in all the turns that were over the allowance */
    bool sampling;
    bool opening; /* the worker has the batch that begins a turn */
};

/* Call it for each changed thread, with a job that identifies the thread. */
void busy_observe(struct busy_threads *busy, struct usage *usage,
                  const struct thread_sample *thread, const struct job *job, nanos now);
void busy_forget(struct busy_threads *busy, pid_t pid);
/* Call it for each sample. When the profiler is due, adds a JOB_PROFILE job for each busy thread to
 * the worker's batch, busiest first. */
void busy_ask(struct busy_threads *busy, struct budgeted_worker *budgeted);
