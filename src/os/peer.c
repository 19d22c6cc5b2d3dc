#include "peer.h"

#include "file_locks.h"
#include "threadtop/base/file.h"
#include "threadtop/base/text.h"
#include "threadtop/os/procfs.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static bool is_single_threaded(pid_t pid)
{
    return kernel_procfs.count_threads(kernel_procfs.context, PROCFS_ROOT, pid) == 1;
}

/* wchan is used because, unlike the syscall file, Yama neither denies nor logs reading it. */
static bool waits_for_child(pid_t pid)
{
    char text[128];
    file_read(text, sizeof text, "/proc/%d/wchan", pid);
    const char *wchan = parse_wchan(text);
    return wchan && text_listed("do_wait kernel_wait4", wchan);
}

/* Higher for a process that is more likely to use its descriptor, and not just to have inherited
 * it or passed it on. */
static int likelihood(struct opener opener, mode_t access, pid_t waiters_parent)
{
    enum { NOT_A_WAITING_SHELL = 4, STANDARD_STREAM = 2, NOT_THE_PARENT = 1 };
    bool standard = access == S_IRUSR ? opener.fd == STDIN_FILENO
                                      : opener.fd == STDOUT_FILENO || opener.fd == STDERR_FILENO;
    return (waits_for_child(opener.pid) ? 0 : NOT_A_WAITING_SHELL) +
           (standard ? STANDARD_STREAM : 0) + (opener.pid == waiters_parent ? 0 : NOT_THE_PARENT);
}

static pid_t choose_likeliest(const struct opener *openers, size_t count,
                              const struct fd_query *query)
{
    struct task_stat waiter = {0};
    procfs_read_stat(&kernel_procfs, query->near, &waiter);
    pid_t best = 0;
    int highest = -1;
    for (size_t i = 0; i < count; i++) {
        int score = likelihood(openers[i], query->access, waiter.parent);
        if (score > highest) {
            highest = score;
            best = openers[i].pid;
        }
    }
    return best;
}

struct related_task peer_find(struct fd_index *index, const struct fd_query *query, bool *complete)
{
    struct openers found = fd_index_search(index, query);
    *complete = found.complete;
    bool waiter_has_it = found.len && found.at[0].pid == query->near;
    const struct opener *others = found.at + waiter_has_it;
    size_t count = found.len - waiter_has_it;
    if (count > 1)
        return (struct related_task){.task =
                                         task_of_process(choose_likeliest(others, count, query))};
    if (count == 1)
        return (struct related_task){
            .task = task_of_process(others->pid),
            .certain = found.complete && (!waiter_has_it || is_single_threaded(query->near))};
    return (struct related_task){.task = task_of_process(waiter_has_it ? query->near : 0),
                                 .certain = waiter_has_it && found.complete};
}

struct related_task peer_find_lock_heir(struct fd_index *index, struct fd_query query, pid_t taker)
{
    query.access = S_IRUSR | S_IWUSR;
    struct openers found = fd_index_search(index, &query);
    size_t count = 0;
    for (size_t i = 0; i < found.len; i++)
        if (file_locks_carries_flock(found.at[i].pid, found.at[i].fd, taker))
            found.at[count++] = found.at[i];
    return (struct related_task){.task = task_of_process(choose_likeliest(found.at, count, &query)),
                                 .role = count ? ROLE_HOLDS : ROLE_NONE,
                                 .certain = count == 1 && found.complete};
}

/* Recent kernels show a /dev/fuse descriptor's mount in fdinfo, as the kernel's own dev_t. On older
 * ones, a daemon can be named only if it is the only one. */
pid_t peer_find_fuse_daemon(struct fd_index *index, struct fd_query query, dev_t device)
{
    enum { KERNEL_MINOR_BITS = 20 };
    uint64_t connection = (uint64_t)major(device) << KERNEL_MINOR_BITS | minor(device);
    query.link = "/dev/fuse";
    query.access = S_IRUSR;
    struct openers found = fd_index_search(index, &query);
    for (const struct opener *opener = found.at; opener < found.at + found.len; opener++) {
        char text[512];
        file_read(text, sizeof text, "/proc/%d/fdinfo/%d", opener->pid, opener->fd);
        const char *field = file_field(text, "fuse_connection:");
        if (field ? strtoull(field, NULL, 10) == connection : found.complete && found.len == 1)
            return opener->pid;
    }
    return 0;
}
