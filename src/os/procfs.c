#include "threadtop/os/procfs.h"

#include "threadtop/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PATH_SIZE = 64,
    CHILDREN_SIZE = 512,
    MAX_ANCESTORS = 1000,      /* ids that are reused during the walk could form a cycle */
    EMPTY_DIRECTORY_LINKS = 2, /* a task directory has one more for each thread */
};

static int kernel_open(void *context, int dir, const char *path)
{
    char absolute[sizeof "/proc/" + PATH_SIZE];
    if (dir == PROCFS_ROOT) {
        snprintf(absolute, sizeof absolute, "/proc/%s", path);
        path = absolute;
    }
    int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return fd < 0 ? -errno : fd;
}

static ssize_t kernel_read(void *context, int fd, char *buffer, size_t size)
{
    return file_reread(fd, buffer, size);
}

static void kernel_close(void *context, int fd)
{
    close(fd);
}

static void kernel_list_threads(void *context, int task_dir, pid_t pid, size_t skip, tid_list *tids)
{
    char path[PATH_SIZE] = ".";
    if (task_dir == PROCFS_ROOT)
        snprintf(path, sizeof path, "/proc/%d/task", pid);
    int fd = openat(task_dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return;
    /* A position in this directory is an index, after "." and "..". */
    if (skip)
        lseek(fd, (off_t)skip + 2, SEEK_SET);
    DIR *listing = fdopendir(fd);
    if (!listing) {
        close(fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (tid > 0)
            VEC_PUSH(*tids, tid);
    }
    closedir(listing);
}

static int stat_task_dir(int task_dir, pid_t pid, struct stat *status)
{
    if (task_dir != PROCFS_ROOT)
        return fstat(task_dir, status);
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return stat(path, status);
}

static size_t kernel_count_threads(void *context, int task_dir, pid_t pid)
{
    struct stat status;
    if (stat_task_dir(task_dir, pid, &status) || status.st_nlink < EMPTY_DIRECTORY_LINKS)
        return 0;
    return status.st_nlink - EMPTY_DIRECTORY_LINKS;
}

static void kernel_list_processes(void *context, process_list *processes)
{
    process_list_parents(processes);
}

static bool kernel_process_exists(void *context, pid_t pid)
{
    return getpgid(pid) >= 0;
}

static bool kernel_find_cpu_clock(void *context, pid_t pid, clockid_t *clock)
{
    return clock_getcpuclockid(pid, clock) == 0;
}

static nanos kernel_read_cpu_clock(void *context, clockid_t clock)
{
    return clock_read(clock);
}

static bool kernel_read_affinity(void *context, pid_t tid, cpu_set_t *cpus)
{
    return sched_getaffinity(tid, sizeof *cpus, cpus) == 0;
}

const struct procfs kernel_procfs = {
    .open = kernel_open,
    .read = kernel_read,
    .close = kernel_close,
    .list_threads = kernel_list_threads,
    .count_threads = kernel_count_threads,
    .list_processes = kernel_list_processes,
    .process_exists = kernel_process_exists,
    .find_cpu_clock = kernel_find_cpu_clock,
    .read_cpu_clock = kernel_read_cpu_clock,
    .read_affinity = kernel_read_affinity,
    .root = "",
};

ssize_t procfs_read_file(const struct procfs *procfs, char *buffer, size_t size,
                         const char *path_format, ...)
{
    char path[PATH_SIZE];
    va_list args;
    va_start(args, path_format);
    vsnprintf(path, sizeof path, path_format, args);
    va_end(args);

    buffer[0] = '\0';
    int fd = procfs->open(procfs->context, PROCFS_ROOT, path);
    if (fd < 0)
        return fd;
    ssize_t len = procfs->read(procfs->context, fd, buffer, size);
    procfs->close(procfs->context, fd);
    return len;
}

bool procfs_read_stat(const struct procfs *procfs, pid_t id, struct task_stat *stat)
{
    char text[STAT_SIZE];
    return procfs_read_file(procfs, text, sizeof text, "%d/task/%d/stat", id, id) > 0 &&
           parse_stat(text, stat);
}

bool procfs_descends_from(const struct procfs *procfs, pid_t pid, pid_t ancestor)
{
    struct task_stat stat;
    for (int depth = 0; depth < MAX_ANCESTORS && procfs_read_stat(procfs, pid, &stat); depth++) {
        if (stat.parent == ancestor)
            return true;
        pid = stat.parent;
    }
    return false;
}

void procfs_list_children(const struct procfs *procfs, pid_t pid, pid_t tid, tid_list *children)
{
    char text[CHILDREN_SIZE];
    procfs_read_file(procfs, text, sizeof text, "%d/task/%d/children", pid, tid);
    /* A space follows each id, so one that was cut short is left out. */
    for (char *at = text, *end; *at; at = end + 1) {
        pid_t child = (pid_t)strtol(at, &end, 10);
        if (*end != ' ')
            break;
        VEC_PUSH(*children, child);
    }
}
