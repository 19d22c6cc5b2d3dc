/* A ledger records how much of what happened when, and sums it over any range of time.
 *
 * Time is kept in slots of 0.1 s. As charges age they are merged into wider cells, so memory stays
 * flat, totals stay exact, and something steady costs one charge however long it lasts. */
#pragma once

#include "threadtop/base/clock.h"
#include "threadtop/base/mem.h"

#include <stdbool.h>

#define SLOT (100 * MILLISECOND)

/* [from, to). Both lie on slot boundaries, except that `to` may be the time of the last sample. */
struct range {
    nanos from, to;
};

struct charge {
    uint32_t from, to; /* slots; the amount is spread evenly over them */
    uint32_t what;     /* the owner's own small number */
    float amount;
};

/* How wide the cells are at each age. A later one has about half as many as the one before. */
enum grain {
    GRAIN_KEEP = -1, /* all of the past stays in cells of 1 s, and memory grows */
    GRAIN_FINE,
    GRAIN_COARSEST = 3,
};

/* All zeros is an empty ledger. */
struct ledger {
    VEC(struct charge) charges; /* in order of `to` */
    enum grain grain;           /* may be made coarser at any time */
    bool overlaps;              /* the charges are not also in order of `from` */
};

/* Widens `range` to the cells that a ledger has by `now`: a part of one is only an average. */
struct range grain_widen(enum grain grain, nanos now, struct range range);

/* Spreads `amount` over `span`, which may begin and end anywhere. */
void ledger_add(struct ledger *ledger, struct range span, uint32_t what, double amount);
/* Merges the charges that have aged by `now`. Growth does this too. */
void ledger_tidy(struct ledger *ledger, nanos now);
void ledger_free(struct ledger *ledger);

/* Sums by `what`. It can be cleared and filled again without allocating. */
struct tally {
    VEC(double) sums;
    VEC(uint32_t) used; /* each `what` whose sum is not 0 */
};

void ledger_sum(const struct ledger *ledger, struct range range, struct tally *tally);
void tally_add(struct tally *tally, uint32_t what, double amount);
double tally_get(const struct tally *tally, uint32_t what);
void tally_clear(struct tally *tally);
void tally_free(struct tally *tally);

static inline double range_seconds(struct range range)
{
    return seconds_of(range.to - range.from);
}

static inline nanos slot_floor(nanos time)
{
    return time < 0 ? 0 : time / SLOT * SLOT;
}
