#include "fake_proc.h"

#include "unit.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define BRIEF_RUN (MILLISECOND / 10)

/* A descriptor is a thread's index times FILES, plus one of these. So, as in the kernel, it stays
 * with its thread when the id is reused. */
enum file {
    SCHEDSTAT,
    STAT,
    SYSCALL,
    WCHAN,
    CHILDREN,
    TASK_DIR,
    LOADAVG,
    SELF_TASK,
    SELF_SCHEDSTAT,
    FILES
};

static const char *const file_names[FILES] = {"schedstat", "stat",      "syscall",
                                              "wchan",     "children",  "task",
                                              "loadavg",   "self/task", "self/schedstat"};

static struct fake_thread *thread_of(const struct fake_proc *fake, int fd)
{
    return fake->threads.at[fd / FILES];
}

/* Takes a leading "ID/" off the path. 0 if it has none. */
static pid_t take_id(const char **path)
{
    char *end = NULL;
    pid_t id = (pid_t)strtol(*path, &end, 10);
    *path = id ? end + 1 : *path;
    return id;
}

static int fake_open(void *context, int dir, const char *path)
{
    struct fake_proc *fake = context;
    pid_t id = take_id(&path);
    if (strncmp(path, "task/", strlen("task/")) == 0) {
        path += strlen("task/");
        id = take_id(&path);
    }
    const struct fake_thread *thread = fake_proc_thread(fake, id);
    if (id && (!thread || (dir != PROCFS_ROOT && thread->leader != thread_of(fake, dir))))
        return -ENOENT;
    for (int file = 0; file < FILES; file++) {
        if (strcmp(path, file_names[file]) == 0) {
            fake->open_fds++;
            return (thread ? thread->index : 0) * FILES + file;
        }
    }
    return -ENOENT;
}

static int format_stat(const struct fake_thread *thread, char *buffer, size_t size)
{
    /* The fields that vary are 1 to 4, cminflt, cutime, starttime, wchan and exit_signal. */
    return snprintf(buffer, size,
                    "%d (%s) %c %d 1 1 0 -1 0 0 %d 0 0 0 0 %d 0 20 0 1 0 %d 4096 1 0 1 1 "
                    "140737488346112 0 0 0 0 0 0 %d 0 0 %d 0 0 0\n",
                    thread->tid, thread->name, thread->letter, thread->leader->parent,
                    thread->leader->reaped_faults, thread->leader->reaped_ticks, thread->index,
                    thread->letter != 'R', thread == thread->leader ? 17 : -1);
}

static int format_syscall(const struct fake_thread *thread, char *buffer, size_t size)
{
    if (thread->letter == 'R')
        return snprintf(buffer, size, "running\n");
    return snprintf(buffer, size, "%d 0x10 0x0 0x0 0x0 0x0 0x0 0x%x000 0x401000\n", thread->call,
                    (unsigned)thread->tid);
}

static ssize_t format_children(const struct fake_proc *fake, const struct fake_thread *parent,
                               char *buffer, size_t size)
{
    size_t len = 0;
    VEC_EACH (entry, fake->threads) {
        const struct fake_thread *child = *entry;
        pid_t creator = child->creator ? child->creator : child->parent;
        if (creator == parent->tid && !child->exited && len < size)
            len += (size_t)snprintf(buffer + len, size - len, "%d ", child->tid);
    }
    return (ssize_t)strlen(buffer);
}

static ssize_t fake_read(void *context, int fd, char *buffer, size_t size)
{
    struct fake_proc *fake = context;
    enum file file = fd % FILES;
    buffer[0] = '\0';
    if (file == SELF_SCHEDSTAT)
        return snprintf(buffer, size, "1 1 1\n");
    if (file == LOADAVG)
        return snprintf(buffer, size, "0.00 0.00 0.00 1/1 %d\n",
                        fake->threads.at[fake->threads.len - 1]->tid);

    struct fake_thread *thread = thread_of(fake, fd);
    thread->reads++;
    if (thread->exited)
        return -ESRCH;
    struct counters *counters = &thread->counters;
    switch (file) {
    case SCHEDSTAT:
        counters->run += thread->run_per_read;
        return snprintf(buffer, size, "%" PRId64 " %" PRId64 " %" PRIu64 "\n", counters->run,
                        counters->queued, counters->switches);
    case STAT:
        return format_stat(thread, buffer, size);
    case SYSCALL:
        fake->syscall_reads++;
        return fake->syscall_errno ? -fake->syscall_errno : format_syscall(thread, buffer, size);
    case WCHAN:
        return snprintf(buffer, size, "%s", thread->letter == 'R' ? "0" : thread->wchan);
    case CHILDREN:
        fake->children_reads++;
        return format_children(fake, thread, buffer, size);
    default:
        return -EISDIR;
    }
}

static void fake_close(void *context, int fd)
{
    struct fake_proc *fake = context;
    fake->open_fds--;
}

static void list_threads(void *context, int task_dir, pid_t pid, size_t skip, tid_list *tids)
{
    size_t index = 0;
    const struct fake_proc *fake = context;
    const struct fake_thread *leader =
        task_dir == PROCFS_ROOT ? fake_proc_thread(fake, pid) : thread_of(fake, task_dir);
    VEC_EACH (thread, fake->threads)
        if ((*thread)->leader == leader && !(*thread)->exited && index++ >= skip)
            VEC_PUSH(*tids, (*thread)->tid);
}

static size_t count_threads(void *context, int task_dir, pid_t pid)
{
    tid_list tids = {0};
    list_threads(context, task_dir, pid, 0, &tids);
    size_t count = tids.len;
    VEC_FREE(tids);
    return count;
}

static void list_processes(void *context, process_list *processes)
{
    const struct fake_proc *fake = context;
    VEC_EACH (entry, fake->threads) {
        const struct fake_thread *thread = *entry;
        if (thread == thread->leader && !thread->exited)
            VEC_PUSH(*processes,
                     (struct process_entry){.pid = thread->tid, .parent = thread->parent});
    }
}

static bool process_exists(void *context, pid_t pid)
{
    return fake_proc_thread(context, pid);
}

static bool find_cpu_clock(void *context, pid_t pid, clockid_t *clock)
{
    *clock = pid;
    return process_exists(context, pid);
}

static nanos read_cpu_clock(void *context, clockid_t clock)
{
    const struct fake_proc *fake = context;
    const struct fake_thread *leader = fake_proc_thread(fake, clock);
    if (!leader)
        return -1;
    nanos sum = 0;
    VEC_EACH (thread, fake->threads)
        if ((*thread)->leader == leader)
            sum += (*thread)->counters.run;
    return sum;
}

static bool read_affinity(void *context, pid_t tid, cpu_set_t *cpus)
{
    CPU_ZERO(cpus);
    for (int cpu = 0; cpu < FAKE_CPUS; cpu++)
        CPU_SET(cpu, cpus);
    return fake_proc_thread(context, tid);
}

void fake_proc_begin(struct fake_proc *fake)
{
    *fake = (struct fake_proc){.procfs = {.open = fake_open,
                                          .read = fake_read,
                                          .close = fake_close,
                                          .list_threads = list_threads,
                                          .count_threads = count_threads,
                                          .list_processes = list_processes,
                                          .process_exists = process_exists,
                                          .find_cpu_clock = find_cpu_clock,
                                          .read_cpu_clock = read_cpu_clock,
                                          .read_affinity = read_affinity,
                                          .root = "/dev/null", /* nothing is under it */
                                          .context = fake}};
}

void fake_proc_end(struct fake_proc *fake)
{
    assert_int_equal(fake->open_fds, 0);
    VEC_EACH (thread, fake->threads)
        free(*thread);
    VEC_FREE(fake->threads);
    map_free(&fake->live);
}

struct fake_thread *fake_proc_add_thread(struct fake_proc *fake, pid_t pid, pid_t tid)
{
    assert_null(fake_proc_thread(fake, tid));
    struct fake_thread *thread = NEW(struct fake_thread);
    *thread = (struct fake_thread){.leader = pid == tid ? thread : fake_proc_thread(fake, pid),
                                   .tid = tid,
                                   .index = (int)fake->threads.len,
                                   .name = "worker",
                                   .wchan = "futex_wait_queue",
                                   .letter = 'S',
                                   .call = FAKE_FUTEX_WAIT,
                                   .counters = {.run = BRIEF_RUN, .switches = 1}};
    VEC_PUSH(fake->threads, thread);
    map_put(&fake->live, (uint64_t)tid, thread);
    return thread;
}

struct fake_thread *fake_proc_add_process(struct fake_proc *fake, pid_t pid, pid_t parent)
{
    struct fake_thread *leader = fake_proc_add_thread(fake, pid, pid);
    leader->parent = parent;
    leader->name = "main";
    return leader;
}

struct fake_thread *fake_proc_thread(const struct fake_proc *fake, pid_t tid)
{
    return map_get(&fake->live, (uint64_t)tid);
}

struct fake_thread *fake_proc_run(struct fake_proc *fake, pid_t tid, nanos time)
{
    struct fake_thread *thread = fake_proc_thread(fake, tid);
    thread->counters.run += time;
    thread->counters.switches++;
    return thread;
}

void fake_proc_exit(struct fake_proc *fake, pid_t tid)
{
    fake_proc_run(fake, tid, BRIEF_RUN)->exited = true;
    map_remove(&fake->live, (uint64_t)tid);
}

int fake_proc_take_threads_read(struct fake_proc *fake)
{
    int count = 0;
    VEC_EACH (thread, fake->threads) {
        count += (*thread)->reads > 0;
        (*thread)->reads = 0;
    }
    return count;
}

const struct thread_sample *sample_find_thread(const struct sample *sample, pid_t tid,
                                               enum event event)
{
    VEC_EACH (thread, sample->threads)
        if (thread->tid == tid && thread->event == event)
            return thread;
    return NULL;
}
