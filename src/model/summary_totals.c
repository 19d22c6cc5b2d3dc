/* The part of a summary that is about the whole target, and the machine that it is on. */
#include "threadtop/model/builder.h"

#include <math.h>

/* The machine is read about every two seconds. */
#define SLOW_READING (3 * SECOND)
/* A lower rate for less than this share of the time leaves the mean rate as it was. */
#define NOTABLY_SLOWED 0.1
#define COUNTER_LAG 0.05 /* CPUs by which late counts can overstate the parallelism */

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

static void add_totals(struct model *model, struct summary *summary)
{
    struct tally *tally = &model->scratch;
    tally_clear(tally);
    ledger_sum(&model->totals, summary->range, tally);
    summary->sample_hz = ratio(tally_get(tally, TOTAL_SAMPLES), summary->seconds);
    summary->own_cpu = ratio(tally_get(tally, TOTAL_OWN_CPU), summary->seconds);
    summary->slowed = tally_get(tally, TOTAL_SLOWED) > NOTABLY_SLOWED * summary->seconds;

    if (summary->range.to - summary->range.from < SLOW_READING) {
        tally_clear(tally);
        ledger_sum(&model->totals, model_window(summary->range.to, SLOW_READING), tally);
    }
    double covered = tally_get(tally, TOTAL_MACHINE_TIME);
    summary->machine_busy = ratio(tally_get(tally, TOTAL_MACHINE_BUSY), covered);
    summary->machine_steal = ratio(tally_get(tally, TOTAL_MACHINE_STEAL), covered);
    summary->load = ratio(tally_get(tally, TOTAL_MACHINE_LOAD), covered);
    summary->throttled =
        ratio(tally_get(tally, TOTAL_QUOTA_THROTTLED), tally_get(tally, TOTAL_QUOTA_PERIODS));
}

/* The limits that were in force for longest, and the gaps as they were at the end. */
static struct setting setting_of(const struct model *model, const struct summary *summary)
{
    struct range range = summary->range;
    struct setting chosen = {0};
    struct map lengths = {0};
    nanos longest = -1;
    unsigned gaps = 0;
    int widest = 0;
    const struct setting *first = model->settings.at, *end = first + model->settings.len;
    VEC_EACH (setting, model->settings) {
        if (setting != first && setting->from > range.to)
            break;
        gaps = setting->gaps;
        nanos to = setting + 1 < end && setting[1].from < range.to ? setting[1].from : range.to;
        if (to < range.from)
            continue;
        uint64_t key =
            hash_number((uint64_t)setting->affinity_cpus, (uint64_t)nanos_of(setting->quota_cpus));
        if (!map_get(&lengths, key))
            map_put(&lengths, key, NEW(nanos));
        nanos *length = map_get(&lengths, key);
        *length +=
            to - (setting->from > range.from && setting != first ? setting->from : range.from);
        if (*length >= longest) {
            longest = *length;
            chosen = *setting;
        }
        widest = setting->affinity_cpus > widest ? setting->affinity_cpus : widest;
    }
    map_free_all(&lengths);
    chosen.gaps = gaps;
    /* As when threads that had a CPU each have left one behind. */
    if (summary->states[STATE_RUNNING] > chosen.affinity_cpus + COUNTER_LAG)
        chosen.affinity_cpus = widest;
    return chosen;
}

static void add_setting(const struct model *model, struct summary *summary)
{
    static const struct {
        enum gap gap;
        struct missing missing;
    } gaps[] = {
        {GAP_SYSCALL_OWNER,
         {"syscall", "the process is another user's, or is not dumpable; run threadtop with sudo",
          "No wait channels, locks or stacks: not your process, or not dumpable; use sudo"}},
        {GAP_SYSCALL_PTRACE,
         {"syscall",
          "kernel.yama.ptrace_scope or a security module forbids it; run threadtop with sudo, or "
          "start the program with threadtop -- CMD",
          "No locks or stacks: ptrace is restricted; use sudo, or threadtop -- CMD"}},
        {GAP_SYSCALL_ABSENT,
         {"syscall", "this kernel has no /proc/PID/syscall",
          "No locks or stacks: this kernel has no /proc/PID/syscall"}},
        {GAP_WCHAN,
         {"wchan",
          "it reads 0, as it does for another user's process (use sudo) and on some kernels before "
          "5.16",
          "No wait channels: this kernel gives none"}},
        {GAP_SCHEDSTAT,
         {"schedstat",
          "this kernel has no CONFIG_SCHED_INFO, so times come from stat, in clock ticks, and "
          "runnable time is estimated from samples",
          "Times are coarse: this kernel has no schedstat"}},
        {GAP_STALLED,
         {"memory",
          "a look at a lock or descriptor has not come back; the process's memory map is probably "
          "locked, or a file server is not answering",
          "Locks and files may go unnamed: a look at the process is not coming back"}},
        {GAP_GOROUTINES,
         {"goroutines",
          "Go parks goroutines, not threads, so waits for a sync.Mutex, a channel or the network "
          "cannot be seen; use Go's own block and mutex profiles",
          "The waits of goroutines cannot be seen; use pprof"}},
        {GAP_SYMBOLS,
         {"stacks",
          "symbols are still loading, or the process's memory map is locked; watch for longer",
          "Stacks are late: symbols are loading, or the memory map is locked"}},
        {GAP_PERF,
         {"perf",
          "perf_event_open is refused, so running threads have no stacks; use sudo, or set "
          "kernel.perf_event_paranoid to 2 (in a container, allow the call)",
          "No hot functions: they take sudo, or kernel.perf_event_paranoid=2"}},
    };
    struct setting setting = setting_of(model, summary);
    summary->gaps = setting.gaps;
    summary->machine_cpus = setting.machine_cpus;
    summary->affinity_cpus = setting.affinity_cpus ? setting.affinity_cpus : setting.machine_cpus;
    summary->quota_cpus = setting.quota_cpus;
    summary->cpus = setting.quota_cpus > 0 ? fmin(setting.quota_cpus, summary->affinity_cpus)
                                           : summary->affinity_cpus;
    ARRAY_EACH (gap, gaps)
        if (setting.gaps & gap->gap)
            VEC_PUSH(summary->missing, gap->missing);
    if (model->cut_short)
        VEC_PUSH(summary->missing,
                 (struct missing){"recording", CUT_SHORT_NOTE,
                                  "The recording stops short; all that was written is here"});
}

void builder_add_totals(struct builder *builder)
{
    add_totals(builder->model, builder->summary);
    add_setting(builder->model, builder->summary);
    builder_add_concurrency(builder);
}
