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

static void add_totals(struct model *model, struct summary *summary)
{
    struct tally *tally = &model->scratch;
    tally_clear(tally);
    ledger_sum(&model->totals, summary->range, tally);
    summary->sample_hz = ratio(tally_get(tally, TOTAL_SAMPLES), summary->seconds);
    summary->own_cpu = ratio(tally_get(tally, TOTAL_OWN_CPU), summary->seconds);
    summary->gap_seconds = tally_get(tally, TOTAL_GAP);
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
    struct setting setting = setting_of(model, summary);
    summary->gaps = setting.gaps;
    summary->machine_cpus = setting.machine_cpus;
    summary->affinity_cpus = setting.affinity_cpus ? setting.affinity_cpus : setting.machine_cpus;
    summary->quota_cpus = setting.quota_cpus;
    summary->cpus = setting.quota_cpus > 0 ? fmin(setting.quota_cpus, summary->affinity_cpus)
                                           : summary->affinity_cpus;
}

void builder_add_totals(struct builder *builder)
{
    add_totals(builder->model, builder->summary);
    add_setting(builder->model, builder->summary);
    builder_add_missing(builder);
    builder_add_concurrency(builder);
}
