/* A time series records how much of what happened when, and sums it over any range of time.
 *
 * Time is kept in slots of 0.1 s. As buckets age they are merged into wider cells, so memory stays
 * flat, totals stay exact, and something steady costs one bucket however long it lasts. */
#pragma once

#include "threadtop/base/clock.h"
#include "threadtop/base/mem.h"

#include <stdbool.h>

#define SLOT (100 * MILLISECOND)

/* [from, to). Both lie on slot boundaries, except that `to` may be the time of the last sample. */
struct range {
    nanos from, to;
};

struct bucket {
    uint32_t from, to; /* slots; the amount is spread evenly over them */
    uint32_t key;      /* the owner's own small number */
    float amount;
};

/* How wide the cells are at each age. A later one has about half as many as the one before. */
enum resolution {
    RESOLUTION_KEEP = -1, /* all of the past stays in cells of 1 s, and memory grows */
    RESOLUTION_FINE,
    RESOLUTION_COARSEST = 3,
};

/* All zeros is an empty time series. */
struct time_series {
    VEC(struct bucket) buckets; /* in order of `to` */
    enum resolution resolution; /* may be made coarser at any time */
    bool overlaps;              /* the buckets are not also in order of `from` */
};

/* Widens `range` to the cells that a time series has by `now`: a part of one is only an average. */
struct range resolution_widen(enum resolution resolution, nanos now, struct range range);

/* Spreads `amount` over `span`, which may begin and end anywhere. */
void time_series_add(struct time_series *series, struct range span, uint32_t key, double amount);
/* Merges the buckets that have aged by `now`. Growth does this too. */
void time_series_compact(struct time_series *series, nanos now);
void time_series_free(struct time_series *series);

/* Sums by `key`. It can be cleared and filled again without allocating. */
struct tally {
    VEC(double) sums;
    VEC(uint32_t) used; /* each `key` whose sum is not 0 */
};

/* The sum of one key alone. */
double time_series_total(const struct time_series *series, struct range range, uint32_t key);
/* Replaces what `tally` holds. */
void time_series_sum(const struct time_series *series, struct range range, struct tally *tally);
void tally_add(struct tally *tally, uint32_t key, double amount);
double tally_get(const struct tally *tally, uint32_t key);
void tally_clear(struct tally *tally);
void tally_free(struct tally *tally);

static inline double range_seconds(struct range range)
{
    return seconds_of(range.to - range.from);
}

/* In seconds; below 0 by the distance between them if they do not meet. */
static inline double range_overlap(struct range a, struct range b)
{
    return seconds_of((a.to < b.to ? a.to : b.to) - (a.from > b.from ? a.from : b.from));
}

static inline nanos slot_floor(nanos time)
{
    return time < 0 ? 0 : time / SLOT * SLOT;
}
