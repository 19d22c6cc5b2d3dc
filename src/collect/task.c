#include "task.h"

#include <errno.h>
#include <string.h>

/* A thread that is back in the same wait has its stat read only after this much time or CPU. */
#define STAT_INTERVAL (2 * SECOND)
#define STAT_CPU (4 * MILLISECOND)

/* These calls sleep at only one place in the kernel, so the call implies the wait channel. */
#define SINGLE_WCHAN_CALLS                                                                         \
    (SYSCALL_FUTEX | SYSCALL_EPOLL | SYSCALL_POLLS | SYSCALL_SELECTS | SYSCALL_SLEEPS)

enum {
    TEXT_SIZE = STATUS_SIZE, /* the longest */
    /* wchan reads 0 while a sleeper is still on a run queue, which passes within a few ticks. */
    REREADS = 8,
    /* Polls without a change, after which stat is read to check the state letter and the name. */
    CHECK_DELAY = 3,
};

static const char *const file_names[TASK_FILES] = {
    [FILE_SCHEDSTAT] = "schedstat", [FILE_STAT] = "stat",   [FILE_SYSCALL] = "syscall",
    [FILE_WCHAN] = "wchan",         [FILE_STACK] = "stack",
};

struct task *task_new(const struct task_dir *dir, pid_t tid)
{
    struct task *task = NEW(struct task);
    task->seen = (struct thread_sample){.pid = dir->pid, .tid = tid, .name = task->name};
    ARRAY_EACH (fd, task->fds)
        *fd = -1;
    return task;
}

static void release(struct task *task, struct task_dir *dir, enum task_file file)
{
    const struct procfs *procfs = dir->reader->procfs;
    if (task->fds[file] < 0)
        return;
    procfs->close(procfs->context, task->fds[file]);
    task->fds[file] = -1;
    dir->reader->spare_fds++;
}

void task_park(struct task *task, struct task_dir *dir)
{
    for (enum task_file file = 0; file < TASK_FILES; file++)
        if (file != FILE_SCHEDSTAT)
            release(task, dir, file);
}

void task_free(struct task *task, struct task_dir *dir)
{
    task_park(task, dir);
    release(task, dir, FILE_SCHEDSTAT);
    free(task);
}

/* Returns 0 or an errno. An open descriptor pins a page of kernel memory, so a parked thread keeps
 * only schedstat open, which shows whether it has run. */
static int read_file(struct task *task, struct task_dir *dir, enum task_file file, char *text)
{
    const struct procfs *procfs = dir->reader->procfs;
    int fd = task->fds[file];
    if (fd < 0) {
        bool use_status = file == FILE_SCHEDSTAT && dir->reader->no_schedstat;
        fd = task_dir_open_file(dir, task->seen.tid, use_status ? "status" : file_names[file]);
        if (fd < 0)
            return -fd;
        if ((task->active || file == FILE_SCHEDSTAT) && dir->reader->spare_fds > 0) {
            task->fds[file] = fd;
            dir->reader->spare_fds--;
        }
    }
    ssize_t len = procfs->read(procfs->context, fd, text, TEXT_SIZE);
    if (fd != task->fds[file])
        procfs->close(procfs->context, fd);
    return len < 0 ? (int)-len : 0;
}

static int read_stat(struct task *task, struct task_dir *dir, struct task_stat *stat)
{
    char text[TEXT_SIZE];
    int failure = read_file(task, dir, FILE_STAT, text);
    if (failure)
        return failure;
    if (!parse_stat(text, stat))
        return EINVAL;
    /* A file opened by name may belong to a later thread with the same id. */
    if (task->seen.letter && stat->started != task->started)
        return ESRCH;
    task->started = stat->started;
    if (stat->parent) { /* an exiting thread has none */
        dir->parent = stat->parent;
        dir->children_cpu = (nanos)stat->children_ticks * dir->reader->clock_tick;
        dir->children_faults = stat->children_faults;
        dir->ignores_sigchld = stat->ignores_sigchld;
        dir->catches_signals = stat->catches_signals;
    }
    dir->kernel_thread = stat->kernel_thread;
    if (stat->dumping_core)
        dir->dumper = task->seen.tid;
    if (stat->stack_start && stat->stack_start != dir->stack_start) {
        dir->stack_start = stat->stack_start;
        dir->syscall_missing = 0; /* exec may have changed what is allowed */
    }
    return 0;
}

/* For kernels without schedstat: time in state R that was not spent running was spent queued. */
static int estimate_counters(struct task *task, struct task_dir *dir, const char *status,
                             struct counters *counters)
{
    struct task_stat stat;
    int failure = read_stat(task, dir, &stat);
    if (failure)
        return failure;
    const struct counters *before = &task->seen.counters;
    nanos now = dir->reader->now;
    nanos run = (nanos)(stat.user_ticks + stat.system_ticks) * dir->reader->clock_tick;
    if (task->seen.letter == 'R')
        task->ready += now - task->ready_at;
    if (task->seen.letter)
        task->ready -= run - task->ready_run;
    task->ready_at = now;
    task->ready_run = run;
    *counters =
        (struct counters){.run = run,
                          .queued = task->ready > before->queued ? task->ready : before->queued,
                          .switches = parse_switches(status)};
    return 0;
}

static int read_counters(struct task *task, struct task_dir *dir, struct counters *counters)
{
    char text[TEXT_SIZE];
    int failure = read_file(task, dir, FILE_SCHEDSTAT, text);
    if (failure)
        return failure;
    if (dir->reader->no_schedstat)
        return estimate_counters(task, dir, text, counters);
    return parse_schedstat(text, counters) ? 0 : EINVAL;
}

/* The syscall file does not say whether a program is 32-bit. The address of its stack does, without
 * a read of its executable, which could hang on a dead file server. */
static enum abi abi_of(const struct task_dir *dir)
{
    bool wide = dir->stack_start > UINT32_MAX;
#if defined(__x86_64__) || defined(__i386__)
    return wide ? ABI_X86_64 : ABI_I386;
#elif defined(__aarch64__)
    return wide ? ABI_AARCH64 : ABI_OTHER;
#else
    (void)wide;
    return ABI_OTHER;
#endif
}

/* Yama logs each denial, so `syscall` is not tried again after one. A denial on an exiting thread
 * is ignored: its files become root's, and those of the other threads do not. */
static void record_denial(struct task *task, struct task_dir *dir, int failure)
{
    struct task_stat stat;
    if (read_stat(task, dir, &stat) || !stat.has_memory)
        return;
    if (failure == EACCES || (failure == EPERM && !stat.stack_start))
        dir->syscall_missing = MISSING_SYSCALL_OWNER;
    else if (failure == EPERM)
        dir->syscall_missing = MISSING_SYSCALL_PTRACE;
    else if (failure == ENOENT)
        dir->syscall_missing = MISSING_SYSCALL_ABSENT;
}

/* The same call from other callers. A futex's operation decides its wait channel. */
static bool is_like_call(const struct call *a, const struct call *b)
{
    return a->status == CALL_INSIDE && b->status == CALL_INSIDE && a->number == b->number &&
           a->pc == b->pc && a->args[1] == b->args[1];
}

/* Saves a read of wchan: within one sample, threads that are in the same call at the same
 * instruction, as a pool's are, have the same wait channel. */
static bool can_share_wchan(const struct task_dir *dir, const struct thread_sample *seen)
{
    return dir->shared_wchan && dir->shared_at == dir->reader->now && seen->letter == 'S' &&
           is_like_call(&seen->call, &dir->shared_call);
}

/* False if it may not be read. A running thread gives CALL_UNREAD. This read takes a sleeper off
 * its run queue, so wchan works better after it. */
static bool read_call(struct task *task, struct task_dir *dir, struct call *call)
{
    char text[TEXT_SIZE];
    *call = (struct call){.status = CALL_UNREAD};
    if (dir->syscall_missing || !task->has_memory)
        return false;
    int failure = read_file(task, dir, FILE_SYSCALL, text);
    if (failure)
        record_denial(task, dir, failure);
    bool parsed = !failure && parse_syscall(text, call);
    call->abi = abi_of(dir);
    return parsed;
}

/* Before Linux 5.16, wchan is always 0 on x86 without frame pointers. The kernel stack, which takes
 * root, begins with the same function. Yama would deny it where it has denied `syscall`. */
static const char *read_stack_top(struct task *task, struct task_dir *dir, char *text)
{
    if (dir->skips_kernel_stacks || dir->syscall_missing)
        return NULL;
    int failure = read_file(task, dir, FILE_STACK, text);
    dir->skips_kernel_stacks = failure == EACCES || failure == EPERM;
    return failure ? NULL : parse_wchan(parse_kernel_frame(text));
}

static void read_wchan(struct task *task, struct task_dir *dir, const struct task_stat *stat)
{
    char text[TEXT_SIZE];
    const char *wchan = NULL;
    if (stat->has_wchan && !read_file(task, dir, FILE_WCHAN, text))
        wchan = parse_wchan(text);
    if (wchan)
        dir->skips_kernel_stacks = true;
    else
        wchan = read_stack_top(task, dir, text);
    task->seen.wchan = strings_keep(&dir->reader->symbols, wchan);
    if (wchan)
        dir->wchan_works = true;
    else
        dir->wchan_unreadable = true;
}

static void apply_stat(struct task *task, const struct task_dir *dir, const struct task_stat *stat)
{
    struct thread_sample *seen = &task->seen;
    memcpy(task->name, stat->name, sizeof task->name);
    task->has_memory = stat->has_memory;
    seen->letter = stat->letter;
    seen->cpu = stat->cpu;
    seen->tickless = parse_cpu_listed(dir->reader->tickless, stat->cpu);
    seen->system = (nanos)stat->system_ticks * dir->reader->clock_tick;
    seen->brief = false;
    seen->wchan = NULL;
    seen->call = (struct call){.status = CALL_UNREAD};
}

static bool is_same_call(const struct call *a, const struct call *b)
{
    return a->status == CALL_INSIDE && b->status == CALL_INSIDE && a->number == b->number &&
           a->pc == b->pc && a->sp == b->sp;
}

/* The thread woke while its files were being read, so the later files may describe another wait.
 * Counting it as running would shift time from brief waits to long ones. So keep the wait that the
 * first file showed, and take the letter and wait channel from the previous reading if that was of
 * the same call. */
static void keep_ended_wait(struct task *task, const struct thread_sample *before)
{
    struct thread_sample *seen = &task->seen;
    task->rereads = REREADS;
    seen->brief = true;
    if (seen->call.status == CALL_UNREAD && seen->wchan)
        return; /* stat was first, and wchan followed at once */
    bool same = is_same_call(&seen->call, &before->call) && strchr("SD", before->letter);
    seen->letter = (char)(same ? before->letter : LETTER_BRIEF);
    seen->wchan = same ? before->wchan : NULL;
}

/* The file that is read first decides the thread's state in this sample: `syscall` if `call` is
 * given, else stat. The other files describe the same wait only if the thread does not run in
 * between. */
static int read_details(struct task *task, struct task_dir *dir, struct counters counters,
                        const struct call *call)
{
    struct task_stat stat;
    int failure = read_stat(task, dir, &stat);
    if (failure)
        return failure;
    struct thread_sample *seen = &task->seen;
    struct thread_sample before = *seen;
    apply_stat(task, dir, &stat);
    seen->counters = counters;
    task->stat_at = dir->reader->now;
    task->stat_run = counters.run;
    if (strchr("ZX", stat.letter) || (!call && stat.letter == 'R')) {
        task->rereads = 0;
        return 0;
    }
    if (call && stat.has_memory)
        seen->call = *call;
    bool has_call = call ? stat.has_memory : read_call(task, dir, &seen->call);
    if (has_call && seen->call.status == CALL_UNREAD) {
        seen->letter = 'R';
        task->rereads = 0;
        return 0;
    }

    bool ended = stat.letter == 'R';
    if (can_share_wchan(dir, seen)) {
        seen->wchan = dir->shared_wchan;
    } else if (!ended) {
        read_wchan(task, dir, &stat);
        failure = read_counters(task, dir, &counters);
        ended = !failure && counters.switches != seen->counters.switches;
        /* With the sleeper off its run queue, a blank wchan most likely means a wake-up. */
        ended |= has_call && !seen->wchan && dir->wchan_works && task->rereads == REREADS;
    }
    if (ended && strchr("RSD", stat.letter))
        keep_ended_wait(task, &before);
    else if (seen->wchan || !dir->wchan_works)
        task->rereads = 0;
    return failure;
}

/* Most threads that have run are back in their previous wait. Where the call implies the wait
 * channel, `syscall` alone shows that. A stopped thread shows the same call, so stat is checked a
 * few polls later. */
static bool is_back_in_wait(struct task *task, const struct task_dir *dir, struct counters counters,
                            const struct call *call)
{
    struct thread_sample *seen = &task->seen;
    if (seen->letter != 'S' || !seen->wchan || !task->active || !task->call_implies_wchan ||
        dir->reader->now - task->stat_at >= STAT_INTERVAL ||
        counters.run - task->stat_run >= STAT_CPU ||
        !(is_same_call(call, &seen->call) || is_like_call(call, &seen->call)))
        return false;
    seen->call = *call;
    seen->counters = counters;
    task->rereads = 0;
    task->polls_until_check = CHECK_DELAY;
    return true;
}

static void remember_wchan(struct task *task, struct task_dir *dir)
{
    const struct thread_sample *seen = &task->seen;
    task->call_implies_wchan = call_flags(&seen->call) & SINGLE_WCHAN_CALLS;
    if (task->call_implies_wchan && seen->letter == 'S') {
        dir->shared_call = seen->call;
        dir->shared_wchan = seen->wchan;
        dir->shared_at = dir->reader->now;
    }
}

static bool counters_equal(const struct counters *a, const struct counters *b)
{
    return a->run == b->run && a->queued == b->queued && a->switches == b->switches;
}

/* After any other failure, such as a shortage of descriptors, the previous reading is kept. */
static enum reading after_failure(int failure)
{
    return failure == ESRCH || failure == ENOENT ? READ_GONE : READ_SAME;
}

enum reading task_poll(struct task *task, struct task_dir *dir, bool thorough)
{
    struct counters counters;
    int failure = read_counters(task, dir, &counters);
    if (failure)
        return after_failure(failure);

    struct call call;
    bool has_call = false;
    if (!task->seen.letter || !counters_equal(&counters, &task->seen.counters)) {
        has_call = read_call(task, dir, &call);
        if (has_call && !thorough && is_back_in_wait(task, dir, counters, &call))
            return READ_CHANGED;
        task->rereads = REREADS;
        /* Its creator may yet give it a name. */
        task->polls_until_check = task->seen.letter ? 0 : CHECK_DELAY;
    } else if (task->rereads) {
        task->rereads--;
    } else {
        bool check_due = task->polls_until_check == 1;
        if (task->polls_until_check)
            task->polls_until_check--;
        if (!thorough && !check_due)
            return READ_SAME;
        struct task_stat stat;
        failure = read_stat(task, dir, &stat);
        if (failure)
            return after_failure(failure);
        bool wchan_due = stat.has_wchan && dir->wchan_works && !task->seen.wchan;
        if (stat.letter == task->seen.letter && strcmp(stat.name, task->name) == 0 && !wchan_due)
            return READ_SAME;
    }

    failure = read_details(task, dir, counters, has_call ? &call : NULL);
    if (failure)
        return after_failure(failure);
    remember_wchan(task, dir);
    return READ_CHANGED;
}

nanos task_peek_cpu(struct task *task, struct task_dir *dir)
{
    struct counters counters;
    return read_counters(task, dir, &counters) ? 0 : counters.run - task->seen.counters.run;
}

bool task_refresh_dir(struct task *task, struct task_dir *dir)
{
    struct task_stat stat;
    return read_stat(task, dir, &stat) == 0 && stat.parent;
}

/* A thread is on a CPU if schedstat's count of switches in exceeds status's count of switches
 * out. */
bool task_is_on_cpu(const struct task *task, struct task_dir *dir)
{
    const struct thread_sample *seen = &task->seen;
    struct reader *reader = dir->reader;
    if (seen->letter != 'R' || (!seen->counters.switches && !reader->no_schedstat))
        return false;
    /* This sample has displaced one thread from its CPU. Count the first runnable one there as
     * running. */
    if (seen->cpu == reader->cpu) {
        bool first = reader->displaced_at != reader->now;
        reader->displaced_at = reader->now;
        return first;
    }
    char text[TEXT_SIZE];
    /* A thread that can no longer be read has exited, so it was running. */
    return reader->no_schedstat ||
           procfs_read_file(reader->procfs, text, sizeof text, "%d/task/%d/status", dir->pid,
                            seen->tid) <= 0 ||
           parse_switches(text) < seen->counters.switches;
}

bool task_read_affinity(struct task *task, const struct task_dir *dir, cpu_set_t *all)
{
    const struct procfs *procfs = dir->reader->procfs;
    cpu_set_t set;
    if (!procfs->read_affinity(procfs->context, task->seen.tid, &set))
        return false;
    CPU_OR(all, all, &set);
    uint64_t words[sizeof set / sizeof(uint64_t)];
    memcpy(words, &set, sizeof words);
    uint64_t hash = 0;
    ARRAY_EACH (word, words)
        hash = hash_number(hash, *word);
    bool changed = task->seen.affinity.id != (uint32_t)hash;
    task->seen.affinity = (struct affinity){.id = (uint32_t)hash, .cpus = CPU_COUNT(&set)};
    return changed;
}
