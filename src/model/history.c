/* The model's answers about single stretches of time, for graphs and history strips. */
#include "threadtop/model/store.h"

nanos model_now(const struct model *model)
{
    return model->tick.now;
}

struct range model_window(nanos end, nanos length)
{
    nanos from = length >= end ? 0 : slot_floor(end - length + SLOT / 2);
    return (struct range){from < end ? from : slot_floor(end - 1), end};
}

double model_parallelism(struct model *model, struct range range)
{
    tally_clear(&model->scratch);
    ledger_sum(&model->totals, range, &model->scratch);
    return range.to > range.from ? tally_get(&model->scratch, TOTAL_CPU) / range_seconds(range) : 0;
}

void model_add_activity(const struct model *model, const struct tally *tally, struct activity *sum)
{
    sum->busy[STATE_RUNNING] += tally_get(tally, CHARGE_RUN);
    sum->busy[STATE_RUNNABLE] += tally_get(tally, CHARGE_QUEUED);
    VEC_EACH (what, tally->used) {
        if (*what < CHARGE_WAIT)
            continue;
        const struct verdict *verdict = model->waits.by_id.at[*what - CHARGE_WAIT]->verdict;
        (verdict->idle == IDLE_YES ? sum->idle : sum->busy)[verdict->state] +=
            tally->sums.at[*what];
    }
}

static int compare_serial(const void *serial, const void *entry)
{
    return ORDER(*(const uint64_t *)serial, (*(struct thread *const *)entry)->serial);
}

void model_activity(struct model *model, uint64_t thread, struct range range, struct activity *sum)
{
    if (!model->threads.len)
        return;
    struct thread **found = bsearch(&thread, model->threads.at, model->threads.len,
                                    sizeof *model->threads.at, compare_serial);
    if (!found)
        return;
    account_sum(&(*found)->account, range, &model->scratch);
    model_add_activity(model, &model->scratch, sum);
}
