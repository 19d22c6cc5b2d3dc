/* A held directory is tied to the process, not to its id: it stays empty if the id is reused.
 * Without one, it is the start time in each thread's stat that shows a reuse. */
#include "task_dir.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_SIZE = 64 };

static const char *path_of(const struct task_dir *dir, char path[PATH_SIZE])
{
    if (dir->fd >= 0)
        return ".";
    snprintf(path, PATH_SIZE, "/proc/%d/task", dir->pid);
    return path;
}

static int open_directory(const struct task_dir *dir)
{
    char path[PATH_SIZE];
    return openat(dir->fd, path_of(dir, path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool task_dir_open(struct task_dir *dir, struct reader *reader, pid_t pid)
{
    *dir = (struct task_dir){.reader = reader, .fd = -1, .pid = pid};
    int fd = open_directory(dir);
    if (fd >= 0 && reader->spare_fds > 0) {
        dir->fd = fd;
        reader->spare_fds--;
    } else if (fd >= 0) {
        close(fd);
    }
    return fd >= 0;
}

void task_dir_close(struct task_dir *dir)
{
    if (dir->fd < 0)
        return;
    close(dir->fd);
    dir->reader->spare_fds++;
}

int task_dir_open_file(const struct task_dir *dir, pid_t tid, const char *name)
{
    char path[PATH_SIZE];
    if (dir->fd >= 0)
        snprintf(path, sizeof path, "%d/%s", tid, name);
    else
        snprintf(path, sizeof path, "/proc/%d/task/%d/%s", dir->pid, tid, name);
    return openat(dir->fd, path, O_RDONLY | O_CLOEXEC);
}

DIR *task_dir_list(const struct task_dir *dir)
{
    int fd = open_directory(dir);
    return fd < 0 ? NULL : fdopendir(fd);
}

size_t task_dir_count(const struct task_dir *dir)
{
    char path[PATH_SIZE];
    struct stat status;
    int failed = dir->fd >= 0 ? fstat(dir->fd, &status) : stat(path_of(dir, path), &status);
    return failed || status.st_nlink < 2 ? 0 : status.st_nlink - 2;
}
