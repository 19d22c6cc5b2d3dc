#include "state_series.h"

#include "threadtop/analysis/activity.h"

#include <assert.h>

/* Cells this recent are worked out again: a wait's stack, and so its idleness, is known late. */
#define UNSETTLED (2 * SECOND)

static uint64_t hash_rules(const user_rule_list *rules)
{
    uint64_t hash = 0;
    for (size_t i = 0; rules && i < rules->len; i++)
        hash = hash_number(hash_text(hash, rules->at[i].glob), rules->at[i].idleness);
    return hash;
}

/* Works out the cells from `first` to the end of the series. */
static void fill(struct state_series *series, const struct history *history,
                 const struct summary *summary, size_t first)
{
    struct range ranges[MAX_SERIES_CELLS];
    size_t count = 0;
    for (nanos from = (nanos)first * series->step; from < series->end; from += series->step) {
        assert(count < MAX_SERIES_CELLS);
        nanos to = from + series->step < series->end ? from + series->step : series->end;
        ranges[count++] = history_widen(history, (struct range){from, to});
    }
    if (!count)
        return;

    /* A summary knows only the waits of its own range. */
    struct summary *own = NULL;
    if (summary->range.from > ranges[0].from || summary->range.to < series->end)
        own = summary_new(history, (struct range){ranges[0].from, ranges[count - 1].to}, NULL);
    struct activity_reader reader = {.history = history, .summary = own ? own : summary};
    struct activity *sums = mem_zeroed(count, sizeof *sums);
    activity_add_all_in_each(&reader, ranges, count, sums);
    for (size_t i = 0; i < count; i++) {
        double *cell = series->mean_threads[(first + i) % MAX_SERIES_CELLS];
        for (enum state state = 0; state < STATES; state++)
            cell[state] = sums[i].busy[state] / range_seconds(ranges[i]);
        cell[STATE_RUNNING] = history_parallelism(history, ranges[i]);
    }
    free(sums);
    tally_free(&reader.scratch);
    summary_free(own);
}

void state_series_update(struct state_series *series, const struct history *history,
                         const struct summary *summary, struct range range, nanos step)
{
    size_t first = (size_t)(range.from / step), stale = first;
    uint64_t rules = hash_rules(history->user_rules);
    bool reusable = step == series->step && rules == series->rules && first >= series->first;
    if (reusable && range.to <= series->end)
        return;
    if (reusable && series->end - UNSETTLED > range.from)
        stale = (size_t)((series->end - UNSETTLED) / step);
    series->step = step;
    series->end = range.to;
    series->first = first;
    series->rules = rules;
    fill(series, history, summary, stale);
}
