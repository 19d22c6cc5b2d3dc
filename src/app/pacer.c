#include "threadtop/app/pacer.h"

#include "threadtop/base/map.h"

#include <math.h>

/* The cost is only an estimate, so aim this far below the budget. */
#define AIM 0.85
/* However tight the budget, the figures stay alive. */
#define SLOWEST (10 * SECOND)

enum {
    /* The period follows the mean cost of this many samples. If it followed the last one, a sample
     * that caught many threads awake would stand for more time than one that did not. */
    SMOOTHING = 24,
    /* The first samples pay for starting up, once. */
    STARTUP_SAMPLES = 3,
    /* Until there are this many, the rest count as free, so that no dear one decides alone. */
    FEWEST_COUNTED = 4,
};

void pacer_init(struct pacer *pacer, double rate, double budget, uint64_t seed)
{
    nanos period = nanos_of(1 / rate);
    *pacer = (struct pacer){.asked = period, .period = period, .budget = budget, .random = seed};
}

void pacer_advance(struct pacer *pacer, nanos time, nanos cpu)
{
    if (++pacer->samples > STARTUP_SAMPLES) {
        unsigned counted = pacer->samples - STARTUP_SAMPLES;
        double cost = (double)(cpu - pacer->cpu);
        if (counted <= FEWEST_COUNTED)
            pacer->cost += cost / FEWEST_COUNTED;
        else
            pacer->cost += (cost - pacer->cost) / (counted < SMOOTHING ? counted : SMOOTHING);
    }
    pacer->cpu = cpu;
    double affordable = fmin(pacer->cost / (pacer->budget * AIM), (double)SLOWEST);
    pacer->period = (nanos)fmax((double)pacer->asked, affordable);

    /* Anywhere within a whole period, so that each sample falls on every phase of a workload with
     * that period, or a fraction of it, alike. */
    pacer->random = hash_number(pacer->random, 1);
    nanos jitter = (nanos)(pacer->random % (uint64_t)pacer->period);
    nanos from = time - pacer->due < pacer->period / 2 ? pacer->due : time;
    pacer->due = from + pacer->period / 2 + jitter;
}
