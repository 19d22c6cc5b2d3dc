/* The time is cut into cells, each with the mean threads in each state that is not idle. The cuts
 * are those that minimise the squared error within phases plus a price for each cut. */
#include "threadtop/analysis/phases.h"

#include "threadtop/analysis/activity.h"

#include <math.h>

/* A phase of the shortest length must differ from its neighbours by about half a thread. */
#define MIN_PRICE 0.12
/* ... and by clearly more than neighbouring cells differ by chance. */
#define NOISE_PRICE 5.0
/* Neighbours with one finding are one phase unless their parallelism differs by both of these. */
#define DIFFERENT_CPUS 0.35
#define DIFFERENT_SHARE 0.25

enum { MAX_CELLS = 200, SHORTEST = 3, MAX_PHASES = 8 };

struct series {
    size_t count;
    nanos step;
    double sums[MAX_CELLS + 1][STATES], squares[MAX_CELLS + 1]; /* of the cells before each */
    double noise;
};

static int compare_doubles(const void *a, const void *b)
{
    return ORDER(*(const double *)a, *(const double *)b);
}

static void fill_series(const struct history *history, const struct summary *summary,
                        struct series *series)
{
    struct activity_reader reader = {.history = history, .summary = summary};
    struct range whole = summary->range;
    series->step = ((whole.to - whole.from) / SLOT / MAX_CELLS + 1) * SLOT;
    series->count = (size_t)((whole.to - whole.from) / series->step);
    double jumps[MAX_CELLS], last[STATES] = {0};
    for (size_t cell = 0; cell < series->count; cell++) {
        nanos from = whole.from + (nanos)cell * series->step;
        struct range range = {from, from + series->step};
        struct activity activity = {0};
        activity_add_all(&reader, range, &activity);
        activity.busy[STATE_RUNNING] = history_parallelism(history, range) * range_seconds(range);
        jumps[cell] = 0;
        series->squares[cell + 1] = series->squares[cell];
        for (enum state state = 0; state < STATES; state++) {
            /* The square root makes one thread more matter less among forty than among two. */
            double value = sqrt(activity.busy[state] / range_seconds(range) + 0.25);
            series->sums[cell + 1][state] = series->sums[cell][state] + value;
            series->squares[cell + 1] += value * value;
            jumps[cell] += (value - last[state]) * (value - last[state]) / 2;
            last[state] = value;
        }
    }
    tally_free(&reader.scratch);
    /* A quantile, so that the changes of phase themselves do not count as noise. */
    qsort(jumps, series->count, sizeof *jumps, compare_doubles);
    series->noise = series->count ? jumps[series->count * 2 / 3] : 0;
}

static double error_of(const struct series *series, size_t from, size_t to)
{
    double error = series->squares[to] - series->squares[from];
    for (enum state state = 0; state < STATES; state++) {
        double sum = series->sums[to][state] - series->sums[from][state];
        error -= sum * sum / (double)(to - from);
    }
    return error;
}

/* Sets starts[n] to where the phase that ends at cell n begins; returns how many there are. */
static size_t cut(const struct series *series, double price, size_t *starts)
{
    double best[MAX_CELLS + 1] = {0};
    for (size_t to = 1; to <= series->count; to++) {
        best[to] = INFINITY;
        starts[to] = 0;
        for (size_t from = 0; from + SHORTEST <= to; from++) {
            double cost = best[from] + error_of(series, from, to) + price;
            if (cost < best[to]) {
                best[to] = cost;
                starts[to] = from;
            }
        }
    }
    size_t count = 0;
    for (size_t end = series->count; end; end = starts[end])
        count++;
    return count;
}

static struct phase phase_of(const struct summary *summary)
{
    return (struct phase){.range = summary->range,
                          .parallelism = summary->states[STATE_RUNNING],
                          .kind = summary->findings.at->kind};
}

static struct phase study(const struct history *history, struct range range)
{
    struct summary *summary = summary_new(history, range, NULL);
    struct phase phase = phase_of(summary);
    summary_free(summary);
    return phase;
}

static bool are_alike(const struct phase *a, const struct phase *b)
{
    double difference = fabs(a->parallelism - b->parallelism);
    return a->kind == b->kind &&
           (difference < DIFFERENT_CPUS ||
            difference < DIFFERENT_SHARE * fmax(a->parallelism, b->parallelism));
}

/* The nearest boundary between the history's cells: within one, the order of events is not known.
 */
static nanos nearest_edge(const struct history *history, nanos time)
{
    struct range cell = history_widen(history, (struct range){time, time + 1});
    return time - cell.from <= cell.to - time ? cell.from : cell.to;
}

struct phases phases_find(const struct history *history, const struct summary *whole)
{
    struct phases phases = {0};
    if (!whole->findings.len)
        return phases;
    struct series *series = NEW(struct series);
    fill_series(history, whole, series);
    size_t starts[MAX_CELLS + 1], count = 0;
    double price = fmax(MIN_PRICE, NOISE_PRICE * series->noise * log((double)series->count + 1));
    while ((count = cut(series, price, starts)) > MAX_PHASES)
        price *= 1.5;

    struct range ranges[MAX_PHASES];
    for (size_t end = series->count, i = count; i-- > 0; end = starts[end])
        ranges[i] = (struct range){
            nearest_edge(history, whole->range.from + (nanos)starts[end] * series->step),
            i + 1 < count ? ranges[i + 1].from : whole->range.to};
    for (size_t i = 0; i < count && count > 1; i++) {
        if (ranges[i].to <= ranges[i].from)
            continue;
        struct phase phase = study(history, ranges[i]);
        while (phases.list.len && are_alike(&phases.list.at[phases.list.len - 1], &phase)) {
            phases.list.len--;
            nanos from = phases.list.at[phases.list.len].range.from;
            phase = study(history, (struct range){from, phase.range.to});
        }
        VEC_PUSH(phases.list, phase);
    }
    if (!phases.list.len)
        VEC_PUSH(phases.list, phase_of(whole));
    free(series);
    return phases;
}

void phases_free(struct phases *phases)
{
    VEC_FREE(phases->list);
}
