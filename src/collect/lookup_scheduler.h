/* Tracks the wait that each thread is in, and decides which look-ups to request for it and when. */
#pragma once

#include "budgeted_worker.h"
#include "busy_threads.h"

/* What the look-ups of one process have in common. */
struct lookup_process {
    pid_t pid;
    uint64_t image;
    bool may_read;                      /* as in struct job */
    struct token_bucket queued_reads;   /* reads that may still queue for its mmap_lock */
    bool has_language;                  /* its stacks are read from a runtime too ... */
    struct token_bucket language_reads; /* ... and this limits those of brief waits */
};

struct lookup_process lookup_process_new(pid_t pid, uint64_t image);
/* A job of no kind yet, about the thread and its current call. */
struct job lookup_process_job(const struct lookup_process *process,
                              const struct thread_sample *thread);

struct lookup_scheduler;

/* Look-ups of futexes and descriptors go to `resources`; those of stacks and names, to `code`. */
struct lookup_scheduler *lookup_scheduler_new(struct budgeted_worker *resources,
                                              struct budgeted_worker *code);
void lookup_scheduler_free(struct lookup_scheduler *scheduler);

/* For each sample, call the following in this order. */

void lookup_scheduler_advance(struct lookup_scheduler *scheduler, nanos now);
/* Takes a job that a worker has finished or skipped. A lock's owner, or a rechecked peer, is
 * added to the sample's relations. */
void lookup_scheduler_take_result(struct lookup_scheduler *scheduler, struct job *job,
                                  struct sample *sample);
/* Records the name that a runtime has for a thread. Returns whether it is new. */
bool lookup_scheduler_rename_thread(struct lookup_scheduler *scheduler, pid_t tid,
                                    const char *name);
/* Adds the details that have changed for waits that earlier samples reported. */
void lookup_scheduler_add_late_details(struct lookup_scheduler *scheduler, struct sample *sample);
/* Records a live thread's new state, and sets its detail from the cached results. `process` must
 * last until the thread is removed. Returns the thread's record for busy_observe(). */
struct usage *lookup_scheduler_update_thread(struct lookup_scheduler *scheduler,
                                             struct lookup_process *process,
                                             struct thread_sample *thread);
void lookup_scheduler_remove_thread(struct lookup_scheduler *scheduler, pid_t tid);
void lookup_scheduler_remove_process(struct lookup_scheduler *scheduler,
                                     const struct lookup_process *process);
/* Adds the look-ups that are due to the workers' batches. */
void lookup_scheduler_request(struct lookup_scheduler *scheduler);
bool lookup_scheduler_has_thread(const struct lookup_scheduler *scheduler, pid_t tid);
