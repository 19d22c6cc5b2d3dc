#include "perf_map_file.h"

#include "threadtop/os/procfs.h"
#include "threadtop/os/target_files.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file's time comes from the kernel's coarse clock, which can be a tick behind. */
#define FILE_TIME_LAG (10 * MILLISECOND)

/* False for a file that an earlier process with the same id has left. */
static bool was_written_since_start(const struct stat *status, pid_t pid)
{
    struct task_stat process;
    if (!procfs_read_stat(&kernel_procfs, pid, &process))
        return false;
    nanos booted = clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME);
    nanos started = booted + nanos_of((double)process.started / (double)sysconf(_SC_CLK_TCK));
    double written = (double)status->st_mtim.tv_sec + seconds_of(status->st_mtim.tv_nsec);
    return written >= seconds_of(started - FILE_TIME_LAG);
}

static bool is_from_target(int fd, const struct target *target)
{
    struct stat status;
    if (fstat(fd, &status))
        return false;
    bool trusted_owner = status.st_uid == target->credentials.uid || status.st_uid == 0;
    return trusted_owner && was_written_since_start(&status, target->pid);
}

int perf_map_file_open(struct target *target)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", target_inner_id(target, target->pid));
    /* A copy would have neither the file's owner nor its later lines, so none is allowed. */
    struct opened_file file;
    target_open_path(target, path, 0, &file);
    if (file.status != FILE_OPENED)
        return -1;
    /* Someone else's symbolic link could lead to the map of another process of this user. */
    bool same_name = strcmp(basename(file.path), basename(path)) == 0;
    if (same_name && is_from_target(file.fd, target))
        return file.fd;
    close(file.fd);
    return -1;
}
