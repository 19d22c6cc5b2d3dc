/* Active threads are read in every sample. Parked ones are not, yet a sample still speaks for
 * them: the process's CPU clock is the sum of its threads' counters, so if it has gained no more
 * than the active threads have, no parked thread has run. If it has, they are read at once. */
#include "threadtop/collect/process.h"

#include "threadtop/collect/cgroup.h"
#include "threadtop/collect/patrol.h"
#include "threadtop/collect/search.h"

#include <errno.h>
#include <string.h>

#define LONG_AGO (INT64_MIN / 2)
/* A quota's counters are read often; whether there is one, less so. */
#define QUOTA_INTERVAL (500 * MILLISECOND)
#define NO_QUOTA_INTERVAL (3 * SECOND)

/* The clock is dear to read where there are many threads, so `unseen` is made more exact only in
 * the first samples after it was set, and at this interval. */
#define TIGHTEN_INTERVAL (3 * SECOND)
enum { TIGHTENINGS = 4 };

struct process {
    struct roster roster;
    struct patrol patrol;
    clockid_t clock;
    struct cgroup *cgroup;
    struct process_sample seen;
    nanos quota_at;

    nanos unseen;    /* at least the CPU time of threads that exited unread: clock - counted */
    int tightenings; /* left */
    nanos tightened_at;

    nanos reaped_known; /* how much of its children's CPU time is accounted for */
    nanos reaped_unseen;
};

/* `counted`, with what the active threads have gained since they were polled. */
static nanos count_now(struct roster *roster)
{
    nanos counted = roster->counted;
    VEC_EACH (task, roster->active)
        if (!task_is_gone(*task))
            counted += task_peek(*task, &roster->dir);
    return counted;
}

/* Threads run on while they are read. A clock read before the counters gives a surplus that is too
 * small, and one read after them too large; each is used on the side that starts no false search.
 */
static void find_woken_threads(struct process *process, nanos clock_before)
{
    struct roster *roster = &process->roster;
    nanos surplus = clock_before - roster->counted;
    if (surplus > process->unseen && !search_parked(roster, clock_before - process->unseen)) {
        nanos counted = count_now(roster);
        process->unseen = clock_read(process->clock) - counted;
        process->tightenings = TIGHTENINGS;
        process->patrol.swept_at = roster->now;
        /* If the two differ, a thread may have run after the search had passed it. */
        process->patrol.wraps_owed =
            process->unseen == clock_before - roster->counted ? 0 : WHOLE_SWEEP;
    } else if (clock_before - roster->counted == process->unseen) {
        if (!process->patrol.wraps_owed)
            roster->quiet_at = roster->now;
    } else if (process->tightenings || roster->now - process->tightened_at >= TIGHTEN_INTERVAL) {
        process->tightenings -= process->tightenings > 0;
        process->tightened_at = roster->now;
        nanos at_most = clock_read(process->clock) - roster->counted;
        if (at_most < process->unseen) {
            process->unseen = at_most;
            process->patrol.wraps_owed = WHOLE_SWEEP; /* the difference may have hidden a thread */
        }
    }
}

/* The main thread stays as a zombie until the others have exited and the parent has reaped it. */
static bool only_zombie_left(const struct roster *roster, size_t threads)
{
    const struct task *leader = map_get(&roster->by_tid, (uint64_t)roster->dir.pid);
    return threads == 1 && leader && strchr("ZX", leader->seen.letter);
}

/* Under cgroup v1 a zombie is in the root group. */
static void follow_quota(struct process *process, bool thorough)
{
    const struct roster *roster = &process->roster;
    nanos interval = process->seen.quota.cpus > 0 ? QUOTA_INTERVAL : NO_QUOTA_INTERVAL;
    if (roster->now - process->quota_at < interval && !thorough)
        return;
    process->quota_at = roster->now;
    VEC_EACH (task, roster->tasks) {
        if (!strchr("ZX", (*task)->seen.letter)) {
            cgroup_read(process->cgroup, (*task)->seen.tid, &process->seen.quota);
            return;
        }
    }
}

bool process_sample(struct process *process, struct sample *sample, bool thorough)
{
    struct roster *roster = &process->roster;
    roster->now = sample->time;
    nanos clock = clock_read(process->clock);
    for (size_t i = 0; i < roster->active.len; i++)
        roster_read(roster, roster->active.at[i], false);

    /* Counted after the clock was read: the clock goes by id, and this shows that it was ours. So
     * does a clock that adds up exactly, and then no new thread has run. */
    bool in_doubt = process->patrol.wraps_owed;
    bool settled = clock - roster->counted == process->unseen && !in_doubt &&
                   !roster->has_gone_tasks && !thorough &&
                   !patrol_is_due(&process->patrol, roster->now);
    size_t threads = settled ? roster->by_tid.len : task_dir_count(&roster->dir);
    if (threads && clock >= 0) {
        process->seen.cpu = clock;
        if (threads > roster->by_tid.len)
            roster_find_new(roster);
        size_t known = roster->by_tid.len;
        find_woken_threads(process, clock);
        /* A process that ended behind a search must not live on until the sweep comes by. */
        if (in_doubt && threads == 1)
            search_parked(roster, NEVER);
        patrol_step(&process->patrol, roster, thorough);
        if (roster->by_tid.len < known && task_dir_count(&roster->dir) > roster->by_tid.len)
            roster_find_new(roster);
    }
    roster_report(roster, sample);

    follow_quota(process, thorough);
    bool blind = !roster->dir.wchan_works && roster->dir.wchan_blank;
    process->seen.gaps = roster->dir.syscall_gap | (blind ? GAP_WCHAN : 0) |
                         (roster->dir.reader->no_schedstat ? GAP_SCHEDSTAT : 0);
    process->seen.image = roster->dir.stack_start;
    if (threads || process->seen.event != EVENT_CHANGED)
        VEC_PUSH(sample->processes, process->seen);

    bool alive = threads && !only_zombie_left(roster, threads);
    process->seen.event = alive ? EVENT_CHANGED : EVENT_GONE;
    if (!alive)
        VEC_PUSH(sample->processes, process->seen);
    return alive;
}

struct process *process_new(struct reader *reader, pid_t pid, enum event first, struct error *error)
{
    struct task_dir dir;
    if (!task_dir_open(&dir, reader, pid)) {
        if (errno == ENOENT || errno == ESRCH)
            error_format(error, "process %d has exited", pid);
        else
            error_format(error, "cannot read /proc/%d/task: %s", pid, strerror(errno));
        return NULL;
    }
    struct process *process = NEW(struct process);
    struct roster *roster = &process->roster;
    roster->dir = dir;
    process->seen = (struct process_sample){.pid = pid, .event = first, .name = roster->name};
    roster->newcomers = first;
    roster->now = reader->now - 1; /* the first reading comes before the first sample */
    process->quota_at = LONG_AGO;
    process->patrol.patrolled_at = reader->now;
    process->cgroup = cgroup_new("", pid);

    /* The first reading of every thread is slow, so it is done before the time starts to count. */
    roster_find_new(roster);
    process->seen.cpu = clock_getcpuclockid(pid, &process->clock) ? -1 : clock_read(process->clock);
    if (process->seen.cpu < 0 || !roster->by_tid.len) {
        error_format(error, "process %d has exited", pid);
        process_free(process);
        return NULL;
    }
    /* Threads that ran during that reading are hidden in any figure taken now, so start from one
     * that makes the first sample search. */
    process->unseen = LONG_AGO;
    process->reaped_known = first == EVENT_FOUND ? roster->dir.children_cpu : 0;
    return process;
}

void process_free(struct process *process)
{
    roster_close(&process->roster);
    cgroup_free(process->cgroup);
    free(process);
}

pid_t process_id(const struct process *process)
{
    return process->seen.pid;
}

bool process_is_zombie(const struct process *process)
{
    return only_zombie_left(&process->roster, task_dir_count(&process->roster.dir));
}

void process_attend(struct process *process, pid_t tid)
{
    struct task *task = map_get(&process->roster.by_tid, (uint64_t)tid);
    if (task)
        roster_activate(&process->roster, task);
}

void process_add_cpus(const struct process *process, cpu_set_t *all)
{
    CPU_OR(all, all, &process->roster.cpus);
}

void process_credit_parent(const struct process *child, const struct map *processes)
{
    struct process *parent = map_get(processes, (uint64_t)child->roster.dir.parent);
    nanos reaped = child->roster.dir.children_cpu > child->reaped_known
                       ? child->roster.dir.children_cpu
                       : child->reaped_known;
    if (parent)
        parent->reaped_known += child->seen.cpu + reaped;
}

void process_add_reaped(struct process *process, struct process_sample *sample)
{
    nanos reaped = process->roster.dir.children_cpu;
    if (reaped > process->reaped_known) {
        process->reaped_unseen += reaped - process->reaped_known;
        process->reaped_known = reaped;
    }
    sample->cpu += process->reaped_unseen;
}
