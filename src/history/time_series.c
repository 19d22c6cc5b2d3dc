#include "threadtop/history/time_series.h"

#include <string.h>

enum {
    SECOND_CELL = 10,
    RECENT_SLOTS = 6000, /* ten minutes */
    TIERS = 4,
    MOST_PIECES = 3, /* that one addition makes */
    WORTH_TIDYING = 64,
};

/* Single slots go back this far, and then cells of a second. Cells of a fixed width make up the ten
 * minutes, and at most so many cells hold all that is older. */
static const struct shape {
    uint32_t single_slots, second_slots, recent_cell, old_cells;
} shapes[GRAIN_COARSEST + 1] = {
    {320, RECENT_SLOTS, SECOND_CELL, 128},
    {160, 1200, 4 * SECOND_CELL, 64},
    {80, 700, 16 * SECOND_CELL, 32},
    {60, 340, 32 * SECOND_CELL, 16},
};

/* The newest tier is first. Each boundary is also one of the next tier's, so cells only ever merge.
 */
struct grid {
    struct tier {
        uint32_t from, width;
    } tiers[TIERS];
};

static struct grid grid_at(nanos time, enum grain grain)
{
    const struct shape *shape = &shapes[grain == GRAIN_KEEP ? GRAIN_FINE : grain];
    uint32_t now = (uint32_t)(time / SLOT), old_cell = shape->recent_cell;
    while (grain != GRAIN_KEEP && now > RECENT_SLOTS &&
           (now - RECENT_SLOTS) / old_cell > shape->old_cells)
        old_cell *= 2;
    const uint32_t ages[] = {shape->single_slots, shape->second_slots, RECENT_SLOTS};
    struct grid grid = {{{0, 1}, {0, SECOND_CELL}, {0, shape->recent_cell}, {0, old_cell}}};
    for (size_t i = ARRAY_LEN(ages); i-- > 0;) {
        uint32_t width = grid.tiers[i + 1].width;
        grid.tiers[i].from = now > ages[i] ? (now - ages[i]) / width * width : 0;
    }
    return grid;
}

/* The cell that holds `slot`, as a charge of nothing. */
static struct charge cell_of(const struct grid *grid, uint32_t slot)
{
    const struct tier *tier = grid->tiers;
    while (slot < tier->from)
        tier++;
    uint32_t from = slot / tier->width * tier->width;
    return (struct charge){.from = from, .to = from + tier->width};
}

struct range grain_widen(enum grain grain, nanos now, struct range range)
{
    if (range.to <= range.from)
        return range;
    struct grid grid = grid_at(now, grain);
    nanos to = cell_of(&grid, (uint32_t)((range.to - 1) / SLOT)).to * SLOT;
    return (struct range){cell_of(&grid, (uint32_t)(range.from / SLOT)).from * SLOT,
                          to < now ? to : now};
}

static int compare_charges(const struct charge *a, const struct charge *b)
{
    if (a->to != b->to)
        return ORDER(a->to, b->to);
    return a->from != b->from ? ORDER(a->from, b->from) : ORDER(a->what, b->what);
}

/* How many charges go before this one. Most belong near the end, so the search starts there. */
static size_t place_of(const struct ledger *ledger, const struct charge *charge)
{
    const struct charge *at = ledger->charges.at;
    size_t high = ledger->charges.len, step = 1;
    for (; high >= step && compare_charges(&at[high - step], charge) >= 0; step *= 2)
        high -= step;
    size_t low = high >= step ? high - step + 1 : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_charges(&at[middle], charge) >= 0)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void insert(struct ledger *ledger, struct charge charge)
{
    struct charge *at = ledger->charges.at;
    size_t place = place_of(ledger, &charge), after = ledger->charges.len - place;
    if (after && compare_charges(&at[place], &charge) == 0) {
        at[place].amount += charge.amount;
        return;
    }
    ledger->overlaps |=
        (place && at[place - 1].from > charge.from) || (after && at[place].from < charge.from);
    at = VEC_RESERVE(ledger->charges, ledger->charges.len + 1);
    if (after)
        memmove(&at[place + 1], &at[place], after * sizeof *at);
    at[place] = charge;
    ledger->charges.len++;
}

static void spread(const struct grid *grid, const struct charge *charge, struct ledger *into)
{
    double rate = charge->amount / (double)(charge->to - charge->from);
    for (uint32_t from = charge->from; from < charge->to;) {
        struct charge piece = cell_of(grid, from);
        if (piece.from == from && piece.to < charge->to)
            piece.to = cell_of(grid, charge->to).from;
        uint32_t to = piece.to < charge->to ? piece.to : charge->to;
        piece.what = charge->what;
        piece.amount = (float)(rate * (to - from));
        insert(into, piece);
        from = to;
    }
}

/* Leaves room for `spare` more charges for each that is kept. */
static void tidy(struct ledger *ledger, nanos now, double spare)
{
    struct grid grid = grid_at(now, ledger->grain);
    struct ledger fresh = {.grain = ledger->grain};
    VEC_RESERVE(fresh.charges, ledger->charges.len);
    VEC_EACH (charge, ledger->charges)
        spread(&grid, charge, &fresh);
    size_t len = fresh.charges.len, cap = len + (size_t)((double)len * spare) + MOST_PIECES;
    ledger->charges.at = mem_resize(ledger->charges.at, cap, sizeof *ledger->charges.at);
    memcpy(ledger->charges.at, fresh.charges.at, len * sizeof *ledger->charges.at);
    ledger->charges.len = len;
    ledger->charges.cap = cap;
    ledger->overlaps = fresh.overlaps;
    ledger_free(&fresh);
}

void ledger_tidy(struct ledger *ledger, nanos now)
{
    tidy(ledger, now, 0);
}

void ledger_add(struct ledger *ledger, struct range span, uint32_t what, double amount)
{
    if (amount <= 0 || span.to <= span.from)
        return;
    size_t len = ledger->charges.len;
    if (len >= WORTH_TIDYING && len + MOST_PIECES > ledger->charges.cap)
        tidy(ledger, (nanos)(ledger->charges.at[len - 1].to - 1) * SLOT, 0.25);
    double rate = amount / (double)(span.to - span.from);
    /* The pieces are the end of one slot, whole slots, and the start of another. */
    for (nanos from = span.from; from < span.to;) {
        nanos to = from % SLOT ? slot_floor(from) + SLOT : slot_floor(span.to);
        if (to <= from || to > span.to)
            to = span.to;
        insert(ledger, (struct charge){(uint32_t)(from / SLOT), (uint32_t)((to + SLOT - 1) / SLOT),
                                       what, (float)(rate * (double)(to - from))});
        from = to;
    }
}

void ledger_free(struct ledger *ledger)
{
    VEC_FREE(ledger->charges);
}

void ledger_sum(const struct ledger *ledger, struct range range, struct tally *tally)
{
    if (range.to <= range.from)
        return;
    uint32_t from = (uint32_t)(range.from / SLOT), to = (uint32_t)((range.to + SLOT - 1) / SLOT);
    size_t low = 0;
    for (size_t high = ledger->charges.len; low < high;) {
        size_t middle = (low + high) / 2;
        if (ledger->charges.at[middle].to > from)
            high = middle;
        else
            low = middle + 1;
    }
    for (size_t i = low; i < ledger->charges.len; i++) {
        const struct charge *charge = &ledger->charges.at[i];
        if (charge->from >= to) {
            if (ledger->overlaps)
                continue;
            break;
        }
        uint32_t shared =
            (charge->to < to ? charge->to : to) - (charge->from > from ? charge->from : from);
        tally_add(tally, charge->what,
                  (double)charge->amount * shared / (charge->to - charge->from));
    }
}

void tally_add(struct tally *tally, uint32_t what, double amount)
{
    if (amount <= 0)
        return;
    while (tally->sums.len <= what)
        VEC_PUSH(tally->sums, 0);
    if (tally->sums.at[what] == 0)
        VEC_PUSH(tally->used, what);
    tally->sums.at[what] += amount;
}

double tally_get(const struct tally *tally, uint32_t what)
{
    return what < tally->sums.len ? tally->sums.at[what] : 0;
}

void tally_clear(struct tally *tally)
{
    VEC_EACH (what, tally->used)
        tally->sums.at[*what] = 0;
    tally->used.len = 0;
}

void tally_free(struct tally *tally)
{
    VEC_FREE(tally->sums);
    VEC_FREE(tally->used);
}
