/* Active threads are read in every sample. Parked ones are not, yet the sample is valid for them
 * too: the process's CPU clock is the sum of its threads' counters, so if it has gained no more
 * than the active threads have, no parked thread has run. If it has gained more, woken_search finds
 * which. */
#include "process.h"

#include "delegation.h"
#include "parked_rescan.h"
#include "threadtop/collect/child_time.h"
#include "threadtop/os/cgroup.h"
#include "woken_search.h"

#include <errno.h>
#include <string.h>

#define LONG_AGO (INT64_MIN / 2)
/* A quota's counters are read often; whether there is one, less so. */
#define QUOTA_INTERVAL (500 * MILLISECOND)
#define NO_QUOTA_INTERVAL (3 * SECOND)
#define FREEZER_INTERVAL (500 * MILLISECOND)

/* Reading the clock costs time in proportion to the number of threads. So `exited_cpu` is tightened
 * only in the first samples after it was set, and then at this interval. */
#define TIGHTEN_INTERVAL (3 * SECOND)
enum { TIGHTENINGS = 4 };

/* Where threads come and go, each sample has CPU time that no counter explains, and each search
 * reads every parked thread in vain. After this many such searches in a row, a process of this size
 * is searched only if a probe finds a thread that has woken. That catches a pool's burst at once,
 * and the sweep finds a single thread. */
enum { MAX_VAIN_SEARCHES = 3, MIN_PROBED_THREADS = 100 };

struct process {
    struct thread_set set;
    struct parked_rescan rescan;
    clockid_t clock;
    struct cgroup *cgroup;
    struct process_sample seen;
    size_t threads; /* at the last reading; 0 once it has been reaped */
    bool ran;       /* between the last two readings */
    nanos quota_at, freezer_at;

    nanos exited_cpu; /* an upper bound on the CPU time that is in the clock and in no counter */
    int tightenings;  /* left */
    nanos tightened_at;
    int vain_searches; /* in a row */

    struct child_time children;
    uint64_t first_children_faults;
    bool child_was_reaped; /* one has been reaped during the watch */
    bool estimated;        /* the kernel will discard its CPU time, or that of an ancestor */
    struct observations observations;
    nanos children_estimate; /* of children that ended in the same sample as it did */
};

static nanos read_cpu_clock(const struct process *process)
{
    const struct procfs *procfs = process->set.dir.reader->procfs;
    return procfs->read_cpu_clock(procfs->context, process->clock);
}

/* `counted_cpu`, with what the active threads have gained since they were polled. */
static nanos peek_counted_cpu(struct thread_set *set)
{
    nanos counted_cpu = set->counted_cpu;
    VEC_EACH (task, set->active)
        if (!task_is_gone(*task))
            counted_cpu += task_peek_cpu(*task, &set->dir);
    return counted_cpu;
}

/* Threads keep running while they are read. So the clock less the counters is too small if the
 * clock is read first, and too large if it is read last. The first starts a search and the second
 * sets `exited_cpu`, so that neither error causes a needless search. */
static void find_woken_threads(struct process *process, nanos clock_before)
{
    struct thread_set *set = &process->set;
    nanos surplus = clock_before - set->counted_cpu;
    bool unexplained = surplus > process->exited_cpu;
    if (!unexplained && process->vain_searches)
        process->vain_searches--;
    if (unexplained && process->vain_searches >= MAX_VAIN_SEARCHES &&
        set->by_tid.len >= MIN_PROBED_THREADS && !woken_probe(set)) {
        /* The next sample's surplus is then that of its own interval. */
        process->exited_cpu = surplus;
        process->rescan.pending_wraps = WRAPS_PER_FULL_SWEEP;
    } else if (unexplained && !woken_search(set, clock_before - process->exited_cpu)) {
        process->vain_searches += process->vain_searches < 2 * MAX_VAIN_SEARCHES;
        nanos counted_cpu = peek_counted_cpu(set);
        process->exited_cpu = read_cpu_clock(process) - counted_cpu;
        process->tightenings = TIGHTENINGS;
        process->rescan.swept_at = set->now;
        /* If the two differ, a thread may have run after the search had passed it. */
        process->rescan.pending_wraps =
            process->exited_cpu == clock_before - set->counted_cpu ? 0 : WRAPS_PER_FULL_SWEEP;
    } else if (clock_before - set->counted_cpu == process->exited_cpu) {
        if (!process->rescan.pending_wraps)
            set->quiet_at = set->now;
    } else if (process->tightenings || set->now - process->tightened_at >= TIGHTEN_INTERVAL) {
        if (process->tightenings)
            process->tightenings--;
        process->tightened_at = set->now;
        nanos at_most = read_cpu_clock(process) - set->counted_cpu;
        if (at_most < process->exited_cpu) {
            process->exited_cpu = at_most;
            process->rescan.pending_wraps =
                WRAPS_PER_FULL_SWEEP; /* the difference may have hidden a thread */
        }
    }
}

/* The main thread stays as a zombie until the others have exited and the parent has reaped it. */
static bool only_zombie_left(const struct thread_set *set, size_t threads)
{
    const struct task *leader = map_get(&set->by_tid, (uint64_t)set->dir.pid);
    return threads == 1 && leader && strchr("ZX", leader->seen.letter);
}

/* NULL if it has none. */
static struct task *first_live_task(const struct thread_set *set)
{
    VEC_EACH (task, set->tasks)
        if (!task_is_gone(*task) && !strchr("ZX", (*task)->seen.letter))
            return *task;
    return NULL;
}

/* Under cgroup v1 a zombie is in the root group. */
static void follow_quota(struct process *process, bool thorough)
{
    const struct thread_set *set = &process->set;
    nanos interval = process->seen.quota.cpus > 0 ? QUOTA_INTERVAL : NO_QUOTA_INTERVAL;
    if (set->now - process->quota_at < interval && !thorough)
        return;
    process->quota_at = set->now;
    const struct task *task = first_live_task(set);
    if (task)
        cgroup_read(process->cgroup, task->seen.tid, &process->seen.quota);
}

/* A process that uses CPU time is not frozen. So the freezer is read only for a process that has
 * used none, or that was frozen and now runs. */
static enum freezer follow_freezer(struct process *process, bool thorough)
{
    const struct thread_set *set = &process->set;
    enum freezer known = set->condition.freezer;
    bool due =
        process->ran ? known == FREEZER_FROZEN : set->now - process->freezer_at >= FREEZER_INTERVAL;
    if (!due && !thorough && process->seen.event == EVENT_CHANGED)
        return known;
    process->freezer_at = set->now;
    return cgroup_read_freezer(process->cgroup);
}

static void follow_core_dump(struct process *process)
{
    const struct task_dir *dir = &process->set.dir;
    if (dir->dumper == process->seen.dumper)
        return;
    char text[STAT_SIZE];
    procfs_read_file(dir->reader->procfs, text, sizeof text, "%d/stat", dir->pid);
    process->seen.dumper = dir->dumper;
    process->seen.signal = parse_fatal_signal(text);
}

static void observe_child(struct process *process)
{
    struct observations *observations = &process->observations;
    bool ready = false;
    VEC_EACH (task, process->set.active)
        ready |= (*task)->seen.letter == 'R';
    observations->count++;
    observations->last_gain = ready ? process->seen.cpu - observations->cpu : 0;
    observations->cpu = process->seen.cpu;
}

void process_read(struct process *process, bool thorough)
{
    struct thread_set *set = &process->set;
    set->now = set->dir.reader->now;
    nanos clock = read_cpu_clock(process);
    for (size_t i = 0; i < set->active.len; i++)
        thread_set_read(set, set->active.at[i], false);

    /* The clock is looked up by pid, which may have been reused. Counting the threads afterwards
     * shows that the process still existed. The count is skipped if the clock equals the counters
     * exactly: then it is the same process, and no new thread has run. */
    bool sweep_pending = process->rescan.pending_wraps;
    bool settled = clock - set->counted_cpu == process->exited_cpu && !sweep_pending &&
                   !set->has_gone_tasks && !thorough &&
                   !parked_rescan_is_due(&process->rescan, set->now);
    size_t threads = settled ? set->by_tid.len : task_dir_count(&set->dir);
    if (threads && clock >= 0) {
        process->ran = clock != process->seen.cpu;
        process->seen.cpu = clock;
        if (threads > set->by_tid.len)
            thread_set_find_new(set);
        size_t known = set->by_tid.len;
        find_woken_threads(process, clock);
        /* Check for exit here: the last search may have missed it, and the sweep may be seconds
         * away. */
        if (sweep_pending && threads == 1)
            woken_search(set, NEVER);
        parked_rescan_step(&process->rescan, set, thorough);
        if (set->by_tid.len < known && task_dir_count(&set->dir) > set->by_tid.len)
            thread_set_find_new(set);
    }
    process->threads = threads;
}

bool process_report(struct process *process, struct sample *sample, bool thorough)
{
    struct thread_set *set = &process->set;
    size_t threads = process->threads;
    follow_quota(process, thorough);
    follow_core_dump(process);
    thread_set_set_condition(set, (struct condition){.freezer = follow_freezer(process, thorough),
                                                     .dumping_core = process->seen.dumper != 0,
                                                     .kernel_thread = set->dir.kernel_thread});
    thread_set_report(set, sample);
    if (threads && process->estimated)
        observe_child(process);

    bool no_wchan = !set->dir.wchan_works && set->dir.wchan_unreadable;
    process->seen.missing_sources = set->dir.syscall_missing | (no_wchan ? MISSING_WCHAN : 0) |
                                    (set->dir.reader->no_schedstat ? MISSING_SCHEDSTAT : 0);
    process->seen.parent = set->dir.parent;
    process->seen.catches_signals = set->dir.catches_signals;
    process->seen.image = set->dir.stack_start;
    if (threads || process->seen.event != EVENT_CHANGED)
        VEC_PUSH(sample->processes, process->seen);

    bool alive = threads && !only_zombie_left(set, threads);
    process->seen.event = alive ? EVENT_CHANGED : EVENT_GONE;
    if (!alive)
        VEC_PUSH(sample->processes, process->seen);
    return alive;
}

void process_drop(struct process *process, struct sample *sample)
{
    process->seen.event = EVENT_GONE;
    process->seen.dropped = true;
    VEC_PUSH(sample->processes, process->seen);
}

struct process *process_new(struct reader *reader, pid_t pid, enum event first, struct error *error)
{
    const struct procfs *procfs = reader->procfs;
    struct task_dir dir;
    int failure = task_dir_open(&dir, reader, pid);
    if (failure) {
        if (failure == ENOENT || failure == ESRCH)
            error_format(error, "process %d has exited", pid);
        else
            error_format(error, "cannot read /proc/%d/task: %s", pid, strerror(failure));
        return NULL;
    }
    struct process *process = NEW(struct process);
    struct thread_set *set = &process->set;
    set->dir = dir;
    process->seen = (struct process_sample){.pid = pid, .event = first, .name = set->name};
    set->new_thread_event = first;
    set->now = reader->now - 1; /* the first reading comes before the first sample */
    process->quota_at = LONG_AGO;
    process->rescan.rescanned_at = reader->now;
    process->cgroup = cgroup_new(procfs->root, pid);

    /* The first reading of every thread is slow, so it is done before the time starts to count. */
    thread_set_find_new(set);
    bool has_clock = procfs->find_cpu_clock(procfs->context, pid, &process->clock);
    process->seen.cpu = has_clock ? read_cpu_clock(process) : -1;
    if (process->seen.cpu < 0 || !set->by_tid.len) {
        error_format(error, "process %d has exited", pid);
        process_free(process);
        return NULL;
    }
    /* Locate its cgroups now too: in a server of many processes, that adds up. */
    const struct task *task = first == EVENT_FOUND ? first_live_task(set) : NULL;
    if (task)
        cgroup_read(process->cgroup, task->seen.tid, &process->seen.quota);
    /* Threads may have run since they were read, so `exited_cpu` cannot be worked out yet. This
     * value makes the first sample search all threads. */
    process->exited_cpu = LONG_AGO;
    process->children.accounted = first == EVENT_FOUND ? set->dir.children_cpu : 0;
    process->first_children_faults = set->dir.children_faults;
    return process;
}

void process_free(struct process *process)
{
    thread_set_close(&process->set);
    cgroup_free(process->cgroup);
    free(process);
}

pid_t process_id(const struct process *process)
{
    return process->seen.pid;
}

bool process_is_zombie(const struct process *process)
{
    return only_zombie_left(&process->set, task_dir_count(&process->set.dir));
}

void process_activate_thread(struct process *process, pid_t tid)
{
    struct task *task = map_get(&process->set.by_tid, (uint64_t)tid);
    if (task)
        thread_set_activate(&process->set, task);
}

void process_add_cpus(const struct process *process, cpu_set_t *all)
{
    CPU_OR(all, all, &process->set.cpus);
}

pid_t process_parent(const struct process *process)
{
    return process->set.dir.parent;
}

bool process_delegates(struct process *process, struct delegation *delegation)
{
    return delegation_check(delegation, &process->set, process->seen.cpu);
}

void process_skip_past_children(struct process *process)
{
    struct thread_set *set = &process->set;
    struct task *task = first_live_task(set);
    if (task)
        task_refresh_dir(task, &set->dir);
    process->children.accounted = set->dir.children_cpu;
}

/* SA_NOCLDWAIT shows nowhere in /proc. But every child has page faults, which a wait would add to
 * the parent's count. */
static bool discards_children(const struct process *process)
{
    const struct task_dir *dir = &process->set.dir;
    return dir->ignores_sigchld ||
           (process->child_was_reaped && dir->children_faults == process->first_children_faults);
}

void process_record_birth(struct process *child, const struct process *parent, nanos interval)
{
    struct thread_set *set = &child->set;
    child->estimated = discards_children(parent) || parent->estimated;
    if (!child->estimated)
        return;
    child->observations = (struct observations){.interval = interval, .cpu = child->seen.cpu};
    VEC_EACH (task, set->tasks)
        if (task_is_on_cpu(*task, &set->dir))
            child->observations.on_cpu++;
}

nanos process_seen_cpu(const struct process *process)
{
    nanos total = process->set.dir.children_cpu, accounted = process->children.accounted;
    return process->seen.cpu + (total > accounted ? total : accounted);
}

void process_credit_parent(const struct process *child, struct process *parent)
{
    struct thread_set *set = &parent->set;
    parent->children.accounted += process_seen_cpu(child);
    if (!child->threads && !parent->child_was_reaped) {
        struct task *task = first_live_task(set);
        parent->child_was_reaped = task && task_refresh_dir(task, &set->dir);
    }
    nanos estimate = observations_estimate(&child->observations) + child->children_estimate;
    if (parent->seen.event == EVENT_GONE)
        parent->children_estimate += estimate;
    else if (discards_children(parent))
        child_time_add_estimate(&parent->children, estimate);
}

void process_count_reaped_children(struct process *process)
{
    child_time_update(&process->children, process->set.dir.children_cpu);
}

nanos process_unseen_children(const struct process *process)
{
    return process->children.unseen;
}
