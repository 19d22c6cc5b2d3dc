/* Records how many threads run at once. */
#include "feed.h"

#include <math.h>

/* The counters lag by up to a tick, and threadtop has had the CPU for a moment. */
#define AS_GOOD_AS_FULL 0.85

/* Threads in state R on one CPU take turns, so it is the CPUs that are counted. */
void concurrency_place(struct history *history, struct thread *thread, bool on_cpu, int cpu)
{
    if (thread->on_cpu) {
        size_t *users = &history->cpu_users.at[thread->cpu];
        (*users)--;
        if (!*users)
            history->cpus_in_use--;
    }
    thread->on_cpu = on_cpu;
    thread->cpu = cpu;
    if (!on_cpu)
        return;
    while (history->cpu_users.len <= (size_t)cpu)
        VEC_PUSH(history->cpu_users, 0);
    if (!history->cpu_users.at[cpu])
        history->cpus_in_use++;
    history->cpu_users.at[cpu]++;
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
void concurrency_add_gap(struct history *history, nanos cpu)
{
    struct range span = {history->tick.previous, history->tick.now};
    double mean = fmin(seconds_of(cpu) / range_seconds(span), history->machine.cpus);
    double above = mean - floor(mean);
    uint32_t lower = TOTAL_CONCURRENCY + (uint32_t)mean;
    time_series_add(&history->totals, span, lower, range_seconds(span) * (1 - above));
    time_series_add(&history->totals, span, lower + 1, range_seconds(span) * above);
}
