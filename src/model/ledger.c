#include "threadtop/model/ledger.h"

#include <string.h>

enum {
    FINE_SLOTS = 320,    /* single slots cover the longest sliding window, 30 s */
    MEDIUM_CELL = 10,    /* then cells of 1 s ... */
    MEDIUM_SLOTS = 6000, /* ... back to 10 minutes ago */
    COARSE_CELLS = 128,  /* and at most this many cells for all that is older */
    TIDY_SLACK = 64,
};

static void insert(struct ledger *ledger, struct charge charge)
{
    struct charge *at = ledger->charges.at;
    size_t place = ledger->charges.len;
    while (place && at[place - 1].to > charge.to)
        place--;
    for (size_t i = place; i && at[i - 1].to == charge.to; i--) {
        if (at[i - 1].from == charge.from && at[i - 1].what == charge.what) {
            at[i - 1].amount += charge.amount;
            return;
        }
    }
    size_t after = ledger->charges.len - place;
    ledger->overlaps |=
        (place && at[place - 1].from > charge.from) || (after && at[place].from < charge.from);
    at = VEC_RESERVE(ledger->charges, ledger->charges.len + 1);
    memmove(&at[place + 1], &at[place], after * sizeof *at);
    at[place] = charge;
    ledger->charges.len++;
}

void ledger_add(struct ledger *ledger, struct range span, uint32_t what, double amount)
{
    if (amount <= 0 || span.to <= span.from)
        return;
    double rate = amount / (double)(span.to - span.from);
    /* At most three pieces: the end of one slot, whole slots, and the start of another. */
    for (nanos from = span.from; from < span.to;) {
        nanos to = from % SLOT ? slot_floor(from) + SLOT : slot_floor(span.to);
        if (to <= from || to > span.to)
            to = span.to;
        insert(ledger, (struct charge){(uint32_t)(from / SLOT), (uint32_t)((to + SLOT - 1) / SLOT),
                                       what, (float)(rate * (double)(to - from))});
        from = to;
    }
    if (ledger->charges.len > ledger->tidy_len + ledger->tidy_len / 4 + TIDY_SLACK)
        ledger_tidy(ledger, (nanos)ledger->charges.at[ledger->charges.len - 1].to * SLOT);
}

/* Where the tiers meet. Each boundary is also one of the wider tier's, so cells only ever merge. */
struct grid {
    uint32_t coarse_cell, medium_from, fine_from;
};

static struct grid grid_at(uint32_t now, bool keep)
{
    struct grid grid = {.coarse_cell = MEDIUM_CELL};
    uint32_t old = now > MEDIUM_SLOTS && !keep ? now - MEDIUM_SLOTS : 0;
    while (old / grid.coarse_cell > COARSE_CELLS)
        grid.coarse_cell *= 2;
    grid.medium_from = old / grid.coarse_cell * grid.coarse_cell;
    grid.fine_from = now > FINE_SLOTS ? (now - FINE_SLOTS) / MEDIUM_CELL * MEDIUM_CELL : 0;
    return grid;
}

/* The cell that holds `slot`, as a charge of nothing. */
static struct charge cell_of(const struct grid *grid, uint32_t slot)
{
    uint32_t width = slot >= grid->fine_from     ? 1
                     : slot >= grid->medium_from ? MEDIUM_CELL
                                                 : grid->coarse_cell;
    return (struct charge){.from = slot / width * width, .to = slot / width * width + width};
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
        VEC_PUSH(into->charges, piece);
        from = to;
    }
}

static int compare_charges(const void *left, const void *right)
{
    const struct charge *a = left, *b = right;
    if (a->to != b->to)
        return ORDER(a->to, b->to);
    return a->from != b->from ? ORDER(a->from, b->from) : ORDER(a->what, b->what);
}

void ledger_tidy(struct ledger *ledger, nanos now)
{
    struct grid grid = grid_at((uint32_t)(now / SLOT), ledger->keep);
    struct ledger fresh = {.keep = ledger->keep};
    VEC_RESERVE(fresh.charges, ledger->charges.len);
    VEC_EACH (charge, ledger->charges)
        spread(&grid, charge, &fresh);
    VEC_SORT(fresh.charges, compare_charges);

    struct charge *at = fresh.charges.at;
    size_t kept = 0;
    VEC_EACH (charge, fresh.charges) {
        if (kept && compare_charges(&at[kept - 1], charge) == 0) {
            at[kept - 1].amount += charge->amount;
            continue;
        }
        fresh.overlaps |= kept && at[kept - 1].from > charge->from;
        at[kept++] = *charge;
    }
    fresh.charges.at = mem_resize(at, kept, sizeof *at);
    fresh.charges.len = fresh.charges.cap = kept;
    fresh.tidy_len = (uint32_t)kept;
    ledger_free(ledger);
    *ledger = fresh;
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
