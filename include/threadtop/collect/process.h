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
