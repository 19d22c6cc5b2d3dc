/* Made-up processes behind a struct procfs. Nothing changes unless a test changes it. */
#pragma once

#include "threadtop/base/map.h"
#include "threadtop/os/procfs.h"

#include <stdatomic.h>

/* These calls have the same numbers on every architecture. */
enum { FAKE_EPOLL_PWAIT2 = 441, FAKE_FUTEX_WAIT = 455 };
enum { FAKE_CPUS = 4 };

struct fake_thread {
    struct fake_thread *leader; /* the main thread, which stands for the process */
    pid_t tid, parent;
    pid_t creator;                   /* the parent's thread that started it; 0 for the main one */
    int reaped_faults, reaped_ticks; /* of the children that it has waited for */
    int index;                       /* in fake_proc.threads; also its start time */
    const char *name, *wchan;
    char letter;
    int call;
    struct counters counters;
    nanos run_per_read; /* it runs for this long before each read of its schedstat */
    bool exited;
    unsigned reads; /* of its files, since fake_proc_take_threads_read() */
};

struct fake_proc {
    struct procfs procfs;
    VEC(struct fake_thread *) threads; /* all that there have been */
    struct map live;                   /* by id */
    int syscall_errno;                 /* with which reads of `syscall` fail; or 0 */
    atomic_int syscall_reads, children_reads, open_fds;
};

void fake_proc_begin(struct fake_proc *fake);
/* Fails the test if a descriptor is still open. */
void fake_proc_end(struct fake_proc *fake);

/* Each new thread has run briefly, and is blocked in a futex. */
struct fake_thread *fake_proc_add_process(struct fake_proc *fake, pid_t pid, pid_t parent);
struct fake_thread *fake_proc_add_thread(struct fake_proc *fake, pid_t pid, pid_t tid);
struct fake_thread *fake_proc_thread(const struct fake_proc *fake, pid_t tid);
/* The thread gets a CPU once and runs for `time`. Its state stays as it was. */
struct fake_thread *fake_proc_run(struct fake_proc *fake, pid_t tid, nanos time);
/* The thread runs briefly and is gone. For a main thread, the process has been reaped. */
void fake_proc_exit(struct fake_proc *fake, pid_t tid);
/* How many threads have had a file read since the last call. */
int fake_proc_take_threads_read(struct fake_proc *fake);

/* The entry with this id and event, or NULL. */
const struct thread_sample *sample_find_thread(const struct sample *sample, pid_t tid,
                                               enum event event);
