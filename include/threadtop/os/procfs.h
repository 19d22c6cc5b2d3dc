/* All that polling asks the kernel about the watched processes: the files in /proc, and the few
 * system calls that go with them. A test replaces it with made-up processes. */
#pragma once

#include "threadtop/os/proc_parse.h"
#include "threadtop/os/process_list.h"

#include <sched.h>

/* In place of a directory's descriptor: the path is relative to /proc. */
enum { PROCFS_ROOT = -1 };

typedef VEC(pid_t) tid_list;

/* open, read and close may be called from two threads at once. A `task_dir` is the descriptor of
 * /proc/PID/task, or PROCFS_ROOT if that is not open. */
struct procfs {
    /* A descriptor, or -errno. */
    int (*open)(void *context, int dir, const char *path);
    /* As file_reread(). A thread's file gives -ESRCH once that thread has exited. */
    ssize_t (*read)(void *context, int fd, char *buffer, size_t size);
    void (*close)(void *context, int fd);

    /* Appends the ids. It can miss live threads while others exit. */
    /* Leaves out the first `skip`. Threads are listed in order of their creation. */
    void (*list_threads)(void *context, int task_dir, pid_t pid, size_t skip, tid_list *tids);
    /* 0 once the process has been reaped. */
    size_t (*count_threads)(void *context, int task_dir, pid_t pid);
    /* Appends every process, with only its id and its parent's. */
    void (*list_processes)(void *context, process_list *processes);
    /* True for a zombie too. */
    bool (*process_exists)(void *context, pid_t pid);

    /* The clock that sums the CPU time of a process's threads, including those that have exited. */
    bool (*find_cpu_clock)(void *context, pid_t pid, clockid_t *clock);
    /* -1 if it cannot be read. */
    nanos (*read_cpu_clock)(void *context, clockid_t clock);
    bool (*read_affinity)(void *context, pid_t tid, cpu_set_t *cpus);

    /* The prefix of the paths of /sys and of cgroups, which are read as ordinary files. */
    const char *root;
    void *context;
};

extern const struct procfs kernel_procfs;

/* As file_read(), with a path that is relative to /proc. */
ssize_t procfs_read_file(const struct procfs *procfs, char *buffer, size_t size,
                         const char *path_format, ...) PRINTF_LIKE(4, 5);
/* The stat file of the thread with this id, which need not be a main thread. /proc/ID/stat would
 * sum over all the threads of its process. */
bool procfs_read_stat(const struct procfs *procfs, pid_t id, struct task_stat *stat);
bool procfs_descends_from(const struct procfs *procfs, pid_t pid, pid_t ancestor);
/* Appends the children that this thread has started, zombies too: all of them, or the first 60 or
 * more. A kernel without CONFIG_PROC_CHILDREN gives none. */
void procfs_list_children(const struct procfs *procfs, pid_t pid, pid_t tid, tid_list *children);
