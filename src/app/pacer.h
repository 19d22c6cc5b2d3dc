/* Decides when to sample: at the asked rate, with jitter, and within the CPU budget. */
#pragma once

#include "threadtop/base/clock.h"

#include <stdbool.h>
#include <stddef.h>

enum { PACER_PARTS = 16 };

struct pacer {
    nanos asked, period; /* mean times between samples */
    double budget;       /* a share of one CPU */
    nanos due;
    bool adapts;  /* `asked` follows `awake` */
    double awake; /* threads that have run from one sample to the next; a moving average */

    nanos cpu;
    double cost; /* CPU time per sample, with all related work; a moving average */
    unsigned samples;
    uint64_t random;
    double phase; /* of the last sample within a period, from 0 to 1 */
    uint8_t
        parts[PACER_PARTS]; /* a shuffle of a period's parts; those not yet sampled come first */
};

/* With a rate of 0, it is 20 Hz at first, then 10, and less while many threads are awake. */
void pacer_init(struct pacer *pacer, double rate, double budget, uint64_t seed);
/* Call it before pacer_advance(), with the number of threads that the sample found changed. */
void pacer_count_awake(struct pacer *pacer, size_t threads);
/* Sets `due` after a sample that began at `time`. `cpu` is all that counts against the budget. */
void pacer_advance(struct pacer *pacer, nanos time, nanos cpu);

static inline bool pacer_slowed(const struct pacer *pacer)
{
    return pacer->period > pacer->asked;
}
