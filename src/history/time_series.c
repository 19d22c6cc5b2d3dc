#include "threadtop/history/time_series.h"

#include <string.h>

enum {
    SECOND_CELL = 10,
    RECENT_SLOTS = 6000, /* ten minutes */
    TIERS = 4,
    MAX_PIECES = 3, /* that one addition makes */
    WORTH_COMPACTING = 64,
};

/* Single slots go back this far, and then cells of a second. Cells of a fixed width make up the ten
 * minutes, and at most so many cells hold all that is older. */
static const struct shape {
    uint32_t single_slots, second_slots, recent_cell, old_cells;
} shapes[RESOLUTION_COARSEST + 1] = {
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

static struct grid grid_at(nanos time, enum resolution resolution)
{
    const struct shape *shape =
        &shapes[resolution == RESOLUTION_KEEP ? RESOLUTION_FINE : resolution];
    uint32_t now = (uint32_t)(time / SLOT), old_cell = shape->recent_cell;
    while (resolution != RESOLUTION_KEEP && now > RECENT_SLOTS &&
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

/* The cell that holds `slot`, as an empty bucket. */
static struct bucket cell_of(const struct grid *grid, uint32_t slot)
{
    const struct tier *tier = grid->tiers;
    while (slot < tier->from)
        tier++;
    uint32_t from = slot / tier->width * tier->width;
    return (struct bucket){.from = from, .to = from + tier->width};
}

struct range resolution_widen(enum resolution resolution, nanos now, struct range range)
{
    if (range.to <= range.from)
        return range;
    struct grid grid = grid_at(now, resolution);
    nanos to = cell_of(&grid, (uint32_t)((range.to - 1) / SLOT)).to * SLOT;
    return (struct range){cell_of(&grid, (uint32_t)(range.from / SLOT)).from * SLOT,
                          to < now ? to : now};
}

static int compare_buckets(const struct bucket *a, const struct bucket *b)
{
    if (a->to != b->to)
        return ORDER(a->to, b->to);
    return a->from != b->from ? ORDER(a->from, b->from) : ORDER(a->key, b->key);
}

/* How many buckets go before this one. Most belong near the end, so the search starts there. */
static size_t place_of(const struct time_series *series, const struct bucket *bucket)
{
    const struct bucket *at = series->buckets.at;
    size_t high = series->buckets.len, step = 1;
    for (; high >= step && compare_buckets(&at[high - step], bucket) >= 0; step *= 2)
        high -= step;
    size_t low = high >= step ? high - step + 1 : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_buckets(&at[middle], bucket) >= 0)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void insert(struct time_series *series, struct bucket bucket)
{
    struct bucket *at = series->buckets.at;
    size_t place = place_of(series, &bucket), after = series->buckets.len - place;
    if (after && compare_buckets(&at[place], &bucket) == 0) {
        at[place].amount += bucket.amount;
        return;
    }
    series->overlaps |=
        (place && at[place - 1].from > bucket.from) || (after && at[place].from < bucket.from);
    at = VEC_RESERVE(series->buckets, series->buckets.len + 1);
    if (after)
        memmove(&at[place + 1], &at[place], after * sizeof *at);
    at[place] = bucket;
    series->buckets.len++;
}

static void spread(const struct grid *grid, const struct bucket *bucket, struct time_series *into)
{
    double rate = bucket->amount / (double)(bucket->to - bucket->from);
    for (uint32_t from = bucket->from; from < bucket->to;) {
        struct bucket piece = cell_of(grid, from);
        if (piece.from == from && piece.to < bucket->to)
            piece.to = cell_of(grid, bucket->to).from;
        uint32_t to = piece.to < bucket->to ? piece.to : bucket->to;
        piece.key = bucket->key;
        piece.amount = (float)(rate * (to - from));
        insert(into, piece);
        from = to;
    }
}

/* Leaves room for `spare` more buckets for each that is kept. */
static void compact(struct time_series *series, nanos now, double spare)
{
    struct grid grid = grid_at(now, series->resolution);
    struct time_series fresh = {.resolution = series->resolution};
    VEC_RESERVE(fresh.buckets, series->buckets.len);
    VEC_EACH (bucket, series->buckets)
        spread(&grid, bucket, &fresh);
    size_t len = fresh.buckets.len, cap = len + (size_t)((double)len * spare) + MAX_PIECES;
    series->buckets.at = mem_resize(series->buckets.at, cap, sizeof *series->buckets.at);
    memcpy(series->buckets.at, fresh.buckets.at, len * sizeof *series->buckets.at);
    series->buckets.len = len;
    series->buckets.cap = cap;
    series->overlaps = fresh.overlaps;
    time_series_free(&fresh);
}

void time_series_compact(struct time_series *series, nanos now)
{
    compact(series, now, 0);
}

void time_series_add(struct time_series *series, struct range span, uint32_t key, double amount)
{
    if (amount <= 0 || span.to <= span.from)
        return;
    size_t len = series->buckets.len;
    if (len >= WORTH_COMPACTING && len + MAX_PIECES > series->buckets.cap)
        compact(series, (nanos)(series->buckets.at[len - 1].to - 1) * SLOT, 0.25);
    double rate = amount / (double)(span.to - span.from);
    /* The pieces are the end of one slot, whole slots, and the start of another. */
    for (nanos from = span.from; from < span.to;) {
        nanos to = from % SLOT ? slot_floor(from) + SLOT : slot_floor(span.to);
        if (to <= from || to > span.to)
            to = span.to;
        insert(series, (struct bucket){(uint32_t)(from / SLOT), (uint32_t)((to + SLOT - 1) / SLOT),
                                       key, (float)(rate * (double)(to - from))});
        from = to;
    }
}

void time_series_free(struct time_series *series)
{
    VEC_FREE(series->buckets);
}

/* Sums the buckets in `range` into `tally`. Without one, returns the sum of those with `key`. */
static double sum(const struct time_series *series, struct range range, struct tally *tally,
                  uint32_t key)
{
    if (range.to <= range.from)
        return 0;
    uint32_t from = (uint32_t)(range.from / SLOT), to = (uint32_t)((range.to + SLOT - 1) / SLOT);
    size_t low = 0;
    for (size_t high = series->buckets.len; low < high;) {
        size_t middle = (low + high) / 2;
        if (series->buckets.at[middle].to > from)
            high = middle;
        else
            low = middle + 1;
    }
    double total = 0;
    for (size_t i = low; i < series->buckets.len; i++) {
        const struct bucket *bucket = &series->buckets.at[i];
        if (bucket->from >= to) {
            if (series->overlaps)
                continue;
            break;
        }
        uint32_t shared =
            (bucket->to < to ? bucket->to : to) - (bucket->from > from ? bucket->from : from);
        double amount = (double)bucket->amount * shared / (bucket->to - bucket->from);
        if (tally)
            tally_add(tally, bucket->key, amount);
        else if (bucket->key == key)
            total += amount;
    }
    return total;
}

void time_series_sum(const struct time_series *series, struct range range, struct tally *tally)
{
    tally_clear(tally);
    sum(series, range, tally, 0);
}

double time_series_total(const struct time_series *series, struct range range, uint32_t key)
{
    return sum(series, range, NULL, key);
}

void tally_add(struct tally *tally, uint32_t key, double amount)
{
    if (amount <= 0)
        return;
    while (tally->sums.len <= key)
        VEC_PUSH(tally->sums, 0);
    if (tally->sums.at[key] == 0)
        VEC_PUSH(tally->used, key);
    tally->sums.at[key] += amount;
}

double tally_get(const struct tally *tally, uint32_t key)
{
    return key < tally->sums.len ? tally->sums.at[key] : 0;
}

void tally_clear(struct tally *tally)
{
    VEC_EACH (key, tally->used)
        tally->sums.at[*key] = 0;
    tally->used.len = 0;
}

void tally_free(struct tally *tally)
{
    VEC_FREE(tally->sums);
    VEC_FREE(tally->used);
}
