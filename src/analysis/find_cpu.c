/* Findings about CPU time: why threads wait for it, and what it goes on. */
#include "threadtop/analysis/builder.h"

#include "threadtop/base/text.h"

#include <math.h>

/* Every wake-up queues for a moment, and other programs have their turns. Waiting for a CPU is a
 * finding from this many threads on, and from this share of the time that is spent on one. */
#define MIN_QUEUED 0.3
#define MIN_QUEUED_SHARE 0.25
#define THROTTLED_PERIODS 0.1
#define FULL_USE 0.85
#define FREE_CPU 0.4
#define KERNEL_SHARE 0.5
#define MIN_KERNEL_CPUS 0.35
#define SERIAL_BUSY 0.75  /* of the thread's time */
#define SERIAL_SHARE 0.85 /* of all the work */
#define NOTABLE_SHARE 0.05

static double threads_in(const struct thread_row *row, enum state state)
{
    return row->shares[state] * row->mean_threads;
}

static double kernel_share(const struct thread_row *row)
{
    return row->cpu_seconds > 0 ? row->system_seconds / row->cpu_seconds : 0;
}

/* For a finding that takes the CPU time to be work. */
static void add_doubt(struct builder *builder, struct finding *finding)
{
    const struct lock_row *lock = find_suspect_lock(builder->summary);
    if (!lock)
        return;
    finding->summary =
        SAY(builder, "%s, perhaps in a fight over %s", finding->summary, lock->label);
    finding->advice = SAY(builder,
                          "There is no profile to tell locking from work. If that lock is taken "
                          "very often, take it less often. Otherwise: %s",
                          finding->advice);
}

/* Returns the runnable threads that it accounts for: those that queue behind kernel time. */
static double find_kernel_cpu(struct builder *builder)
{
    const struct summary *summary = builder->summary;
    double cpus = 0, queued = 0, running = summary->states[STATE_RUNNING];
    ROW_EACH (row, summary) {
        cpus += kernel_share(row) * threads_in(row, STATE_RUNNING);
        queued += kernel_share(row) > KERNEL_SHARE / 2 ? threads_in(row, STATE_RUNNABLE) : 0;
    }
    if (!finding_holds(builder, FINDING_KERNEL_CPU, 0, cpus,
                       fmax(MIN_KERNEL_CPUS, KERNEL_SHARE * running)))
        return 0;
    /* It holds threads up only by the CPU that it takes from them. */
    struct finding *finding = finding_add(builder, FINDING_KERNEL_CPU, 0, cpus + queued);
    VEC_EACH (other, summary->findings)
        if (other != finding && other->mean_threads >= cpus / 2)
            finding->rank = fmin(finding->rank, other->rank * 0.99);
    VEC_EACH (row, summary->threads)
        if (kernel_share(row) * row->shares[STATE_RUNNING] >= NOTABLE_SHARE)
            VEC_PUSH(finding->tids, row->tid);

    /* The clock that samples user space often runs out just as a call returns. */
    const struct code_site *caller = NULL;
    VEC_EACH (code_site, summary->hotspots)
        caller = !caller && code_site->frame ? code_site : caller;
    bool clear = caller && caller->mean_threads >= (running - cpus) / 2;
    finding->subject = clear ? caller->name : NULL;
    finding->summary =
        SAY(builder, "Busy, but in the kernel: %.1f of the %.1f CPUs that it uses%s%s", cpus,
            running, clear ? "; the rest is mostly in " : "", clear ? caller->name : "");
    finding->evidence = SAY(
        builder, "%.0f%% of its CPU time is system time%s.", 100 * cpus / running,
        queued < MIN_HELD_UP ? ""
                             : SAY(builder, ", and %.1f more threads queue behind that", queued));
    finding->advice = "Look for a loop that yields or polls, a lock that changes hands very often, "
                      "many small reads or writes, or page faults on fresh memory. `perf top` "
                      "shows which kernel code it is.";
    add_doubt(builder, finding);
    return queued;
}

static struct finding *add_queued(struct builder *builder, enum finding_kind kind, double threads,
                                  const struct affinity *only)
{
    struct finding *finding = finding_add(builder, kind, 0, threads);
    VEC_EACH (row, builder->summary->threads)
        if (row->shares[STATE_RUNNABLE] >= NOTABLE_SHARE && (!only || row->affinity.id == only->id))
            VEC_PUSH(finding->tids, row->tid);
    return finding;
}

static bool find_quota(struct builder *builder, double queued)
{
    const struct summary *summary = builder->summary;
    if (summary->quota_cpus <= 0 ||
        !finding_holds(builder, FINDING_CPU_QUOTA, 0, summary->throttled, THROTTLED_PERIODS) ||
        !finding_holds(builder, FINDING_CPU_QUOTA, 0, queued, MIN_HELD_UP))
        return false;
    double running = summary->states[STATE_RUNNING];
    struct finding *finding = add_queued(builder, FINDING_CPU_QUOTA, queued, NULL);
    finding->summary =
        SAY(builder, "%.1f threads wait for a CPU: the cgroup's quota of %.4g CPU%s runs out",
            queued, summary->quota_cpus, text_plural(summary->quota_cpus));
    finding->evidence = SAY(builder, "Throttled in %.0f%% of the periods. It uses %.2f CPUs%s.",
                            summary->throttled * 100, running,
                            running < FULL_USE * summary->quota_cpus
                                ? ", so it comes in bursts or shares the quota with other processes"
                                : "");
    finding->advice = "Raise the limit (cpu.max, docker --cpus, Kubernetes limits.cpu), or size "
                      "the pools for the quota and not for the host's CPUs.";
    return true;
}

struct group {
    struct affinity affinity;
    double running, queued;
};

/* Of the sets of CPUs that threads are confined to, the one with the longest queue. */
static struct group tightest_group(const struct summary *summary, double *all_confined)
{
    struct map groups = {0};
    struct arena arena = {0};
    struct group tightest = {0};
    VEC_EACH (row, summary->threads) {
        if (!row->affinity.cpus || row->affinity.cpus >= summary->machine_cpus ||
            row->idle_share >= 1)
            continue;
        struct group *group = map_get(&groups, row->affinity.id);
        if (!group)
            map_put(&groups, row->affinity.id, group = ARENA_NEW(&arena, struct group));
        group->affinity = row->affinity;
        group->running += threads_in(row, STATE_RUNNING);
        group->queued += threads_in(row, STATE_RUNNABLE);
        *all_confined += threads_in(row, STATE_RUNNABLE);
        tightest = group->queued >= tightest.queued ? *group : tightest;
    }
    map_free(&groups);
    arena_free(&arena);
    return tightest;
}

/* Returns the runnable threads that it accounts for. */
static double find_affinity(struct builder *builder, double queued, double min)
{
    const struct summary *summary = builder->summary;
    double confined = 0;
    struct group group = tightest_group(summary, &confined);
    confined = fmin(confined, queued);
    bool crowded = group.running + group.queued >= group.affinity.cpus + MIN_QUEUED &&
                   summary->states[STATE_RUNNING] < FULL_USE * summary->machine_cpus;
    bool room_elsewhere =
        summary->machine_cpus - summary->machine_busy - summary->machine_steal >= FREE_CPU &&
        group.running + group.queued >= FULL_USE * group.affinity.cpus;
    if (!(crowded || room_elsewhere) ||
        !finding_holds(builder, FINDING_CPU_AFFINITY, 0, confined, min))
        return 0;
    struct finding *finding = add_queued(builder, FINDING_CPU_AFFINITY, confined, &group.affinity);
    finding->summary =
        SAY(builder, "%.1f threads wait for a CPU: they may use only %d of the machine's %d",
            confined, group.affinity.cpus, summary->machine_cpus);
    finding->evidence = SAY(builder, "On that set of CPUs %.1f threads want to run and %.1f do.",
                            group.running + group.queued, group.running);
    finding->advice = "Widen the affinity (taskset -ap, the cpuset, systemd's CPUAffinity), or run "
                      "fewer threads.";
    return confined;
}

static void find_saturation(struct builder *builder, double queued, double min)
{
    const struct summary *summary = builder->summary;
    if (!finding_holds(builder, FINDING_CPU_SATURATED, 0, queued, min))
        return;
    /* Waking an idle CPU takes a moment. Over thousands of threads that adds up, and delays none.
     */
    double felt = 0;
    ROW_EACH (row, summary)
        felt += row->shares[STATE_RUNNABLE] >= NOTABLE_SHARE ? threads_in(row, STATE_RUNNABLE) : 0;
    bool machine_full = fmax(summary->machine_busy + summary->machine_steal,
                             summary->states[STATE_RUNNING]) >= FULL_USE * summary->affinity_cpus;
    if (!machine_full && !finding_holds(builder, FINDING_CPU_SATURATED, 0, felt, min))
        return;
    double running = summary->states[STATE_RUNNING],
           others = fmax(summary->machine_busy - running, 0);
    const char *cause = "they want more than there is";
    struct finding *finding = add_queued(builder, FINDING_CPU_SATURATED, queued, NULL);
    finding->advice = "It is limited by CPU: more threads only queue. Make its hot functions "
                      "cheaper, or add CPUs.";
    bool own_work = running >= FULL_USE * summary->affinity_cpus;
    if (own_work) {
        cause = SAY(builder, "its own work fills %s",
                    summary->affinity_cpus == 1 ? "the one CPU"
                                                : SAY(builder, "all %d", summary->affinity_cpus));
    } else if (summary->machine_steal >= fmax(others, MIN_QUEUED)) {
        cause = SAY(builder, "the hypervisor takes %.1f CPUs away", summary->machine_steal);
        finding->advice =
            "The host is overcommitted, or the instance is out of CPU credit. Move or resize it.";
    } else if (others >= MIN_QUEUED && summary->machine_busy >= FULL_USE * summary->affinity_cpus) {
        cause = SAY(builder, "other processes use %.1f of the machine's %d", others,
                    summary->machine_cpus);
        finding->advice =
            "Find them with top. Move them or lower their priority (renice, cpu.weight).";
    } else if (!isnan(summary->machine_busy)) {
        cause = "CPUs are free on average, but not when they wake";
        finding->advice =
            "Many threads wake at once, or a limit that cannot be seen from here applies. Wake "
            "fewer at a time, and check the quota of the container's parents.";
    }
    finding->summary = SAY(builder, "%.1f threads wait for a CPU: %s", queued, cause);
    finding->evidence = SAY(builder, "%.1f threads want to run and %.1f do, on %d CPU%s.",
                            running + summary->states[STATE_RUNNABLE], running,
                            summary->affinity_cpus, text_plural(summary->affinity_cpus));
    if (own_work)
        add_doubt(builder, finding);
}

/* As in make without -j: no thread lasts, but there is only ever one. */
static void find_relay(struct builder *builder)
{
    const struct summary *summary = builder->summary;
    double running = summary->states[STATE_RUNNING];
    if (summary->findings.len || summary->concurrency.len < 2 || running * SERIAL_SHARE > 1 ||
        !finding_holds(builder, FINDING_SERIAL, 0, fmin(summary->concurrency.at[1], running),
                       SERIAL_BUSY))
        return;
    struct finding *finding = finding_add(builder, FINDING_SERIAL, 0, running);
    VEC_EACH (row, summary->threads)
        if (threads_in(row, STATE_RUNNING) >= NOTABLE_SHARE)
            VEC_PUSH(finding->tids, row->tid);
    finding->subject = code_sites_leader(&summary->hotspots, running);
    finding->summary =
        SAY(builder, "Threads take turns: only one runs at a time; it may use %.4g CPUs",
            summary->cpus);
    finding->evidence = SAY(builder, "Exactly one thread was running %.0f%% of the time.",
                            summary->concurrency.at[1] * 100);
    finding->advice =
        "Each step waits for the one before. Start independent steps together, as make -j does.";
}

static void find_serial(struct builder *builder)
{
    struct summary *summary = builder->summary;
    const struct thread_row *top = NULL;
    VEC_EACH (row, summary->threads)
        top = !top || row->cpu_seconds > top->cpu_seconds ? row : top;
    if (!top)
        return;
    double running = threads_in(top, STATE_RUNNING),
           busy = running + threads_in(top, STATE_RUNNABLE);
    double rest = summary->states[STATE_RUNNING] - running;
    if (!finding_holds(builder, FINDING_SERIAL, top->key, busy, SERIAL_BUSY) ||
        !finding_holds(builder, FINDING_SERIAL, top->key,
                       running * (1 - SERIAL_SHARE) / SERIAL_SHARE, rest))
        return;
    code_site_list code_sites = code_sites_hottest(summary, top, NULL);
    struct finding *finding = finding_add(builder, FINDING_SERIAL, top->key, running);
    VEC_PUSH(finding->tids, top->tid);
    const char *function = code_sites_leader(&code_sites, running);
    finding->subject = function ? function : top->name;
    finding->summary =
        SAY(builder, "One thread, %s, does nearly all the work%s%s; it may use %.4g CPUs",
            top->name, function ? ", in " : "", function ? function : "", summary->cpus);
    finding->evidence =
        SAY(builder, "Thread %d runs %.0f%% of the time; all others together use %.2f CPUs.",
            top->tid, running * 100, fmax(rest, 0));
    finding->advice =
        "More CPUs or threads will not help. Make what this thread runs cheaper, or share it out.";
    VEC_FREE(code_sites);
}

void find_cpu_trouble(struct builder *builder)
{
    const struct summary *summary = builder->summary;
    double queued = summary->states[STATE_RUNNABLE];
    double min = fmax(MIN_QUEUED, MIN_QUEUED_SHARE * summary->states[STATE_RUNNING]);
    bool throttled = find_quota(builder, queued);
    if (!throttled)
        queued -= find_affinity(builder, queued, min);
    double spinning = find_spinning(builder);
    queued -= fmax(spinning, find_kernel_cpu(builder));
    if (!throttled)
        find_saturation(builder, queued, min);
    if (summary->cpus < 1 + FREE_CPU)
        return;
    find_serial(builder);
    find_relay(builder);
}
