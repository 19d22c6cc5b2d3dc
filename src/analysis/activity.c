#include "threadtop/analysis/activity.h"

/* As decided for the summary's range; its kind's default if the wait has no time there. */
static bool is_idle(const struct summary *summary, const struct wait *wait)
{
    const struct wait_row *row = map_get(&summary->waits_by_evidence, wait->evidence);
    row = row && row->merged_into ? row->merged_into : row;
    return (row ? row->idleness : wait->kind->idleness) == IDLENESS_IDLE;
}

static void add_account(struct activity_reader *reader, const struct account *account,
                        struct range range, struct activity *sum)
{
    const struct waits *waits = &reader->history->waits;
    struct tally *tally = &reader->scratch;
    account_sum(account, waits, range, tally);
    sum->busy[STATE_RUNNING] += tally_get(tally, TIME_RUN);
    sum->busy[STATE_RUNNABLE] += tally_get(tally, TIME_QUEUED);
    VEC_EACH (key, tally->used) {
        if (*key < TIME_WAIT)
            continue;
        const struct wait *wait = waits->by_id.at[*key - TIME_WAIT];
        bool idle = is_idle(reader->summary, wait);
        (idle ? sum->idle : sum->busy)[wait->kind->state] += tally->sums.at[*key];
    }
}

void activity_add_thread(struct activity_reader *reader, uint64_t key, struct range range,
                         struct activity *sum)
{
    const struct thread *thread = history_thread(reader->history, key);
    if (thread)
        add_account(reader, &thread->account, range, sum);
}

void activity_add_all(struct activity_reader *reader, struct range range, struct activity *sum)
{
    add_account(reader, &reader->history->departed, range, sum);
    VEC_EACH (thread, reader->history->threads)
        add_account(reader, &(*thread)->account, range, sum);
}

/* The first of the ranges that begins at `time` or later; `count` if there is none. */
static size_t first_from(const struct range *ranges, size_t count, nanos time)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (ranges[middle].from >= time)
            count = middle;
        else
            low = middle + 1;
    }
    return low;
}

void activity_add_all_in_each(struct activity_reader *reader, const struct range *ranges,
                              size_t count, struct activity *sums)
{
    /* Counts of the threads that stay in one wait from each range on. */
    struct activity *parked = mem_zeroed(count + 1, sizeof *parked);
    VEC_EACH (thread, reader->history->threads) {
        const struct account *account = &(*thread)->account;
        const struct wait *wait = thread_wait(*thread);
        size_t end =
            wait || account->closed ? first_from(ranges, count, account->committed) : count;
        for (size_t i = 0; i < end; i++)
            add_account(reader, account, ranges[i], &sums[i]);
        if (wait)
            (is_idle(reader->summary, wait) ? parked[end].idle
                                            : parked[end].busy)[wait->kind->state]++;
    }
    for (size_t i = 0; i < count; i++) {
        add_account(reader, &reader->history->departed, ranges[i], &sums[i]);
        for (enum state state = 0; state < STATES; state++) {
            sums[i].busy[state] += parked[i].busy[state] * range_seconds(ranges[i]);
            sums[i].idle[state] += parked[i].idle[state] * range_seconds(ranges[i]);
            parked[i + 1].busy[state] += parked[i].busy[state];
            parked[i + 1].idle[state] += parked[i].idle[state];
        }
    }
    free(parked);
}
