/* The part of a summary that is about the whole target, and the machine that it is on. */
#include "threadtop/analysis/builder.h"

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

static void add_totals(struct history *history, struct summary *summary)
{
    struct tally *tally = &history->scratch;
    tally_clear(tally);
    time_series_sum(&history->totals, summary->range, tally);
    summary->sample_hz = ratio(tally_get(tally, TOTAL_SAMPLES), summary->seconds);
    summary->own_cpu = ratio(tally_get(tally, TOTAL_OWN_CPU), summary->seconds);
    summary->gap_seconds = tally_get(tally, TOTAL_GAP);
    summary->slowed = tally_get(tally, TOTAL_SLOWED) > NOTABLY_SLOWED * summary->seconds;

    if (summary->range.to - summary->range.from < SLOW_READING) {
        tally_clear(tally);
        time_series_sum(&history->totals, history_window(summary->range.to, SLOW_READING), tally);
    }
    double covered = tally_get(tally, TOTAL_MACHINE_TIME);
    summary->machine_busy = ratio(tally_get(tally, TOTAL_MACHINE_BUSY), covered);
    summary->machine_steal = ratio(tally_get(tally, TOTAL_MACHINE_STEAL), covered);
    summary->load = ratio(tally_get(tally, TOTAL_MACHINE_LOAD), covered);
    summary->throttled =
        ratio(tally_get(tally, TOTAL_QUOTA_THROTTLED), tally_get(tally, TOTAL_QUOTA_PERIODS));
}

/* The limits that were in force for longest, and the gaps as they were at the end. */
static struct cpu_limits limits_in_range(const struct history *history,
                                         const struct summary *summary)
{
    struct range range = summary->range;
    struct cpu_limits chosen = {0};
    struct map lengths = {0};
    nanos longest = -1;
    unsigned missing_sources = 0;
    int widest = 0;
    const struct cpu_limits *first = history->limit_changes.at,
                            *end = first + history->limit_changes.len;
    VEC_EACH (limits, history->limit_changes) {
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
        widest = limits->affinity_cpus > widest ? limits->affinity_cpus : widest;
    }
    map_free_all(&lengths);
    chosen.missing_sources = missing_sources;
    /* As when threads that had a CPU each have left one behind. */
    if (summary->states[STATE_RUNNING] > chosen.affinity_cpus + COUNTER_LAG)
        chosen.affinity_cpus = widest;
    return chosen;
}

static void add_limits(const struct history *history, struct summary *summary)
{
    struct cpu_limits limits = limits_in_range(history, summary);
    summary->missing_sources = limits.missing_sources;
    summary->machine_cpus = limits.machine_cpus;
    summary->affinity_cpus = limits.affinity_cpus ? limits.affinity_cpus : limits.machine_cpus;
    summary->quota_cpus = limits.quota_cpus;
    summary->cpus = limits.quota_cpus > 0 ? fmin(limits.quota_cpus, summary->affinity_cpus)
                                          : summary->affinity_cpus;
}

void builder_add_totals(struct builder *builder)
{
    add_totals(builder->history, builder->summary);
    add_limits(builder->history, builder->summary);
    builder_add_missing(builder);
    builder_add_concurrency(builder);
}
