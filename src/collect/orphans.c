/* Orphans are threadtop's own children, so this file always uses the real /proc. */
#include "threadtop/collect/orphans.h"

#include "threadtop/os/procfs.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

void orphans_open(struct orphans *orphans, pid_t command)
{
    struct task_stat stat = {0};
    procfs_read_stat(&kernel_procfs, command, &stat);
    *orphans =
        (struct orphans){.command = command, .self = getpid(), .command_started = stat.started};
}

/* For processes that started in one clock tick, whose ids are close unless they have wrapped. */
static bool is_later_id(pid_t pid, pid_t other)
{
    enum { WRAPPED = 16384 }; /* half of the smallest default pid_max */
    return abs(pid - other) < WRAPPED ? pid > other : pid < other;
}

/* Children that are older than the command came with the shell that exec'd threadtop. The
 * file helpers have no exit signal, whereas the kernel gives each orphan SIGCHLD. */
bool orphans_include(const struct orphans *orphans, pid_t pid, pid_t parent)
{
    struct task_stat stat;
    if (!orphans->command || parent != orphans->self || pid == orphans->own_child ||
        !procfs_read_stat(&kernel_procfs, pid, &stat) || stat.exit_signal != SIGCHLD)
        return false;
    return stat.started > orphans->command_started ||
           (stat.started == orphans->command_started && is_later_id(pid, orphans->command));
}

static nanos nanos_of_timeval(struct timeval time)
{
    return time.tv_sec * SECOND + time.tv_usec * (MILLISECOND / 1000);
}

void orphans_reap(struct orphans *orphans, bool (*is_watched)(void *context, pid_t pid),
                  void *context)
{
    while (orphans->command) {
        siginfo_t ended = {0};
        if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) || !ended.si_pid ||
            ended.si_pid == orphans->command || ended.si_pid == orphans->own_child ||
            (is_watched && is_watched(context, ended.si_pid)))
            break;
        bool counts = orphans_include(orphans, ended.si_pid, orphans->self);
        struct rusage usage;
        if (wait4(ended.si_pid, NULL, WNOHANG, &usage) <= 0)
            break;
        if (counts)
            orphans->reaped += nanos_of_timeval(usage.ru_utime) + nanos_of_timeval(usage.ru_stime);
    }
}
