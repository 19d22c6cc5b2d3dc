/* Records changes to CPU limits and missing sources: for each process, and for all together. */
#include "feed.h"

#include <string.h>

enum { MAX_LIMIT_CHANGES = 256 };

static bool are_equal(const struct cpu_limits *a, const struct cpu_limits *b)
{
    return a->machine_cpus == b->machine_cpus && a->affinity_cpus == b->affinity_cpus &&
           a->quota_cpus == b->quota_cpus && a->missing_sources == b->missing_sources;
}

static void add_if_changed(limit_changes *changes, const struct cpu_limits *now)
{
    if (changes->len && are_equal(&changes->at[changes->len - 1], now))
        return;
    if (changes->len == MAX_LIMIT_CHANGES) {
        changes->len--;
        memmove(changes->at, changes->at + 1, changes->len * sizeof *changes->at);
    }
    VEC_PUSH(*changes, *now);
}

void limits_add_process(struct history *history, struct watched_process *process,
                        const struct process_sample *sample)
{
    const struct quota *before = &process->quota, *now = &sample->quota;
    if (before->cpus == now->cpus && now->periods > before->periods &&
        now->throttled >= before->throttled) {
        struct range span = {history->tick.previous, history->tick.now};
        double periods = (double)(now->periods - before->periods);
        double throttled = (double)(now->throttled - before->throttled);
        time_series_add(&process->throttling, span, PERIODS_ALL, periods);
        time_series_add(&process->throttling, span, PERIODS_THROTTLED, throttled);
        time_series_add(&history->totals, span, TOTAL_QUOTA_PERIODS, periods);
        time_series_add(&history->totals, span, TOTAL_QUOTA_THROTTLED, throttled);
    }
    add_if_changed(&process->limits,
                   &(struct cpu_limits){.from = history->tick.now,
                                        .machine_cpus = history->machine.cpus,
                                        .affinity_cpus = sample->cpus,
                                        .quota_cpus = now->cpus,
                                        .missing_sources = sample->missing_sources});
}

/* Together they may use at least what the least limited one may. */
void limits_add_target(struct history *history, const struct sample *sample)
{
    struct cpu_limits now = {.from = history->tick.now, .machine_cpus = history->machine.cpus};
    bool unlimited = false;
    VEC_EACH (process, sample->processes) {
        if (process->event == EVENT_GONE)
            continue;
        now.missing_sources |= process->missing_sources;
        unlimited |= process->quota.cpus == 0;
        if (process->cpus > now.affinity_cpus)
            now.affinity_cpus = process->cpus;
        if (process->quota.cpus > now.quota_cpus)
            now.quota_cpus = process->quota.cpus;
    }
    if (unlimited)
        now.quota_cpus = 0;
    add_if_changed(&history->limits, &now);
}
