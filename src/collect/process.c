/* Active threads are read in every sample. Parked ones are not, yet a sample still speaks for
 * them: the process's CPU clock is the sum of its threads' counters, so if it has gained no more
 * than the active threads have, no parked thread has run. If it has, they are read at once. */
#include "threadtop/collect/process.h"

#include "threadtop/collect/cgroup.h"
#include "threadtop/collect/survey.h"

#include <errno.h>
#include <math.h>
#include <string.h>

/* A thread is active for this long after it runs, so that a once-a-second timer starts no search.
 */
#define ACTIVE_TIME (1500 * MILLISECOND)
/* A search tries the threads that ran this recently before the rest. */
#define RECENT_TIME (65 * SECOND)
#define LONG_AGO (INT64_MIN / 2)
/* A quota's counters are read often; whether there is one, less so. */
#define QUOTA_INTERVAL (500 * MILLISECOND)
#define NO_QUOTA_INTERVAL (3 * SECOND)

/* The patrol gives each thread a thorough read in turn. It finds what the clock cannot: changes
 * that take no CPU time. A round takes this long, and this much more for each thread, up to the
 * last. */
#define SHORTEST_ROUND SECOND
#define ROUND_PER_THREAD (100 * MILLISECOND)
#define LONGEST_ROUND (120 * SECOND)
#define SWEEP_AFTER (400 * MILLISECOND)
#define SWEEP_INTERVAL (200 * MILLISECOND)
#define SWEEP_PER_THREAD MILLISECOND
/* The clock is dear to read where there are many threads, so `unseen` is made more exact only in
 * the first samples after it was set, and at this interval. */
#define TIGHTEN_INTERVAL (3 * SECOND)
enum { TIGHTENINGS = 4 };
/* Most of the cost of a read is cold caches, so several in a row are much cheaper. */
#define PATROL_INTERVAL (500 * MILLISECOND)

struct process {
    struct task_dir dir;
    clockid_t clock;
    struct cgroup *cgroup;
    struct process_sample seen;
    char name[NAME_SIZE];
    nanos now, quota_at;

    struct map by_tid;
    VEC(struct task *) tasks;
    VEC(struct task *) active;
    VEC(struct task *) listed; /* for the next sample */
    VEC(pid_t) exited;         /* likewise */
    bool has_gone_tasks;
    enum event newcomers; /* how a thread that turns up is announced */

    nanos counted;  /* CPU time seen in threads' counters */
    nanos unseen;   /* at least the CPU time of threads that exited unread: clock - counted */
    nanos quiet_at; /* when those figures last matched exactly */

    nanos reaped_known; /* how much of dir.children_cpu is accounted for */
    nanos reaped_unseen;

    int tightenings; /* left */
    nanos tightened_at;

    size_t sweep;
    nanos swept_at;
    size_t patrol;
    double patrol_due; /* threads */
    nanos patrolled_at;
    bool patrol_found; /* a change, which is seldom the only one */
    cpu_set_t cpus, cpus_this_round;
};

static bool is_gone(const struct task *task)
{
    return task->seen.event == EVENT_GONE;
}

static void list(struct process *process, struct task *task)
{
    if (!task->listed)
        VEC_PUSH(process->listed, task);
    task->listed = true;
}

static void activate(struct process *process, struct task *task)
{
    task->ran_at = process->now;
    if (!task->active)
        VEC_PUSH(process->active, task);
    task->active = true;
}

static void drop(struct process *process, struct task *task)
{
    if (task->seen.event == EVENT_CHANGED)
        VEC_PUSH(process->exited, task->seen.tid);
    task->seen.event = EVENT_GONE;
    process->has_gone_tasks = true;
    map_remove(&process->by_tid, (uint64_t)task->seen.tid);
}

static void take_change(struct process *process, struct task *task, bool ran)
{
    list(process, task);
    if (ran || task->seen.letter == 'R' || task->rereads)
        activate(process, task);
}

static enum reading read_task(struct process *process, struct task *task, bool thorough)
{
    if (is_gone(task))
        return READ_SAME;
    nanos before = task->seen.counters.run;
    enum reading reading = task_poll(task, &process->dir, thorough);
    task->read_at = process->now;
    process->counted += task->seen.counters.run - before;
    if (reading == READ_GONE)
        drop(process, task);
    else if (reading == READ_CHANGED)
        take_change(process, task, task->seen.counters.run != before);
    return reading;
}

/* A listing can miss live threads, so it only ever adds; a thread is dropped on ESRCH alone. */
static void find_new_threads(struct process *process)
{
    DIR *listing = task_dir_list(&process->dir);
    if (!listing)
        return;
    size_t known = process->tasks.len;
    for (struct dirent *entry; (entry = readdir(listing));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (tid <= 0 || map_get(&process->by_tid, (uint64_t)tid))
            continue;
        struct task *task = task_new(&process->dir, tid);
        task->seen.event = process->newcomers;
        task->ran_at = LONG_AGO;
        task->read_at = process->now;
        map_put(&process->by_tid, (uint64_t)tid, task);
        VEC_PUSH(process->tasks, task);
        task_read_affinity(task, &process->cpus);
    }
    closedir(listing);
    if (process->tasks.len > known)
        survey(process->tasks.at + known, process->tasks.len - known, &process->dir);
    for (size_t i = known; i < process->tasks.len; i++) {
        struct task *task = process->tasks.at[i];
        process->counted += task->seen.counters.run;
        if (task->seen.letter)
            take_change(process, task, task->seen.event == EVENT_BORN);
        else
            drop(process, task);
    }
}

/* Reads the parked threads that last ran in [from, to); returns whether any had changed. */
static bool search(struct process *process, nanos from, nanos to)
{
    bool found = false;
    VEC_EACH (task, process->tasks)
        if (!(*task)->active && (*task)->ran_at >= from && (*task)->ran_at < to)
            found |= read_task(process, *task, false) != READ_SAME;
    return found;
}

/* `counted`, with what the active threads have gained since they were polled. */
static nanos count_now(struct process *process)
{
    nanos counted = process->counted;
    VEC_EACH (task, process->active)
        if (!is_gone(*task))
            counted += task_peek(*task, &process->dir);
    return counted;
}

/* Threads run on while they are read. A clock read before the counters gives a surplus that is too
 * small, and one read after them too large; each is used on the side that starts no false search.
 */
static void find_woken_threads(struct process *process, nanos clock_before)
{
    nanos surplus = clock_before - process->counted;
    if (surplus == process->unseen) {
        process->quiet_at = process->now;
    } else if (surplus < process->unseen) {
        if (!process->tightenings && process->now - process->tightened_at < TIGHTEN_INTERVAL)
            return;
        process->tightenings -= process->tightenings > 0;
        process->tightened_at = process->now;
        nanos at_most = clock_read(process->clock) - process->counted;
        process->unseen = at_most < process->unseen ? at_most : process->unseen;
    } else {
        nanos recent = process->now - RECENT_TIME;
        if (search(process, recent, NEVER)) {
            nanos clock = clock_read(process->clock);
            if (clock - count_now(process) <= process->unseen)
                return;
        }
        search(process, LONG_AGO, recent);
        nanos counted = count_now(process);
        process->unseen = clock_read(process->clock) - counted;
        process->tightenings = TIGHTENINGS;
        process->swept_at = process->now;
    }
}

/* Reads a thread that may have changed at any time since it was last known not to have. */
static void read_late(struct process *process, struct task *task, bool thorough)
{
    nanos sure_at = task->read_at > process->quiet_at ? task->read_at : process->quiet_at;
    if (read_task(process, task, thorough) == READ_CHANGED)
        task->seen.unsure = process->now - sure_at;
}

/* With many busy threads the counters never stand still while they are read, and a parked thread
 * that runs only briefly is lost in the difference. Then each has to be read in turn. */
static void sweep(struct process *process)
{
    size_t total = process->tasks.len;
    nanos elapsed = process->now - process->swept_at;
    if (process->now - process->quiet_at < SWEEP_AFTER) {
        process->swept_at = process->now;
    } else if (elapsed >= SWEEP_INTERVAL) {
        process->swept_at = process->now;
        nanos round = SHORTEST_ROUND + (nanos)total * SWEEP_PER_THREAD;
        size_t count = elapsed >= round ? total : 1 + (size_t)((nanos)total * elapsed / round);
        for (size_t i = 0; i < count && i < total; i++) {
            struct task *task = process->tasks.at[process->sweep++ % total];
            if (!task->active)
                read_late(process, task, false);
        }
    }
}

static void visit(struct process *process, struct task *task)
{
    if (is_gone(task))
        return;
    if (task_read_affinity(task, &process->cpus_this_round))
        list(process, task);
    if (task->read_at == process->now && task->listed)
        return;
    char letter = task->seen.letter;
    uint64_t switches = task->seen.counters.switches;
    read_late(process, task, true);
    process->patrol_found |= task->seen.counters.switches == switches &&
                             task->seen.letter != letter && task->seen.letter != 'R';
}

static void patrol(struct process *process, bool everyone)
{
    if (process->now - process->patrolled_at < PATROL_INTERVAL && !everyone &&
        !process->patrol_found)
        return;
    size_t total = process->tasks.len;
    nanos round = SHORTEST_ROUND + (nanos)total * ROUND_PER_THREAD;
    process->patrol_due += (double)total * (double)(process->now - process->patrolled_at) /
                           (double)(round < LONGEST_ROUND ? round : LONGEST_ROUND);
    process->patrolled_at = process->now;
    size_t count = everyone || process->patrol_found ? total : (size_t)process->patrol_due;
    process->patrol_due -= floor(process->patrol_due);
    bool again = process->patrol_found;
    for (size_t i = 0; i < count && i < total; i++) {
        if (process->patrol >= total) {
            /* Only a whole round can show that a CPU has been taken away. */
            if (CPU_COUNT(&process->cpus_this_round))
                process->cpus = process->cpus_this_round;
            CPU_ZERO(&process->cpus_this_round);
            process->patrol = 0;
        }
        visit(process, process->tasks.at[process->patrol++]);
    }
    process->patrol_found &= !again;
    CPU_OR(&process->cpus, &process->cpus, &process->cpus_this_round);
}

static void add_threads(struct process *process, struct sample *sample)
{
    VEC_EACH (tid, process->exited)
        VEC_PUSH(sample->threads,
                 (struct thread_sample){.pid = process->dir.pid, .tid = *tid, .event = EVENT_GONE});
    VEC_EACH (listed, process->listed) {
        struct task *task = *listed;
        task->listed = false;
        if (is_gone(task))
            continue;
        if (task->seen.tid == process->dir.pid)
            memcpy(process->name, task->name, sizeof process->name);
        VEC_PUSH(sample->threads, task->seen);
        task->seen.event = EVENT_CHANGED;
        task->seen.unsure = 0;
    }
    process->exited.len = process->listed.len = 0;
}

static void retire_tasks(struct process *process)
{
    size_t kept = 0;
    VEC_EACH (entry, process->active) {
        struct task *task = *entry;
        task->active = !is_gone(task) &&
                       (task->seen.letter == 'R' || process->now - task->ran_at < ACTIVE_TIME);
        if (task->active)
            process->active.at[kept++] = task;
        else
            task_park(task, &process->dir);
    }
    process->active.len = kept;

    if (!process->has_gone_tasks)
        return;
    process->has_gone_tasks = false;
    kept = 0;
    VEC_EACH (task, process->tasks) {
        if (!is_gone(*task)) {
            process->tasks.at[kept++] = *task;
            continue;
        }
        process->patrol -= kept < process->patrol;
        task_free(*task, &process->dir);
    }
    process->tasks.len = kept;
}

/* The main thread stays as a zombie until the others have exited and the parent has reaped it. */
static bool only_zombie_left(const struct process *process, size_t threads)
{
    const struct task *leader = map_get(&process->by_tid, (uint64_t)process->dir.pid);
    return threads == 1 && leader && strchr("ZX", leader->seen.letter);
}

bool process_sample(struct process *process, struct sample *sample, bool thorough)
{
    process->now = sample->time;
    nanos clock = clock_read(process->clock);
    for (size_t i = 0; i < process->active.len; i++)
        read_task(process, process->active.at[i], false);

    /* Counted after the clock was read: the clock goes by id, and this shows that it was ours. So
     * does a clock that adds up exactly, and then no new thread has run. */
    bool settled = clock - process->counted == process->unseen && !process->has_gone_tasks &&
                   !thorough && process->now - process->patrolled_at < PATROL_INTERVAL;
    size_t threads = settled ? process->by_tid.len : task_dir_count(&process->dir);
    if (threads && clock >= 0) {
        process->seen.cpu = clock;
        if (threads > process->by_tid.len)
            find_new_threads(process);
        size_t known = process->by_tid.len;
        find_woken_threads(process, clock);
        sweep(process);
        patrol(process, thorough);
        if (process->by_tid.len < known && task_dir_count(&process->dir) > process->by_tid.len)
            find_new_threads(process);
    }
    process->newcomers = EVENT_BORN;
    add_threads(process, sample);
    retire_tasks(process);

    nanos interval = process->seen.quota.cpus > 0 ? QUOTA_INTERVAL : NO_QUOTA_INTERVAL;
    if (process->now - process->quota_at >= interval || thorough) {
        process->quota_at = process->now;
        cgroup_read(process->cgroup, &process->seen.quota);
    }
    bool blind = !process->dir.wchan_works && process->dir.wchan_blank;
    process->seen.gaps = process->dir.syscall_gap | (blind ? GAP_WCHAN : 0) |
                         (process->dir.reader->no_schedstat ? GAP_SCHEDSTAT : 0);
    process->seen.image = process->dir.stack_start;
    process->seen.cpus = CPU_COUNT(&process->cpus);
    if (threads)
        VEC_PUSH(sample->processes, process->seen);

    bool alive = threads && !only_zombie_left(process, threads);
    process->seen.event = alive ? EVENT_CHANGED : EVENT_GONE;
    if (!alive)
        VEC_PUSH(sample->processes, process->seen);
    return alive;
}

struct process *process_new(struct reader *reader, pid_t pid, enum event first, struct error *error)
{
    struct task_dir dir;
    if (!task_dir_open(&dir, reader, pid)) {
        error_format(error, "cannot read /proc/%d/task: %s", pid, strerror(errno));
        return NULL;
    }
    struct process *process = NEW(struct process);
    process->dir = dir;
    process->seen = (struct process_sample){.pid = pid, .event = first, .name = process->name};
    process->newcomers = first;
    process->quota_at = LONG_AGO;
    process->patrolled_at = reader->now;
    process->cgroup = cgroup_new("", pid);

    /* The first reading of every thread is slow, so it is done before the time starts to count. */
    find_new_threads(process);
    bool ended = only_zombie_left(process, task_dir_count(&process->dir)) && first == EVENT_FOUND;
    if (clock_getcpuclockid(pid, &process->clock) || !process->by_tid.len || ended) {
        error_format(error, "process %d has exited%s", pid, ended ? " and is a zombie" : "");
        process_free(process);
        return NULL;
    }
    /* Threads that ran during that reading are hidden in any figure taken now, so start from one
     * that makes the first sample search. */
    process->unseen = LONG_AGO;
    process->reaped_known = first == EVENT_FOUND ? process->dir.children_cpu : 0;
    return process;
}

void process_free(struct process *process)
{
    VEC_EACH (task, process->tasks)
        task_free(*task, &process->dir);
    VEC_FREE(process->tasks);
    VEC_FREE(process->active);
    VEC_FREE(process->listed);
    VEC_FREE(process->exited);
    map_free(&process->by_tid);
    cgroup_free(process->cgroup);
    task_dir_close(&process->dir);
    free(process);
}

pid_t process_id(const struct process *process)
{
    return process->dir.pid;
}

void process_credit_parent(const struct process *child, const struct map *processes)
{
    struct process *parent = map_get(processes, (uint64_t)child->dir.parent);
    nanos reaped = child->dir.children_cpu > child->reaped_known ? child->dir.children_cpu
                                                                 : child->reaped_known;
    if (parent)
        parent->reaped_known += child->seen.cpu + reaped;
}

void process_add_reaped(struct process *process, struct process_sample *sample)
{
    if (process->dir.children_cpu > process->reaped_known) {
        process->reaped_unseen += process->dir.children_cpu - process->reaped_known;
        process->reaped_known = process->dir.children_cpu;
    }
    sample->cpu += process->reaped_unseen;
}
