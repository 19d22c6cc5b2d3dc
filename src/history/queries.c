/* The model's answers about single stretches of time, for graphs and history strips. */
#include "threadtop/history/store.h"

#define NOTABLE_QUEUE 0.1 /* of a stretch; less is not worth a slice of its own */

nanos history_origin(const struct history *history)
{
    return history->origin;
}

pid_t history_first_pid(const struct history *history)
{
    return history->processes.len ? history->processes.at[0]->pid : 0;
}

nanos history_now(const struct history *history)
{
    return history->tick.now;
}

struct range history_window(nanos end, nanos length)
{
    nanos from = length >= end ? 0 : slot_floor(end - length + SLOT / 2);
    return (struct range){from < end ? from : slot_floor(end - 1), end};
}

struct range history_widen(const struct history *history, struct range range)
{
    return resolution_widen(history->resolution, history->tick.now, range);
}

double history_parallelism(struct history *history, struct range range)
{
    tally_clear(&history->scratch);
    time_series_sum(&history->totals, range, &history->scratch);
    return range.to > range.from ? tally_get(&history->scratch, TOTAL_CPU) / range_seconds(range)
                                 : 0;
}

void history_add_activity(const struct history *history, const struct tally *tally,
                          struct activity *sum)
{
    sum->busy[STATE_RUNNING] += tally_get(tally, TIME_RUN);
    sum->busy[STATE_RUNNABLE] += tally_get(tally, TIME_QUEUED);
    VEC_EACH (what, tally->used) {
        if (*what < TIME_WAIT)
            continue;
        const struct verdict *verdict = history->waits.by_id.at[*what - TIME_WAIT]->verdict;
        (verdict->idle == IDLE_YES ? sum->idle : sum->busy)[verdict->state] +=
            tally->sums.at[*what];
    }
}

static int compare_serial(const void *serial, const void *entry)
{
    return ORDER(*(const uint64_t *)serial, (*(struct thread *const *)entry)->serial);
}

void history_activity(struct history *history, uint64_t thread, struct range range,
                      struct activity *sum)
{
    if (!history->threads.len)
        return;
    struct thread **found = bsearch(&thread, history->threads.at, history->threads.len,
                                    sizeof *history->threads.at, compare_serial);
    if (!found)
        return;
    account_sum(&(*found)->account, &history->waits, range, &history->scratch);
    history_add_activity(history, &history->scratch, sum);
}

void history_observe(struct history *history,
                     void (*observer)(void *context, const struct stretch *stretch), void *context)
{
    history->observer = observer;
    history->observer_context = context;
}

/* `unchanged` says that it is known not to have run since the previous sample. */
static void report_stretch(struct history *history, struct thread *thread,
                           const struct counters *next, bool unchanged)
{
    const struct account *account = &thread->account;
    const struct wait *wait = account->ready_at == NEVER ? account->wait : NULL;
    struct stretch stretch = {thread->serial,        thread->process->pid,
                              thread->tid,           thread->name,
                              thread->process->name, {thread->reported, history->tick.now},
                              {STATE_RUNNING}};
    thread->reported = history->tick.now;
    if (history->tick.after_gap && !unchanged)
        stretch.range.to = history->tick.previous;
    if (wait) {
        stretch.verdict = *wait->verdict;
        stretch.target = wait->lock ? wait->lock->name : wait->target;
        stretch.wchan = wait->wchan;
    } else if (next && !history->tick.after_gap) {
        /* The counters say how much of it was spent waiting for a CPU, but not when. */
        double run = seconds_of(next->run - account->counters.run);
        double queued = seconds_of(next->queued - account->counters.queued);
        double share = run > 0 ? queued / (run + queued) : !thread->account.tickless;
        if (share >= NOTABLE_QUEUE && share <= 1) {
            struct stretch waiting = stretch;
            waiting.verdict.state = STATE_RUNNABLE;
            waiting.range.to = stretch.range.from +=
                (nanos)(share * (double)(stretch.range.to - stretch.range.from));
            history->observer(history->observer_context, &waiting);
        }
    }
    if (stretch.range.to < history->tick.now) {
        history->observer(history->observer_context, &stretch);
        stretch.range = (struct range){history->tick.previous, history->tick.now};
        stretch.verdict = *history->waits.by_id.at[WAIT_GAP]->verdict;
        stretch.target = stretch.wchan = NULL;
    }
    stretch.last = !next;
    history->observer(history->observer_context, &stretch);
}

void stretches_report(struct history *history, struct thread *thread,
                      const struct thread_sample *next)
{
    if (history->observer)
        report_stretch(history, thread, next ? &next->counters : NULL,
                       next && !account_has_run(&thread->account, next));
}

void history_end_observing(struct history *history)
{
    VEC_EACH (thread, history->threads)
        if (!(*thread)->account.closed)
            report_stretch(history, *thread, NULL, true);
    history->observer = NULL;
}
