/* Counts the runnable and the uninterruptible threads of many processes, for the process picker.
 *
 * A round visits each process once, in steps whose size the caller chooses. Of a process whose CPU
 * clock has not moved, it reads only the threads that were in state R or D. So a thread that has
 * been woken shows only once it, or another of its process, has had a CPU. */
#pragma once

#include "threadtop/os/process_list.h"

struct procfs;
struct thread_census;

/* Each is NAN if it is not known. */
struct thread_counts {
    double runnable;        /* mean threads that waited for a CPU, between the last two visits */
    double uninterruptible; /* threads in state D at the last visit */
};

struct thread_census *thread_census_new(const struct procfs *procfs);
void thread_census_free(struct thread_census *census);

/* Forgets all other processes. Does nothing while a round goes on. */
void thread_census_begin_round(struct thread_census *census, const process_list *processes);
bool thread_census_in_round(const struct thread_census *census);
/* Goes on with the round, and reads at most `max_threads` threads. */
void thread_census_step(struct thread_census *census, nanos now, size_t max_threads);

struct thread_counts thread_census_counts(const struct thread_census *census, pid_t pid);
