#include "threadtop/os/awaited_child.h"

#include "threadtop/base/file.h"
#include "threadtop/base/text.h"
#include "threadtop/os/procfs.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

/* Each thread has its own list of children. With more threads than this, they are not all read. */
enum { MAX_PARENT_THREADS = 256 };
enum { WAIT_FOR_PIDFD = 3 }; /* P_PIDFD, which older C libraries lack */
/* With more children than this, several are taken to be live. */
enum { MAX_CANDIDATES = 64 };

bool awaited_child_is_possible(const struct call *call, char letter)
{
    if (call_flags(call) & (SYSCALL_AWAITS_CHILD | SYSCALL_VFORKS))
        return true;
    const char *name = letter == 'D' ? call_name(call) : NULL;
    return name && text_listed("clone clone3", name);
}

/* Appends them, oldest first. */
static void list_children_of(const struct target *target, pid_t tid, tid_list *children)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", target->pid, tid);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char *word = NULL;
    for (size_t size = 0; getdelim(&word, &size, ' ', file) > 0;)
        VEC_PUSH(*children, (pid_t)strtol(word, NULL, 10));
    free(word);
    fclose(file);
}

/* A thread can wait for the children of any thread of its process. Returns false if only its own
 * have been listed. */
static bool list_children(const struct target *target, tid_list *children)
{
    const struct procfs *procfs = &kernel_procfs;
    size_t count = procfs->count_threads(procfs->context, PROCFS_ROOT, target->pid);
    if (count == 1 || count > MAX_PARENT_THREADS) {
        list_children_of(target, target->tid, children);
        return count == 1;
    }
    tid_list threads = {0};
    procfs->list_threads(procfs->context, PROCFS_ROOT, target->pid, 0, &threads);
    VEC_EACH (tid, threads)
        list_children_of(target, *tid, children);
    VEC_FREE(threads);
    return true;
}

/* The child that the target knows as `id`. */
static pid_t find_named(struct target *target, pid_t id)
{
    if (target_nesting(target) == 1)
        return id;
    tid_list children = {0};
    list_children(target, &children);
    pid_t found = 0;
    for (size_t i = children.len; i > 0 && !found; i--)
        found = target_inner_id(target, children.at[i - 1]) == id ? children.at[i - 1] : 0;
    VEC_FREE(children);
    return found;
}

static pid_t find_by_pidfd(const struct target *target, int fd)
{
    char text[512];
    file_read(text, sizeof text, "/proc/%d/task/%d/fdinfo/%d", target->pid, target->tid, fd);
    const char *field = file_field(text, "Pid:");
    pid_t pid = field ? (pid_t)strtol(field, NULL, 10) : 0;
    return pid > 0 ? pid : 0;
}

/* A process whose main thread is a zombie lives on while it has other threads. */
static bool is_live(pid_t pid)
{
    const struct procfs *procfs = &kernel_procfs;
    struct task_stat stat;
    return procfs_read_stat(procfs, pid, &stat) &&
           (stat.letter != 'Z' || procfs->count_threads(procfs->context, PROCFS_ROOT, pid) > 1);
}

static pid_t find_only_child(const struct target *target)
{
    tid_list children = {0};
    pid_t found = 0;
    size_t live = 0;
    if (list_children(target, &children) && children.len <= MAX_CANDIDATES) {
        for (size_t i = 0; i < children.len && live < 2; i++) {
            if (is_live(children.at[i])) {
                found = children.at[i];
                live++;
            }
        }
    }
    VEC_FREE(children);
    return live == 1 ? found : 0;
}

static pid_t find_waited(struct target *target, const struct call *call)
{
    int32_t first = (int32_t)call->args[0], second = (int32_t)call->args[1];
    if (strcmp(call_name(call), "waitid") != 0)
        return first > 0 ? find_named(target, first) : find_only_child(target);
    if (first == WAIT_FOR_PIDFD)
        return find_by_pidfd(target, second);
    return first == P_PID ? find_named(target, second) : find_only_child(target);
}

static bool is_vfork(struct target *target, const struct call *call)
{
    if (call_flags(call) & SYSCALL_VFORKS)
        return true;
    uint64_t flags = call->args[0];
    /* clone3 takes a structure that begins with them. */
    if (strcmp(call_name(call), "clone3") == 0 &&
        target_read(target, call->args[0], &flags, sizeof flags) != sizeof flags)
        return false;
    return flags & CLONE_VFORK;
}

/* It is the thread's newest child, unless the thread has blocked before making it. Until it execs,
 * it has its parent's stack address. */
static pid_t find_vforked(const struct target *target)
{
    tid_list children = {0};
    list_children_of(target, target->tid, &children);
    pid_t newest = children.len ? children.at[children.len - 1] : 0;
    VEC_FREE(children);
    struct task_stat parent, child;
    bool before_exec = newest && procfs_read_stat(&kernel_procfs, target->tid, &parent) &&
                       procfs_read_stat(&kernel_procfs, newest, &child) &&
                       child.stack_start == parent.stack_start;
    return before_exec ? newest : 0;
}

struct resource awaited_child(struct target *target, const struct call *call)
{
    bool waits = call_flags(call) & SYSCALL_AWAITS_CHILD;
    if (!waits && !is_vfork(target, call))
        return (struct resource){.kind = RESOURCE_NONE};
    pid_t child = waits ? find_waited(target, call) : find_vforked(target);
    struct resource resource = {.kind = RESOURCE_CHILD};
    if (child)
        resource.peer = (struct related_task){
            .task = task_of_process(child), .role = ROLE_EXITS, .certain = true};
    return resource;
}
