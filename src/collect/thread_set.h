/* The threads of one process: which there are, which are active, and which have changed. */
#pragma once

#include "task.h"

struct thread_set {
    struct task_dir dir;
    char name[NAME_SIZE]; /* the main thread's */
    nanos now;
    nanos counted_cpu;           /* CPU time seen in threads' counters */
    nanos quiet_at;              /* when it was last certain that no parked thread had run */
    cpu_set_t cpus;              /* that any thread may use */
    struct condition condition;  /* as it is reported of each thread */
    enum event new_thread_event; /* how a thread that turns up is announced */

    struct map by_tid;             /* the live ones */
    VEC(struct task *) tasks;      /* with those that have gone since the last report */
    VEC(struct task *) active;     /* likewise */
    struct task *last_parked;      /* the rest, linked in the order in which they came to rest */
    struct task *after_last_woken; /* the one after the last that woke; may be NULL */
    size_t rescan_index;           /* the patrol's place in `tasks` */
    bool has_gone_tasks;
    VEC(struct task *) to_report; /* for the next report */
    VEC(pid_t) exited;            /* likewise */
};

static inline bool task_is_gone(const struct task *task)
{
    return task->seen.event == EVENT_GONE;
}

void thread_set_find_new(struct thread_set *set);
/* Polls a task, and takes note of what that shows. */
enum reading thread_set_read(struct thread_set *set, struct task *task, bool thorough);
/* Has the task read in every sample for a while. */
void thread_set_activate(struct thread_set *set, struct task *task);
/* Has the task in the next report. */
void thread_set_mark_changed(struct thread_set *set, struct task *task);
/* Has every task in the next report, if this differs from the last. */
void thread_set_set_condition(struct thread_set *set, struct condition condition);
/* Adds the threads that have changed to `sample`, and parks those that have come to rest. */
void thread_set_report(struct thread_set *set, struct sample *sample);
void thread_set_close(struct thread_set *set);
