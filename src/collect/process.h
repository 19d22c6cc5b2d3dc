/* Samples all the threads of one process, at a cost in proportion to the active ones. */
#pragma once

#include "task.h"
#include "threadtop/base/error.h"

struct delegation;
struct process;

/* `first` is EVENT_BORN if all of the process's life falls within the watch, else EVENT_FOUND. */
struct process *process_new(struct reader *reader, pid_t pid, enum event first,
                            struct error *error);
void process_free(struct process *process);

/* Reads the threads that may have changed, or with `thorough` every one. It may be repeated. */
void process_read(struct process *process, bool thorough);
/* Adds the process and its changed threads to `sample`. Returns false once the process has exited;
 * that sample is its last. */
bool process_report(struct process *process, struct sample *sample, bool thorough);
/* After process_report() has returned true: makes that sample the process's last all the same. */
void process_drop(struct process *process, struct sample *sample);
pid_t process_parent(const struct process *process);
pid_t process_id(const struct process *process);
bool process_is_zombie(const struct process *process);
/* Makes a thread active, so that it is read in every sample for a while. */
void process_activate_thread(struct process *process, pid_t tid);
/* Adds the CPUs that its threads may use. */
void process_add_cpus(const struct process *process, cpu_set_t *all);
/* As delegation_check(). */
bool process_delegates(struct process *process, struct delegation *delegation);
/* For a process whose children are followed only from now on. The CPU time of those that it has
 * reaped so far would otherwise all fall in the next sample. */
void process_skip_past_children(struct process *process);

/* These do the accounting that child_time.h describes. Within a sample, call them in this order. */

/* For a child that has just been found, and was born in the `interval` before. */
void process_record_birth(struct process *child, const struct process *parent, nanos interval);
/* For a child that has ended. */
void process_credit_parent(const struct process *child, struct process *parent);
/* For each process whose children are followed. */
void process_count_reaped_children(struct process *process);
/* The CPU time so far of its children that no sample has shown, while they were followed. */
nanos process_unseen_children(const struct process *process);
/* The CPU time, its own and its children's, that samples have counted. The kernel adds the same
 * time to the parent's total when the process is reaped. */
nanos process_seen_cpu(const struct process *process);
