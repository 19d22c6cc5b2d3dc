/* Chooses the threads that are worth sampling while they run. */
#pragma once

#include "threadtop/inspect/lane.h"

/* One for each thread; all zeros at first. */
struct usage {
    nanos marked_at, run; /* where the current measurement began */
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
    nanos drained_at;
    bool sampling;
};

/* Call it for each changed thread, with a job that says who it is. */
void busy_observe(struct busy_threads *busy, struct usage *usage,
                  const struct thread_sample *thread, const struct job *job, nanos now);
void busy_forget(struct busy_threads *busy, pid_t pid);
/* Adds the JOB_PROFILE jobs to the lane's batch when a turn of the profiler is due. */
void busy_ask(struct busy_threads *busy, struct lane *lane);
