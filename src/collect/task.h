/* Reads one thread's files in /proc/PID/task/TID. */
#pragma once

#include "task_dir.h"

#include <sched.h>

enum task_file { FILE_SCHEDSTAT, FILE_STAT, FILE_SYSCALL, FILE_WCHAN, FILE_STACK, TASK_FILES };

struct task {
    struct thread_sample seen; /* the latest reading */
    char name[NAME_SIZE];
    int fds[TASK_FILES]; /* -1 where none is held */
    uint64_t started;
    nanos stat_at, stat_run; /* when stat was last read, and the CPU time then */
    /* Without schedstat: `ready` is the time in state R less the CPU time. It was last updated at
     * time `ready_at`, when the CPU time was `ready_run`. */
    nanos ready, ready_at, ready_run;
    uint8_t polls_until_check; /* until stat is read though the thread has not run; or 0 */
    bool has_memory;         /* at the last reading of stat; without it there is no call to read */
    bool call_implies_wchan; /* it is in one of SINGLE_WCHAN_CALLS */
    uint8_t rereads;         /* retries left for a reading that lacked its wait channel */

    /* For the thread_set that owns the task. */
    bool active, to_report;
    nanos ran_at, read_at;
    struct task *older, *newer; /* in the list of parked threads */

    /* For delegation.c: the sum of its CPU time and switches when its children were last listed. */
    uint64_t listed_progress;
};

enum reading { READ_SAME, READ_CHANGED, READ_GONE };

struct task *task_new(const struct task_dir *dir, pid_t tid);
void task_free(struct task *task, struct task_dir *dir);

/* Reads schedstat, and the other files only if the thread has run. `thorough` also reads stat, for
 * changes that take no CPU time: a wake-up that is starved of CPU, a freeze, a new name. */
enum reading task_poll(struct task *task, struct task_dir *dir, bool thorough);
/* The CPU time gained since the last poll, leaving the task as it is. */
nanos task_peek_cpu(struct task *task, struct task_dir *dir);
/* Brings what `dir` says of the whole process up to date; false if it cannot be read. */
bool task_refresh_dir(struct task *task, struct task_dir *dir);
/* Whether it was running at its last poll, which must be recent, and not waiting for a CPU. */
bool task_is_on_cpu(const struct task *task, struct task_dir *dir);
/* Adds the thread's CPUs to `all`; returns whether they differ from the last reading. */
bool task_read_affinity(struct task *task, const struct task_dir *dir, cpu_set_t *all);
/* Closes the descriptors that a parked thread does not need. */
void task_park(struct task *task, struct task_dir *dir);
