/* Gathers the findings and ranks them. To add a kind, add it to enum finding_kind and to `names`,
 * raise it from one of the find_*.c files, and describe it in doc/findings.md. */
#include "threadtop/analysis/builder.h"

#include "threadtop/base/text.h"

#include <math.h>

/* A finding stays until its figure has fallen to this share of what raised it, and keeps its place
 * until another leads it by this much. */
#define STAYING_SHARE 0.6
#define LEAD 0.25
#define IDLE_CPUS 0.05
#define FULL_USE 0.8
/* A run with fewer samples, and shorter than this, is mostly its own start and end. */
#define FEWEST_SAMPLES 6
#define SHORTEST_RUN 0.5

const char *finding_name(enum finding_kind kind)
{
    static const char *const names[FINDING_KINDS] = {
        [FINDING_NONE] = "",
        [FINDING_CRASHED] = "crashed",
        [FINDING_DEADLOCK] = "deadlock",
        [FINDING_LOCK_ABANDONED] = "lock_abandoned",
        [FINDING_LOCK_CONTENTION] = "lock_contention",
        [FINDING_BARRIER_WAIT] = "barrier_wait",
        [FINDING_MMAP_LOCK] = "mmap_lock",
        [FINDING_KERNEL_LOCK] = "kernel_lock",
        [FINDING_FILE_LOCK] = "file_lock",
        [FINDING_CPU_QUOTA] = "cpu_quota",
        [FINDING_CPU_AFFINITY] = "cpu_affinity",
        [FINDING_CPU_SATURATED] = "cpu_saturated",
        [FINDING_DISK_IO] = "disk_io",
        [FINDING_MEMORY_PRESSURE] = "memory_pressure",
        [FINDING_PIPE_FULL] = "pipe_full",
        [FINDING_INPUT_WAIT] = "input_wait",
        [FINDING_NETWORK_WAIT] = "network_wait",
        [FINDING_KERNEL_CPU] = "kernel_cpu",
        [FINDING_STOPPED] = "stopped",
        [FINDING_SERIAL] = "serial",
        [FINDING_FUTEX_WAIT] = "futex_wait",
        [FINDING_UNKNOWN_WAIT] = "unknown_wait",
        [FINDING_TOO_SHORT] = "too_short",
        [FINDING_IDLE] = "idle",
        [FINDING_HEALTHY] = "healthy",
    };
    return names[kind];
}

static const struct finding *find_before(const struct builder *builder, uint64_t key)
{
    if (builder->before)
        VEC_EACH (finding, builder->before->findings)
            if (finding->key == key)
                return finding;
    return NULL;
}

bool finding_holds(const struct builder *builder, enum finding_kind kind, uint64_t subject,
                   double value, double min)
{
    return value >= min ||
           (value >= min * STAYING_SHARE && find_before(builder, hash_number(subject, kind)));
}

struct finding *finding_add(struct builder *builder, enum finding_kind kind, uint64_t subject,
                            double threads)
{
    struct summary *summary = builder->summary;
    struct finding finding = {kind, hash_number(subject, kind), threads, .rank = threads};
    const struct finding *old = find_before(builder, finding.key);
    if (old)
        finding.rank *= 1 + LEAD / (double)(1 + (old - builder->before->findings.at));
    VEC_PUSH(summary->findings, finding);
    return &summary->findings.at[summary->findings.len - 1];
}

static const char *list_idle_waits(struct builder *builder)
{
    enum { LISTED = 4 };
    code_site_list reasons = {0};
    struct indexes index = {0};
    VEC_EACH (wait, builder->summary->waits)
        if ((*wait)->verdict.idle == IDLE_YES)
            code_sites_add(
                &reasons, &index, hash_text(0, (*wait)->verdict.reason),
                (struct code_site){NULL, (*wait)->verdict.reason, (*wait)->mean_threads});
    code_sites_sort(&reasons);
    const char *text = reasons.len ? "Waiting for work:" : "No thread waits for anything";
    for (size_t i = 0;
         i < reasons.len && i < LISTED && (!i || reasons.at[i].mean_threads >= IDLE_CPUS); i++)
        text = SAY(builder, "%s%s %.1f in %s", text, i ? "," : "", reasons.at[i].mean_threads,
                   reasons.at[i].name);
    VEC_FREE(reasons);
    indexes_free(&index);
    return SAY(builder, "%s.", text);
}

/* What looks like waiting for work, in runtimes where it may not be. */
static const char *blind_spot(const struct summary *summary)
{
    if (summary->missing_sources & MISSING_GOROUTINES)
        return " Goroutines that wait cannot be seen from outside: use Go's block profile.";
    VEC_EACH (wait, summary->waits) {
        if (text_listed("Java*", (*wait)->verdict.reason))
            return " A java.util.concurrent lock parks just as an idle pool does: jstack tells "
                   "them apart.";
        if (text_listed("Python*", (*wait)->verdict.reason))
            return " A threading.Lock waits just as an empty queue does: py-spy tells them apart.";
    }
    if (summary->missing_sources & MISSING_PERF && summary->states[STATE_RUNNING] > 1)
        return " Without perf events, threads that spin on a lock look as if they worked.";
    return "";
}

static void find_all_well(struct builder *builder)
{
    const struct summary *summary = builder->summary;
    double running = summary->states[STATE_RUNNING], idle = 0;
    for (enum state state = 0; state < STATES; state++)
        idle += summary->idle[state];
    bool working = finding_holds(builder, FINDING_HEALTHY, 0, running, IDLE_CPUS);
    struct finding *finding =
        finding_add(builder, working ? FINDING_HEALTHY : FINDING_IDLE, 0, working ? running : idle);
    const char *none = summary->missing_sources & MISSING_GOROUTINES
                           ? "no thread (goroutines cannot be seen)"
                           : "nothing";
    finding->evidence = list_idle_waits(builder);
    if (!working) {
        finding->summary = SAY(builder, "Idle: %.0f thread%s for work, and %s is held up", idle,
                               idle < 1.5 ? " waits" : "s wait", none);
        finding->advice = SAY(builder,
                              "If it should be busy, look at what sends it work, and at the stacks "
                              "for a wake-up that never came.%s",
                              blind_spot(summary));
        return;
    }
    finding->subject = code_sites_leader(&summary->hotspots, running);
    finding->summary = SAY(builder, "Uses %.1f of %.4g CPU%s, and %s is held up", running,
                           summary->cpus, text_plural(summary->cpus), none);
    finding->advice =
        SAY(builder, "%s%s",
            running >= FULL_USE * summary->cpus
                ? "It is limited by CPU: make its hot functions cheaper, or give it more CPUs."
                : "It has CPUs to spare: to go faster it needs more work at a time, or less sleep.",
            blind_spot(summary));
}

static bool find_too_short(struct builder *builder)
{
    const struct summary *summary = builder->summary;
    double samples = summary->seconds > 0 ? summary->sample_hz * summary->seconds : 0;
    bool ended = summary->ended || summary->command.phase == COMMAND_ENDED;
    if (!ended || summary->range.from || summary->seconds >= SHORTEST_RUN ||
        samples >= FEWEST_SAMPLES)
        return false;
    struct finding *finding = finding_add(builder, FINDING_TOO_SHORT, 0, 0);
    finding->summary =
        SAY(builder, "It ended after %.3f s, too soon to tell what limits it", summary->seconds);
    finding->evidence =
        SAY(builder, "There was time for %.0f sample%s.", samples, text_plural(round(samples)));
    finding->advice = "Give it more work, or sample faster: --rate 1000 --max-overhead 100.";
    VEC_EACH (process, summary->processes)
        if (!process->exited && process != summary->processes.at)
            finding->advice =
                SAY(builder, "It has left %s running, as a daemon does: watch that with -p %d.",
                    process->name, process->pid);
    return true;
}

static int group_of(const struct finding *finding)
{
    if (finding->kind <= FINDING_LOCK_ABANDONED)
        return (int)finding->kind;
    return finding_is_warning(finding) ? FINDING_LOCK_CONTENTION : (int)finding->kind;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    if (group_of(a) != group_of(b))
        return ORDER(group_of(a), group_of(b));
    /* Parked threads tie but for rounding. */
    int order = ORDER((long)(b->rank * 100 + 0.5), (long)(a->rank * 100 + 0.5));
    return order ? order : a->kind != b->kind ? ORDER(a->kind, b->kind) : ORDER(a->key, b->key);
}

static bool explains(const struct finding *finding, const struct holder_row *held)
{
    bool for_cpu = finding->kind >= FINDING_CPU_QUOTA && finding->kind <= FINDING_CPU_SATURATED;
    return held->doing && !held->waits_for &&
           (for_cpu ? held->state == STATE_RUNNABLE : held->cause == finding->kind);
}

/* Where a lock's holder is held up, so are all that wait for the lock. */
static void add_knock_on(struct builder *builder, struct finding *finding)
{
    VEC_EACH (entry, builder->summary->locks) {
        const struct lock_row *lock = *entry;
        const struct holder_row *held =
            explains(finding, &lock->held) ? &lock->held : &lock->held_also;
        if (lock->waiters * held->share < MIN_HELD_UP || !explains(finding, held))
            continue;
        finding->summary = SAY(builder, "%s; this holds up %.1f more behind %s", finding->summary,
                               lock->waiters * held->share, lock->label);
        return;
    }
}

static void find_limits(struct builder *builder)
{
    struct summary *summary = builder->summary;
    find_lock_trouble(builder);
    size_t of_locks = summary->findings.len;
    find_slow_waits(builder);
    if (!cpu_goes_on_core_dumps(builder))
        find_cpu_trouble(builder);
    for (size_t i = of_locks; i < summary->findings.len; i++)
        add_knock_on(builder, &summary->findings.at[i]);
    find_unclear_waits(builder);
}

void builder_add_findings(struct builder *builder)
{
    struct summary *summary = builder->summary;
    if (!find_too_short(builder) && summary->seconds > 0)
        find_limits(builder);
    find_crashes(builder);
    if (!summary->findings.len && summary->seconds > 0)
        find_all_well(builder);
    VEC_SORT(summary->findings, compare_findings);
}
