/* How many threads run at once. */
#include "threadtop/analysis/builder.h"

#include <math.h>

#define OFTEN_THROTTLED 0.2
/* The counters lag by up to a tick, and threadtop has had the CPU for a moment. */
#define AS_GOOD_AS_FULL 0.85

/* Threads in state R on one CPU take turns, so it is the CPUs that are counted. */
void concurrency_place(struct history *history, struct thread *thread, bool on_cpu, int cpu)
{
    if (thread->on_cpu)
        history->cpus_in_use -= --history->cpu_users.at[thread->cpu] == 0;
    thread->on_cpu = on_cpu;
    thread->cpu = cpu;
    if (!on_cpu)
        return;
    while (history->cpu_users.len <= (size_t)cpu)
        VEC_PUSH(history->cpu_users, 0);
    history->cpus_in_use += history->cpu_users.at[cpu]++ == 0;
}

/* On the CPU that the sample is taken on nothing else runs, and threads that wake pile up in state
 * R beside any that was displaced. They count by how much they have run in the last interval. */
void concurrency_add_interval(struct history *history, int own_cpu, nanos run_there)
{
    struct range span = {history->tick.previous, history->tick.now};
    if (!history->started || span.to <= span.from)
        return;
    bool occupied = (size_t)own_cpu < history->cpu_users.len && history->cpu_users.at[own_cpu];
    double share = fmax(seconds_of(run_there) / range_seconds(span), 0);
    share = share >= AS_GOOD_AS_FULL ? 1 : share;
    uint32_t others = TOTAL_CONCURRENCY + (uint32_t)(history->cpus_in_use - occupied);
    time_series_add(&history->totals, span, others, range_seconds(span) * (1 - share));
    time_series_add(&history->totals, span, others + 1, range_seconds(span) * share);
}

/* Only the mean is known, so the time goes to the two counts on either side of it. */
void concurrency_add_interval_gap(struct history *history, nanos cpu)
{
    struct range span = {history->tick.previous, history->tick.now};
    double mean = fmin(seconds_of(cpu) / range_seconds(span), history->machine.cpus);
    double above = mean - floor(mean);
    uint32_t lower = TOTAL_CONCURRENCY + (uint32_t)mean;
    time_series_add(&history->totals, span, lower, range_seconds(span) * (1 - above));
    time_series_add(&history->totals, span, lower + 1, range_seconds(span) * above);
}

/* Each of n threads keeps its CPU with the chance `kept`: all together, or each by itself. */
static void thin(struct summary *summary, double kept, bool together)
{
    double *shares = summary->concurrency.at;
    for (size_t n = 1; n < summary->concurrency.len; n++) {
        double share = shares[n], all = (double)n;
        shares[n] = 0;
        for (size_t k = 0; k <= n && share > 0; k++) {
            double some = (double)k;
            double chance = together
                                ? (k == n) * kept + (k == 0) * (1 - kept)
                                : exp(lgamma(all + 1) - lgamma(some + 1) - lgamma(all - some + 1) +
                                      some * log(kept) + (all - some) * log(1 - kept));
            shares[k] += share * chance;
        }
    }
}

/* The CPU that samples are taken on is credited with too little where threads are brief. So
 * `lacking` more threads are made up, one at a time, and to no count that was not seen. */
static void thicken(struct summary *summary, double lacking)
{
    double *shares = summary->concurrency.at;
    size_t top = summary->concurrency.len - 1;
    double moved = shares[top] < 1 ? fmin(lacking / (1 - shares[top]), 1) : 0;
    for (size_t n = top; n-- > 0;) {
        shares[n + 1] += shares[n] * moved;
        shares[n] *= 1 - moved;
    }
}

/* Samples see the CPUs that have a thread in state R, but a quota or another process may be keeping
 * it off. The counters say how often that is. */
void builder_add_concurrency(struct builder *builder)
{
    struct history *history = builder->history;
    struct summary *summary = builder->summary;
    struct tally *tally = &history->scratch;
    tally_clear(tally);
    time_series_sum(&history->totals, summary->range, tally);
    double total = 0, mean = 0;
    VEC_EACH (what, tally->used) {
        if (*what < TOTAL_CONCURRENCY)
            continue;
        size_t count = *what - TOTAL_CONCURRENCY;
        while (summary->concurrency.len <= count)
            VEC_PUSH(summary->concurrency, 0);
        total += summary->concurrency.at[count] = tally->sums.at[*what];
        mean += (double)count * tally->sums.at[*what];
    }
    VEC_EACH (share, summary->concurrency)
        *share /= total;
    double running = summary->states[STATE_RUNNING] * total;
    /* Without runnable time the difference is only the luck of the samples. */
    double excess = fmin(mean - running, summary->states[STATE_RUNNABLE] * total);
    if (excess > 0 && excess < mean)
        thin(summary, 1 - excess / mean, summary->throttled > OFTEN_THROTTLED);
    else if (running > mean && total > 0)
        thicken(summary, (running - mean) / total);
}
