/* The figures of the graph of states. They are kept between pages, since to work them all out takes
 * a pass over every thread for each cell. */
#pragma once

#include "threadtop/analysis/summary.h"

enum { MAX_SERIES_CELLS = 256 };

/* Cell n is the time from n * step on. All zeros is an empty series. */
struct state_series {
    nanos step, end;
    size_t first;
    uint64_t rules; /* a hash of the user's rules by which the waits were judged */
    double mean_threads[MAX_SERIES_CELLS][STATES]; /* a ring; idle waits are left out */
};

/* Makes the series hold the cells of `range`, which must be fewer than MAX_SERIES_CELLS. `summary`
 * says which waits are idle, if it covers the cells that are new. */
void state_series_update(struct state_series *series, const struct history *history,
                         const struct summary *summary, struct range range, nanos step);

/* By state. `time` must be in the range of the last update. */
static inline const double *state_series_at(const struct state_series *series, nanos time)
{
    return series->mean_threads[time / series->step % MAX_SERIES_CELLS];
}
