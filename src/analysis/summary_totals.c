/* The part of a summary that is about whole processes, the whole target, and the machine. */
#include "builder.h"

#include <math.h>

/* The machine and the cgroups are read about every two seconds. */
#define SLOW_READING (3 * SECOND)
/* A lower rate for less than this share of the time leaves the mean rate as it was. */
#define NOTABLY_SLOWED 0.1
#define COUNTER_LAG 0.05 /* CPUs by which late counts can overstate the parallelism */
/* A run with fewer samples, and shorter than this, is mostly its own start and end. */
#define FEWEST_SAMPLES 6
#define SHORTEST_RUN 0.5

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

/* The range, extended backwards until it is sure to hold a slow reading. */
static struct range range_for_slow_readings(struct range range)
{
    return range.to - range.from < SLOW_READING ? history_window(range.to, SLOW_READING) : range;
}

/* The limits that were in force for longest, with the missing sources as they were at the end. Sets
 * `widest` to the most CPUs that the affinity ever allowed. */
static struct cpu_limits limits_in_range(const limit_changes *changes, struct range range,
                                         int *widest)
{
    if (!changes->len) /* no sample has had a process */
        return (struct cpu_limits){0};
    if (changes->len == 1) {
        *widest = changes->at->affinity_cpus;
        return *changes->at;
    }
    struct cpu_limits chosen = {0};
    struct map lengths = {0};
    nanos longest = -1;
    unsigned missing_sources = 0;
    const struct cpu_limits *first = changes->at, *end = first + changes->len;
    VEC_EACH (limits, *changes) {
        if (limits != first && limits->from > range.to)
            break;
        missing_sources = limits->missing_sources;
        nanos to = limits + 1 < end && limits[1].from < range.to ? limits[1].from : range.to;
        if (to < range.from)
            continue;
        uint64_t key =
            hash_number((uint64_t)limits->affinity_cpus, (uint64_t)nanos_of(limits->quota_cpus));
        if (!map_get(&lengths, key))
            map_put(&lengths, key, NEW(nanos));
        nanos *length = map_get(&lengths, key);
        *length += to - (limits->from > range.from && limits != first ? limits->from : range.from);
        if (*length >= longest) {
            longest = *length;
            chosen = *limits;
        }
        *widest = limits->affinity_cpus > *widest ? limits->affinity_cpus : *widest;
    }
    map_free_all(&lengths);
    chosen.missing_sources = missing_sources;
    return chosen;
}

void builder_add_processes(struct builder *builder)
{
    struct summary *summary = builder->summary;
    struct range slow_range = range_for_slow_readings(summary->range);
    VEC_RESERVE(summary->processes, builder->history->processes.len);
    VEC_EACH (entry, builder->history->processes) {
        const struct watched_process *process = *entry;
        struct cpu_limits limits = limits_in_range(&process->limits, summary->range, &(int){0});
        struct process_row *row = &summary->processes.at[summary->processes.len++];
        *row = (struct process_row){
            .pid = process->pid,
            .name = arena_strdup(&summary->arena, process->name),
            .title = arena_strdup(&summary->arena, process->title),
            .parent = process->parent,
            .exited = process->gone,
            .dropped = process->dropped,
            .root = process->root,
            .quota_cpus = limits.quota_cpus,
            .periods = time_series_total(&process->throttling, slow_range, PERIODS_ALL),
            .throttled_periods =
                time_series_total(&process->throttling, slow_range, PERIODS_THROTTLED),
            .missing_sources = limits.missing_sources,
            .dump = process->dump};
        map_put(&builder->process_rows, (uintptr_t)process, row);
    }
}

static void add_sampling(struct builder *builder)
{
    struct summary *summary = builder->summary;
    struct tally *tally = &builder->scratch;
    time_series_sum(&builder->history->totals, summary->range, tally);
    double samples = tally_get(tally, TOTAL_SAMPLES);
    summary->sample_hz = ratio(samples, summary->seconds);
    summary->own_cpu = ratio(tally_get(tally, TOTAL_OWN_CPU), summary->seconds);
    summary->gap_seconds = tally_get(tally, TOTAL_GAP);
    summary->slowed = tally_get(tally, TOTAL_SLOWED) > NOTABLY_SLOWED * summary->seconds;
    bool ended = summary->ended || summary->command.phase == COMMAND_ENDED;
    summary->too_short = ended && !summary->range.from && summary->seconds < SHORTEST_RUN &&
                         samples < FEWEST_SAMPLES;
}

static void add_machine(struct builder *builder)
{
    struct summary *summary = builder->summary;
    struct tally *tally = &builder->scratch;
    time_series_sum(&builder->history->totals, range_for_slow_readings(summary->range), tally);
    double covered = tally_get(tally, TOTAL_MACHINE_TIME);
    summary->machine_busy = ratio(tally_get(tally, TOTAL_MACHINE_BUSY), covered);
    summary->machine_steal = ratio(tally_get(tally, TOTAL_MACHINE_STEAL), covered);
    summary->load = ratio(tally_get(tally, TOTAL_MACHINE_LOAD), covered);
    summary->throttled =
        ratio(tally_get(tally, TOTAL_QUOTA_THROTTLED), tally_get(tally, TOTAL_QUOTA_PERIODS));
}

static void add_limits(const struct history *history, struct summary *summary)
{
    int widest = 0;
    struct cpu_limits limits = limits_in_range(&history->limits, summary->range, &widest);
    /* The limit that lasted longest can be below the mean use, as when pinned threads have exited.
     */
    if (summary->states[STATE_RUNNING] > limits.affinity_cpus + COUNTER_LAG)
        limits.affinity_cpus = widest;
    summary->missing_sources = limits.missing_sources;
    summary->machine_cpus = limits.machine_cpus;
    summary->affinity_cpus = limits.affinity_cpus ? limits.affinity_cpus : limits.machine_cpus;
    summary->quota_cpus = limits.quota_cpus;
    summary->cpus = limits.quota_cpus > 0 ? fmin(limits.quota_cpus, summary->affinity_cpus)
                                          : summary->affinity_cpus;
}

void builder_add_totals(struct builder *builder)
{
    add_sampling(builder);
    add_machine(builder);
    add_limits(builder->history, builder->summary);
}
