#include "delegation.h"

#include "threadtop/base/text.h"

#include <string.h>
#include <unistd.h>

#define CHECK_INTERVAL (500 * MILLISECOND)
/* For a process that has been found to have only helpers, whose checks cost more. */
#define HELPERS_INTERVAL (2 * SECOND)
/* Shares of one CPU. A runtime's housekeeping threads stay below the first. */
#define OWN_WORK 0.01
#define DESCENDANTS_WORK 0.1
/* A service does not become a wrapper by a pause between its requests. */
#define BUSY_TIME (10 * SECOND)
/* A younger child may be about to exec another program. */
#define EXEC_TIME (100 * MILLISECOND)

#define CHILD_WCHANS "do_wait kernel_wait4"
#define CLIENT_CALLS (SYSCALL_ACCEPTS | SYSCALL_EPOLL | SYSCALL_IO_URING | SYSCALL_RECEIVES)

enum {
    /* The kernel lists children by the thread that started them, and a process may have thousands
     * of threads. So a check looks at this many, in turn. */
    FIRST_LISTED_THREADS = 64,
    LISTED_THREADS = 2,
    MAX_PROCESSES = 32, /* descendants that are read in one check */
    PROMPT_CHECKS = 3,  /* before HELPERS_INTERVAL applies */
    MIN_POOL = 2,       /* a single copy of a service may be saving a snapshot */
};

static bool awaits_child(const struct task *task)
{
    const struct thread_sample *seen = &task->seen;
    if (seen->call.status == CALL_INSIDE)
        return call_flags(&seen->call) & SYSCALL_AWAITS_CHILD;
    return seen->wchan && text_listed(CHILD_WCHANS, seen->wchan);
}

/* A runtime such as the JVM keeps a thread waiting for each child, a mere helper too. */
static bool only_awaits_children(const struct thread_set *set)
{
    bool found = false;
    VEC_EACH (task, set->tasks) {
        if (call_flags(&(*task)->seen.call) & CLIENT_CALLS)
            return false;
        found |= awaits_child(*task);
    }
    return found;
}

static bool is_known(const struct delegation *delegation, pid_t pid)
{
    VEC_EACH (child, delegation->children)
        if (*child == pid)
            return true;
    return false;
}

/* A thread that has not run has started no child. */
static void list_children(struct delegation *delegation, const struct task_dir *dir,
                          struct task *task)
{
    uint64_t progress = (uint64_t)task->seen.counters.run + task->seen.counters.switches;
    if (progress == task->listed_progress)
        return;
    task->listed_progress = progress;
    tid_list listed = {0};
    procfs_list_children(dir->reader->procfs, dir->pid, task->seen.tid, &listed);
    VEC_EACH (child, listed)
        if (delegation->children.len < MAX_PROCESSES && !is_known(delegation, *child))
            VEC_PUSH(delegation->children, *child);
    VEC_FREE(listed);
}

static void list_next_threads(struct delegation *delegation, const struct thread_set *set)
{
    size_t count = delegation->next_task ? LISTED_THREADS : FIRST_LISTED_THREADS;
    for (size_t i = 0; i < count && i < set->tasks.len; i++) {
        list_children(delegation, &set->dir, set->tasks.at[delegation->next_task % set->tasks.len]);
        delegation->next_task++;
    }
}

/* By name, since a copy that renames itself has another job. What follows a colon is only a role in
 * the same server: "gunicorn: maste" and "gunicorn: worke". */
static bool runs_same_program(const struct thread_set *set, const struct task_stat *child)
{
    nanos age = clock_read(CLOCK_BOOTTIME) - (nanos)child->started * set->dir.reader->clock_tick;
    size_t len = strcspn(set->name, ":");
    return age >= EXEC_TIME && strcspn(child->name, ":") == len &&
           strncmp(child->name, set->name, len) == 0;
}

/* Forgets the children that have ended. Returns how many of the rest run the same program. */
static int read_children(struct delegation *delegation, const struct thread_set *set)
{
    int copies = 0;
    size_t kept = 0;
    VEC_EACH (child, delegation->children) {
        struct task_stat stat;
        if (!procfs_read_stat(set->dir.reader->procfs, *child, &stat) ||
            stat.parent != set->dir.pid || strchr("ZX", stat.letter))
            continue;
        delegation->children.at[kept++] = *child;
        copies += runs_same_program(set, &stat);
    }
    delegation->children.len = kept;
    return copies;
}

/* Includes those that have been waited for, so that the sum does not fall when one ends. */
static nanos read_descendants_cpu(const struct delegation *delegation, const struct task_dir *dir)
{
    const struct procfs *procfs = dir->reader->procfs;
    nanos cpu = dir->children_cpu;
    tid_list queue = {0};
    VEC_EACH (child, delegation->children)
        VEC_PUSH(queue, *child);
    for (size_t i = 0; i < queue.len && i < MAX_PROCESSES; i++) {
        pid_t pid = queue.at[i];
        struct task_stat stat;
        clockid_t clock = 0;
        if (!procfs_read_stat(procfs, pid, &stat) ||
            !procfs->find_cpu_clock(procfs->context, pid, &clock))
            continue;
        cpu += procfs->read_cpu_clock(procfs->context, clock);
        cpu += (nanos)stat.children_ticks * dir->reader->clock_tick;
        procfs_list_children(procfs, pid, pid, &queue);
    }
    VEC_FREE(queue);
    return cpu;
}

/* The rules that need files to be read. */
static bool check_children(struct delegation *delegation, struct thread_set *set,
                           struct task *leader, nanos cpu)
{
    nanos now = set->dir.reader->now;
    double elapsed = (double)(now - delegation->checked_at);
    bool first = delegation->checks == 0;
    if (!first && (double)(cpu - delegation->cpu) > OWN_WORK * elapsed)
        delegation->busy_until = now + BUSY_TIME;
    bool quiet = !first && now >= delegation->busy_until;
    nanos descendants_before = first ? -1 : delegation->descendants_cpu;
    delegation->checks++;
    delegation->checked_at = now;
    delegation->cpu = cpu;
    delegation->descendants_cpu = -1;

    list_children(delegation, &set->dir, leader);
    if (quiet)
        list_next_threads(delegation, set);
    int copies = read_children(delegation, set);
    if (!delegation->children.len)
        return false;
    if (set->by_tid.len == 1 || copies >= MIN_POOL)
        return true;
    if (now < delegation->busy_until)
        return false;
    delegation->descendants_cpu = read_descendants_cpu(delegation, &set->dir);
    bool descendants_work =
        descendants_before >= 0 &&
        (double)(delegation->descendants_cpu - descendants_before) > DESCENDANTS_WORK * elapsed;
    return quiet && (copies || descendants_work || only_awaits_children(set));
}

static bool is_due(const struct delegation *delegation, nanos now)
{
    bool has_helpers = delegation->children.len && delegation->checks >= PROMPT_CHECKS;
    return !delegation->checks ||
           now - delegation->checked_at >= (has_helpers ? HELPERS_INTERVAL : CHECK_INTERVAL);
}

/* In a busy service, a brief wait is only a call of a helper. */
static bool leader_awaits_child(const struct delegation *delegation, const struct task *leader,
                                nanos now)
{
    return awaits_child(leader) &&
           (now >= delegation->busy_until || now - leader->ran_at >= CHECK_INTERVAL);
}

bool delegation_check(struct delegation *delegation, struct thread_set *set, nanos cpu)
{
    const struct task_dir *dir = &set->dir;
    struct task *leader = map_get(&set->by_tid, (uint64_t)dir->pid);
    if (delegation->excluded || !leader)
        return false;
    nanos now = dir->reader->now;
    if (!delegation->checks)
        delegation->reaped_faults = dir->children_faults;
    /* Every child has page faults, so these show the children that were too brief to be listed. */
    bool has_reaped = dir->children_faults != delegation->reaped_faults;
    bool delegates = leader_awaits_child(delegation, leader, now) ||
                     (has_reaped && set->by_tid.len == 1) ||
                     (is_due(delegation, now) && check_children(delegation, set, leader, cpu));
    if (!delegates)
        return false;
    delegation->excluded =
        dir->kernel_thread || procfs_descends_from(dir->reader->procfs, getpid(), dir->pid);
    return !delegation->excluded;
}

void delegation_free(struct delegation *delegation)
{
    VEC_FREE(delegation->children);
}
