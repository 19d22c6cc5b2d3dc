/* Decides when to sample: at the asked rate, with jitter, and within the CPU budget. */
#pragma once

#include "threadtop/base/clock.h"

#include <stdbool.h>

enum { PACER_PARTS = 16 };

struct pacer {
    nanos asked, period; /* mean times between samples */
    double budget;       /* a share of one CPU */
    nanos due;

    nanos cpu;
    double cost; /* CPU time per sample, with all related work; a moving average */
    unsigned samples;
    uint64_t random;
    double phase; /* of the last sample within a period, from 0 to 1 */
    uint8_t
        parts[PACER_PARTS]; /* a shuffle of a period's parts; those not yet sampled come first */
};

void pacer_init(struct pacer *pacer, double rate, double budget, uint64_t seed);
/* Sets `due` after a sample that began at `time`. `cpu` is all that counts against the budget. */
void pacer_advance(struct pacer *pacer, nanos time, nanos cpu);

static inline bool pacer_slowed(const struct pacer *pacer)
{
    return pacer->period > pacer->asked;
}
