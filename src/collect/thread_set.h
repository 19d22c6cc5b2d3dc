/* The threads of one process. An active thread has run lately and is read in every sample. A parked
 * one has not, and is read only by woken_search and parked_rescan. */
#pragma once

#include "task.h"

struct thread_set {
    struct task_dir dir;
    char name[NAME_SIZE]; /* the main thread's */
    nanos now;
    nanos counted_cpu;           /* CPU time seen in threads' counters */
    nanos quiet_at;              /* when it was last certain that no parked thread had run */
    nanos listed_at;             /* when all its threads were last listed */
    cpu_set_t cpus;              /* that any thread may use */
    struct condition condition;  /* as it is reported of each thread */
    enum event new_thread_event; /* how a new thread is reported */

    struct map by_tid;         /* the live ones */
    VEC(struct task *) tasks;  /* with those that have gone since the last report */
    VEC(struct task *) active; /* likewise */
    struct task *last_parked;  /* the other tasks, linked in the order of their parking */
    struct task *
        after_last_woken; /* the successor in that list of the last thread that woke; may be NULL */
    size_t rescan_index;  /* parked_rescan's position in `tasks` */
    bool has_gone_tasks;
    VEC(struct task *) to_report; /* for the next report */
    VEC(pid_t) exited;            /* likewise */
};

static inline bool task_is_gone(const struct task *task)
{
    return task->seen.event == EVENT_GONE;
}

void thread_set_find_new(struct thread_set *set);
/* Polls a task, and updates the set from the result. */
enum reading thread_set_read(struct thread_set *set, struct task *task, bool thorough);
/* Makes the task active, as if it had just run. */
void thread_set_activate(struct thread_set *set, struct task *task);
/* Includes the task in the next report. */
void thread_set_mark_changed(struct thread_set *set, struct task *task);
/* If the condition has changed, includes every task in the next report. */
void thread_set_set_condition(struct thread_set *set, struct condition condition);
/* Adds the threads that have changed to `sample`, and parks those that have not run lately. */
void thread_set_report(struct thread_set *set, struct sample *sample);
void thread_set_close(struct thread_set *set);
