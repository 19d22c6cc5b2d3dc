#include "pacer.h"

#include "threadtop/base/map.h"

#include <math.h>

/* The cost is only an estimate, so aim for this fraction of the budget. */
#define BUDGET_FRACTION 0.85
/* Sample at least this often, however small the budget. */
#define MAX_PERIOD (10 * SECOND)
/* By default, samples are spaced so that about this many threads are read in a second, up to this
 * period. The shares of a pool are as exact from many threads read seldom as from few read often.
 */
#define READINGS_PER_SECOND 600.0
#define MAX_ADAPTED_PERIOD (250 * MILLISECOND)
/* No sample counts for more threads, or the period would lengthen within a burst of a large pool,
 * and the last sample of the burst would stand for too much time. */
#define MAX_COUNTED_THREADS 180.0
/* It starts faster, so that the first screens and a default report have samples enough. */
#define FAST_START (5 * SECOND)
/* Timers mostly have periods that divide this one, so it is the longest that is stratified. */
#define MAX_CYCLE (100 * MILLISECOND)

enum {
    STEADY_RATE = 10,
    START_RATE = 20,
    /* The period follows the mean cost of this many samples. If it followed the last one, a sample
     * that caught many threads awake would stand for more time than one that did not. */
    SMOOTHING = 24,
    /* The first samples include one-time startup costs, and are not counted. */
    STARTUP_SAMPLES = 3,
    /* With fewer samples than this, the missing ones count as zero, so that one expensive sample
     * cannot set the rate alone. */
    MIN_COUNTED = 4,
};

void pacer_init(struct pacer *pacer, double rate, double budget, uint64_t seed)
{
    nanos period = nanos_of(1 / (rate > 0 ? rate : START_RATE));
    *pacer = (struct pacer){
        .asked = period, .period = period, .adapts = rate <= 0, .budget = budget, .random = seed};
    for (size_t i = 0; i < PACER_PARTS; i++)
        pacer->parts[i] = (uint8_t)i;
}

static double random_fraction(struct pacer *pacer)
{
    pacer->random = hash_number(pacer->random, 1);
    return (double)(pacer->random >> 11) * 0x1p-53;
}

/* The time to the next sample, which is a period on average. The phase is random, so that a
 * periodic workload cannot stay in step with the sampler. It is also stratified: each of a cycle's
 * parts is sampled once before any is sampled again, which lowers the variance. A period that is
 * longer than a cycle is made up with whole cycles. */
static nanos random_interval(struct pacer *pacer)
{
    size_t left = PACER_PARTS - pacer->samples % PACER_PARTS;
    uint8_t *chosen = &pacer->parts[(size_t)(random_fraction(pacer) * (double)left)];
    uint8_t part = *chosen;
    *chosen = pacer->parts[left - 1];
    pacer->parts[left - 1] = part;
    double phase = (part + random_fraction(pacer)) / PACER_PARTS;
    double step = phase - pacer->phase;
    pacer->phase = phase;
    double cycle = fmin((double)pacer->period, MAX_CYCLE);
    return (nanos)((step + round((double)pacer->period / cycle - step)) * cycle);
}

void pacer_count_awake(struct pacer *pacer, size_t threads)
{
    if (!pacer->adapts || pacer->samples < STARTUP_SAMPLES)
        return;
    pacer->awake += (fmin((double)threads, MAX_COUNTED_THREADS) - pacer->awake) / SMOOTHING;
    nanos period = nanos_of(fmax(pacer->awake / READINGS_PER_SECOND,
                                 1.0 / (pacer->due < FAST_START ? START_RATE : STEADY_RATE)));
    pacer->asked = period < MAX_ADAPTED_PERIOD ? period : MAX_ADAPTED_PERIOD;
}

void pacer_advance(struct pacer *pacer, nanos time, nanos cpu)
{
    pacer->samples++;
    if (pacer->samples > STARTUP_SAMPLES) {
        unsigned counted = pacer->samples - STARTUP_SAMPLES;
        double cost = (double)(cpu - pacer->cpu);
        if (counted <= MIN_COUNTED)
            pacer->cost += cost / MIN_COUNTED;
        else
            pacer->cost += (cost - pacer->cost) / (counted < SMOOTHING ? counted : SMOOTHING);
    }
    pacer->cpu = cpu;
    double affordable = fmin(pacer->cost / (pacer->budget * BUDGET_FRACTION), (double)MAX_PERIOD);
    pacer->period = (nanos)fmax((double)pacer->asked, affordable);

    nanos from = time - pacer->due < pacer->period / 2 ? pacer->due : time;
    pacer->due = from + random_interval(pacer);
}
