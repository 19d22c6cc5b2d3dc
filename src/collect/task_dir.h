/* A process's /proc/PID/task. */
#pragma once

#include "threadtop/base/map.h"
#include "threadtop/os/procfs.h"

/* State that is shared by the reads of all processes. */
struct reader {
    const struct procfs *procfs;
    int spare_fds;          /* how many more descriptors may be held open */
    bool no_schedstat;      /* so the counters are put together from stat and status */
    nanos now;              /* the time of the sample */
    int cpu;                /* that the sample is taken on */
    nanos displaced_at;     /* the last sample that counted a thread on that CPU as running */
    nanos clock_tick;       /* the unit of the times in stat */
    char tickless[256];     /* the nohz_full CPUs, as a list */
    struct strings symbols; /* wait channels; the kernel has only so many */
};

/* One process's task directory, and what its files have shown about permissions. */
struct task_dir {
    struct reader *reader;
    int fd; /* PROCFS_ROOT if there was none to spare */
    pid_t pid, parent;
    bool catches_signals;
    nanos children_cpu;       /* of the children that it has waited for */
    uint64_t children_faults; /* likewise */
    bool ignores_sigchld, kernel_thread;
    pid_t dumper;             /* the thread that dumps core, or 0 */
    uint64_t stack_start;     /* of the program now running */
    unsigned syscall_missing; /* enum missing_source; while set, `syscall` is left alone */
    bool wchan_works;         /* some thread has shown a wait channel */
    bool wchan_unreadable;    /* some blocked thread has shown none */
    bool skips_kernel_stacks; /* they are denied, or the wchan file has been seen to work */

    /* The last wait that was read in a call that implies its wait channel, and when. */
    struct call shared_call;
    const char *shared_wchan;
    nanos shared_at;
};

/* Returns 0 or an errno. */
int task_dir_open(struct task_dir *dir, struct reader *reader, pid_t pid);
void task_dir_close(struct task_dir *dir);

/* One of a thread's files; a descriptor, or -errno. */
int task_dir_open_file(const struct task_dir *dir, pid_t tid, const char *name);
/* The caller frees it. */
tid_list task_dir_list(const struct task_dir *dir, size_t skip);
/* 0 once the process has been reaped. */
size_t task_dir_count(const struct task_dir *dir);
