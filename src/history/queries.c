/* The model's answers about single stretches of time, for graphs and history strips. */
#include "threadtop/history/store.h"

#define NOTABLE_QUEUE 0.1 /* of a stretch; less is not worth a slice of its own */

nanos model_origin(const struct model *model)
{
    return model->origin;
}

pid_t model_first_pid(const struct model *model)
{
    return model->processes.len ? model->processes.at[0]->pid : 0;
}

nanos model_now(const struct model *model)
{
    return model->tick.now;
}

struct range model_window(nanos end, nanos length)
{
    nanos from = length >= end ? 0 : slot_floor(end - length + SLOT / 2);
    return (struct range){from < end ? from : slot_floor(end - 1), end};
}

struct range model_widen(const struct model *model, struct range range)
{
    return grain_widen(model->grain, model->tick.now, range);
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
    account_sum(&(*found)->account, &model->waits, range, &model->scratch);
    model_add_activity(model, &model->scratch, sum);
}

void model_observe(struct model *model,
                   void (*observer)(void *context, const struct stretch *stretch), void *context)
{
    model->observer = observer;
    model->observer_context = context;
}

/* `unchanged` says that it is known not to have run since the previous sample. */
static void report_stretch(struct model *model, struct thread *thread, const struct counters *next,
                           bool unchanged)
{
    const struct account *account = &thread->account;
    const struct wait *wait = account->ready_at == NEVER ? account->wait : NULL;
    struct stretch stretch = {thread->serial,        thread->process->pid,
                              thread->tid,           thread->name,
                              thread->process->name, {thread->reported, model->tick.now},
                              {STATE_RUNNING}};
    thread->reported = model->tick.now;
    if (model->tick.after_gap && !unchanged)
        stretch.range.to = model->tick.previous;
    if (wait) {
        stretch.verdict = *wait->verdict;
        stretch.target = wait->lock ? wait->lock->name : wait->target;
        stretch.wchan = wait->wchan;
    } else if (next && !model->tick.after_gap) {
        /* The counters say how much of it was spent waiting for a CPU, but not when. */
        double run = seconds_of(next->run - account->counters.run);
        double queued = seconds_of(next->queued - account->counters.queued);
        double share = run > 0 ? queued / (run + queued) : !thread->account.tickless;
        if (share >= NOTABLE_QUEUE && share <= 1) {
            struct stretch waiting = stretch;
            waiting.verdict.state = STATE_RUNNABLE;
            waiting.range.to = stretch.range.from +=
                (nanos)(share * (double)(stretch.range.to - stretch.range.from));
            model->observer(model->observer_context, &waiting);
        }
    }
    if (stretch.range.to < model->tick.now) {
        model->observer(model->observer_context, &stretch);
        stretch.range = (struct range){model->tick.previous, model->tick.now};
        stretch.verdict = *model->waits.by_id.at[WAIT_GAP]->verdict;
        stretch.target = stretch.wchan = NULL;
    }
    stretch.last = !next;
    model->observer(model->observer_context, &stretch);
}

void history_report(struct model *model, struct thread *thread, const struct thread_sample *next)
{
    if (model->observer)
        report_stretch(model, thread, next ? &next->counters : NULL,
                       next && !account_has_run(&thread->account, next));
}

void model_end_observing(struct model *model)
{
    VEC_EACH (thread, model->threads)
        if (!(*thread)->account.closed)
            report_stretch(model, *thread, NULL, true);
    model->observer = NULL;
}
