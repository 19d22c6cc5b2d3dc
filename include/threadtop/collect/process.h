/* Samples all the threads of one process, at a cost that follows the active ones. */
#pragma once

#include "threadtop/base/error.h"
#include "threadtop/collect/task.h"

struct process;

/* `first` is EVENT_BORN if all of the process's life falls within the watch, else EVENT_FOUND. */
struct process *process_new(struct reader *reader, pid_t pid, enum event first,
                            struct error *error);
void process_free(struct process *process);

/* Adds the process and its changed threads to `sample`. `thorough` reads every thread.
 * Returns false once the process has exited; that sample is its last. */
bool process_sample(struct process *process, struct sample *sample, bool thorough);
pid_t process_id(const struct process *process);
bool process_is_zombie(const struct process *process);
/* Has a thread read in every sample for a while. */
void process_attend(struct process *process, pid_t tid);
/* Adds the CPUs that its threads may use. */
void process_add_cpus(const struct process *process, cpu_set_t *all);

/* The kernel adds a child's CPU time to its parent's account when it is waited for. What is more
 * than was seen of that child is added to the parent's own time in `sample`. Call the first for
 * each child that has ended in a sample, and then the second for each process. */
void process_credit_parent(const struct process *child, const struct map *processes);
void process_add_reaped(struct process *process, struct process_sample *sample);
