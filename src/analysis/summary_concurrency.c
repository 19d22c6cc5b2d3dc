/* The part of a summary that says how many threads ran at once. */
#include "builder.h"

#include <math.h>

/* From this share of throttled periods on, threads are taken to lose their CPUs all together. */
#define OFTEN_THROTTLED 0.2

/* Each of n threads keeps its CPU with the chance `kept`: all together, or each by itself. */
static void lower_counts(struct summary *summary, double kept, bool together)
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
 * `lacking` more threads are added, one at a time, and to no count that was not seen. */
static void raise_counts(struct summary *summary, double lacking)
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
    const struct history *history = builder->history;
    struct summary *summary = builder->summary;
    struct tally *tally = &builder->scratch;
    time_series_sum(&history->totals, summary->range, tally);
    double total = 0, mean = 0;
    VEC_EACH (key, tally->used) {
        if (*key < TOTAL_CONCURRENCY)
            continue;
        size_t count = *key - TOTAL_CONCURRENCY;
        while (summary->concurrency.len <= count)
            VEC_PUSH(summary->concurrency, 0);
        summary->concurrency.at[count] = tally->sums.at[*key];
        total += tally->sums.at[*key];
        mean += (double)count * tally->sums.at[*key];
    }
    VEC_EACH (share, summary->concurrency)
        *share /= total;
    double running = summary->states[STATE_RUNNING] * total;
    /* Without runnable time the difference is only the luck of the samples. */
    double excess = fmin(mean - running, summary->states[STATE_RUNNABLE] * total);
    if (excess > 0 && excess < mean)
        lower_counts(summary, 1 - excess / mean, summary->throttled > OFTEN_THROTTLED);
    else if (running > mean && total > 0)
        raise_counts(summary, (running - mean) / total);
}
