/* The steps by which history.c takes in a sample. */
#pragma once

#include "threadtop/history/store.h"

/* limits.c. Call limits_add_process() before the process's `quota` is updated. */
void limits_add_process(struct history *history, struct watched_process *process,
                        const struct process_sample *sample);
void limits_add_target(struct history *history, const struct sample *sample);

/* contention.c. Call contention_follow() after any change to a thread's wait. */
void contention_follow(struct history *history, struct thread *thread);
void contention_add_relation(struct history *history, const struct relation *relation);
/* Adds the interval that the sample ends, as things stood at its start. */
void contention_add_interval(struct history *history, const struct sample *sample);
/* NULL if it is not known, has exited or is not watched. */
struct thread *contention_owner(const struct history *history, const struct lock *lock);
bool contention_owner_has_exited(const struct history *history, const struct lock *lock);

/* peers.c. Call peers_follow() after any change to a thread's wait. */
void peers_follow(struct history *history, struct thread *thread);
void peers_add_relation(struct history *history, const struct relation *relation);
/* The latest of the resource that the thread waits on; may be NULL. */
const struct peer_reading *peers_reading(const struct history *history,
                                         const struct thread *thread);
/* The only thread that can end its wait for a thread or a process; NULL if none is known to be. */
const struct thread *peers_awaited_thread(const struct history *history,
                                          const struct thread *thread);

/* incidents.c. Looks for threads that cannot go on, as things stand at the end of a sample. */
void incidents_detect(struct history *history);
/* Call it after any change to a thread's wait. It drops the incidents that the change disproves. */
void incidents_follow(struct history *history, struct thread *thread);

/* wakes.c */
void wakes_add(struct history *history, const struct wake_sample *wake);

/* runtime.c */
void runtimes_add_sample(struct history *history, const struct sample *sample);
void runtimes_end_process(struct history *history, struct watched_process *process);

/* stretches.c. Call it before a thread's account changes; `next` is NULL if it has ended. */
void stretches_report(struct history *history, struct thread *thread,
                      const struct thread_sample *next);

/* concurrency.c. `run_there` is the CPU time that the threads in state R on `own_cpu` have gained.
 */
void concurrency_place(struct history *history, struct thread *thread, bool on_cpu, int cpu);
void concurrency_add_interval(struct history *history, int own_cpu, nanos run_there);
/* In place of that after a gap, in which the target has used `cpu`. */
void concurrency_add_gap(struct history *history, nanos cpu);

/* retention.c keeps the history's memory bounded. */
void retention_run(struct history *history, bool threads_ended);
void retention_free_thread(struct thread *thread);
void retention_free_process(struct watched_process *process);
