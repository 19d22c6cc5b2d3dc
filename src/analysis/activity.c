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
