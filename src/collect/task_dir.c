/* An open directory is tied to the process, not to its id: it stays empty if the id is reused.
 * Without one, it is the start time in each thread's stat that shows a reuse. */
#include "task_dir.h"

#include <stdio.h>

enum { PATH_SIZE = 64 };

int task_dir_open(struct task_dir *dir, struct reader *reader, pid_t pid)
{
    const struct procfs *procfs = reader->procfs;
    *dir = (struct task_dir){.reader = reader, .fd = PROCFS_ROOT, .pid = pid};
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "%d/task", pid);
    int fd = procfs->open(procfs->context, PROCFS_ROOT, path);
    if (fd < 0)
        return -fd;
    if (reader->spare_fds > 0) {
        dir->fd = fd;
        reader->spare_fds--;
    } else {
        procfs->close(procfs->context, fd);
    }
    return 0;
}

void task_dir_close(struct task_dir *dir)
{
    const struct procfs *procfs = dir->reader->procfs;
    if (dir->fd == PROCFS_ROOT)
        return;
    procfs->close(procfs->context, dir->fd);
    dir->reader->spare_fds++;
}

int task_dir_open_file(const struct task_dir *dir, pid_t tid, const char *name)
{
    const struct procfs *procfs = dir->reader->procfs;
    char path[PATH_SIZE];
    if (dir->fd == PROCFS_ROOT)
        snprintf(path, sizeof path, "%d/task/%d/%s", dir->pid, tid, name);
    else
        snprintf(path, sizeof path, "%d/%s", tid, name);
    return procfs->open(procfs->context, dir->fd, path);
}

tid_list task_dir_list(const struct task_dir *dir, size_t skip)
{
    const struct procfs *procfs = dir->reader->procfs;
    tid_list tids = {0};
    procfs->list_threads(procfs->context, dir->fd, dir->pid, skip, &tids);
    return tids;
}

size_t task_dir_count(const struct task_dir *dir)
{
    const struct procfs *procfs = dir->reader->procfs;
    return procfs->count_threads(procfs->context, dir->fd, dir->pid);
}
