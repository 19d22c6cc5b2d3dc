#include "threadtop/collect/thread_census.h"

#include "threadtop/base/map.h"
#include "threadtop/os/procfs.h"

#include <math.h>

enum { SCHEDSTAT_SIZE = 128 };

struct census_thread {
    pid_t tid;
    char letter; /* 0 until it has been read */
    struct counters counters;
    nanos read_at;
};
typedef VEC(struct census_thread) census_thread_list;

struct census_process {
    pid_t pid;
    nanos cpu;                  /* its clock when the last visit began */
    nanos visited_at;           /* when the last visit began; 0 before the first */
    census_thread_list threads; /* in order of id */
    struct thread_counts counts;
};

/* The reading of one process, which may take several steps. */
struct visit {
    struct census_process *process; /* NULL between two */
    nanos previous_at;              /* as `visited_at`, of the visit before */
    bool ran;                       /* since then */
    bool has_schedstat;
    size_t next_thread;
    struct thread_counts counts;
};

struct thread_census {
    const struct procfs *procfs;
    struct map by_pid;
    VEC(struct census_process *) round;
    size_t next_process;
    struct visit visit;
};

static const struct thread_counts unknown_counts = {.runnable = NAN, .uninterruptible = NAN};

struct thread_census *thread_census_new(const struct procfs *procfs)
{
    struct thread_census *census = NEW(struct thread_census);
    census->procfs = procfs;
    return census;
}

static void free_processes(struct map *by_pid)
{
    size_t cursor = 0;
    for (struct census_process *process; (process = map_next(by_pid, &cursor));)
        VEC_FREE(process->threads);
    map_free_all(by_pid);
}

void thread_census_free(struct thread_census *census)
{
    if (!census)
        return;
    free_processes(&census->by_pid);
    VEC_FREE(census->round);
    free(census);
}

bool thread_census_in_round(const struct thread_census *census)
{
    return census->visit.process || census->next_process < census->round.len;
}

void thread_census_begin_round(struct thread_census *census, const process_list *processes)
{
    if (thread_census_in_round(census))
        return;
    struct map old = census->by_pid;
    census->by_pid = (struct map){0};
    census->round.len = 0;
    census->next_process = 0;
    VEC_EACH (entry, *processes) {
        struct census_process *process = map_get(&old, (uint64_t)entry->pid);
        if (process) {
            map_remove(&old, (uint64_t)entry->pid);
        } else {
            process = NEW(struct census_process);
            *process = (struct census_process){.pid = entry->pid, .counts = unknown_counts};
        }
        map_put(&census->by_pid, (uint64_t)entry->pid, process);
        VEC_PUSH(census->round, process);
    }
    free_processes(&old);
}

static int compare_threads(const void *a, const void *b)
{
    return ORDER(((const struct census_thread *)a)->tid, ((const struct census_thread *)b)->tid);
}

/* Keeps the readings of the threads that are still there. */
static void list_threads(const struct procfs *procfs, struct census_process *process)
{
    tid_list tids = {0};
    procfs->list_threads(procfs->context, PROCFS_ROOT, process->pid, 0, &tids);
    census_thread_list old = process->threads;
    process->threads = (census_thread_list){0};
    VEC_EACH (tid, tids) {
        const struct census_thread fresh = {.tid = *tid};
        const struct census_thread *known =
            old.len ? bsearch(&fresh, old.at, old.len, sizeof fresh, compare_threads) : NULL;
        VEC_PUSH(process->threads, known ? *known : fresh);
    }
    VEC_SORT(process->threads, compare_threads);
    VEC_FREE(old);
    VEC_FREE(tids);
}

static struct visit begin_visit(const struct procfs *procfs, struct census_process *process,
                                nanos now)
{
    clockid_t clock = 0;
    nanos cpu = procfs->find_cpu_clock(procfs->context, process->pid, &clock)
                    ? procfs->read_cpu_clock(procfs->context, clock)
                    : -1;
    struct visit visit = {.process = process,
                          .previous_at = process->visited_at,
                          .ran = !process->visited_at || cpu < 0 || cpu != process->cpu};
    process->cpu = cpu;
    process->visited_at = now;
    if (visit.ran)
        list_threads(procfs, process);
    return visit;
}

static bool may_change_without_running(const struct census_thread *thread)
{
    return thread->letter == 'R' || thread->letter == 'D';
}

static bool has_run(const struct census_thread *before, const struct census_thread *after)
{
    return after->counters.run != before->counters.run ||
           after->counters.switches != before->counters.switches;
}

/* stat costs more than schedstat, so it is read only if the state may have changed. A thread that
 * has exited is left with no letter. */
static void read_thread(const struct procfs *procfs, pid_t pid, struct census_thread *thread)
{
    const struct census_thread before = *thread;
    char text[STAT_SIZE];
    procfs_read_file(procfs, text, SCHEDSTAT_SIZE, "%d/task/%d/schedstat", pid, thread->tid);
    bool counted = parse_schedstat(text, &thread->counters) && thread->counters.switches;
    if (counted && before.letter && !has_run(&before, thread) &&
        !may_change_without_running(&before))
        return;
    struct task_stat stat;
    procfs_read_file(procfs, text, sizeof text, "%d/task/%d/stat", pid, thread->tid);
    thread->letter = (char)(parse_stat(text, &stat) ? stat.letter : 0);
}

/* The share of the time between two readings in which the thread waited for a CPU. The kernel adds
 * such a wait to the counter only when it ends. */
static double runnable_share(const struct census_thread *before, const struct census_thread *after)
{
    if (before->letter == 'R' && after->letter == 'R' && !has_run(before, after))
        return 1;
    nanos queued = after->counters.queued - before->counters.queued;
    nanos interval = after->read_at - before->read_at;
    return queued > 0 && interval > 0 ? fmin(seconds_of(queued) / seconds_of(interval), 1) : 0;
}

/* Returns whether the thread had to be read. */
static bool visit_thread(const struct procfs *procfs, struct visit *visit,
                         struct census_thread *thread, nanos now)
{
    struct census_thread before = *thread;
    if (!before.letter) /* it has begun since the last visit */
        before.read_at = visit->previous_at;
    bool must_read = visit->ran || may_change_without_running(thread);
    if (must_read)
        read_thread(procfs, visit->process->pid, thread);
    thread->read_at = now;
    visit->has_schedstat |= thread->counters.switches > 0;
    visit->counts.runnable += runnable_share(&before, thread);
    visit->counts.uninterruptible += thread->letter == 'D';
    return must_read;
}

static void end_visit(struct visit *visit)
{
    struct census_process *process = visit->process;
    process->counts = process->threads.len ? visit->counts : unknown_counts;
    if (!visit->previous_at || !visit->has_schedstat)
        process->counts.runnable = NAN;
    visit->process = NULL;
}

void thread_census_step(struct thread_census *census, nanos now, size_t max_threads)
{
    struct visit *visit = &census->visit;
    for (size_t reads = 0; reads < max_threads && thread_census_in_round(census);) {
        if (!visit->process)
            *visit = begin_visit(census->procfs, census->round.at[census->next_process++], now);
        census_thread_list *threads = &visit->process->threads;
        if (visit->next_thread < threads->len)
            reads += visit_thread(census->procfs, visit, &threads->at[visit->next_thread++], now);
        if (visit->next_thread == threads->len)
            end_visit(visit);
    }
}

struct thread_counts thread_census_counts(const struct thread_census *census, pid_t pid)
{
    const struct census_process *process = map_get(&census->by_pid, (uint64_t)pid);
    return process ? process->counts : unknown_counts;
}
