/* Reports each thread's states, in order, to the history's observer. */
#include "feed.h"

#define NOTABLE_QUEUE 0.1 /* of a stretch; less runnable time gets no stretch of its own */

void history_observe(struct history *history,
                     void (*observer)(void *context, const struct stretch *stretch), void *context)
{
    history->observer = observer;
    history->observer_context = context;
}

/* The counters say how much of a stretch in state R was spent waiting for a CPU, but not when. It
 * is reported first, and taken off the stretch. */
static void report_runnable_part(const struct history *history, const struct account *account,
                                 const struct counters *next, struct stretch *stretch)
{
    double run = seconds_of(next->run - account->counters.run);
    double queued = seconds_of(next->queued - account->counters.queued);
    double share = run > 0 ? queued / (run + queued) : !account->tickless;
    if (share < NOTABLE_QUEUE || share > 1)
        return;
    struct stretch runnable = *stretch;
    stretch->range.from += (nanos)(share * (double)(stretch->range.to - stretch->range.from));
    runnable.state = STATE_RUNNABLE;
    runnable.range.to = stretch->range.from;
    history->observer(history->observer_context, &runnable);
}

/* `unchanged` says that it is known not to have run since the previous sample. */
static void report_stretch(const struct history *history, struct thread *thread,
                           const struct counters *next, bool unchanged)
{
    const struct wait *wait = thread_wait(thread);
    struct stretch stretch = {.thread = thread->serial,
                              .pid = thread->process->pid,
                              .tid = thread->tid,
                              .name = thread_name(thread),
                              .process = thread->process->name,
                              .range = {thread->reported, history->tick.now},
                              .state = wait ? wait->kind->state : STATE_RUNNING,
                              .wait = wait};
    thread->reported = history->tick.now;
    if (history->tick.after_gap && !unchanged)
        stretch.range.to = history->tick.previous;
    if (!wait && next && !history->tick.after_gap)
        report_runnable_part(history, &thread->account, next, &stretch);
    if (stretch.range.to < history->tick.now) {
        history->observer(history->observer_context, &stretch);
        stretch.range = (struct range){history->tick.previous, history->tick.now};
        stretch.wait = history->waits.by_id.at[WAIT_ID_GAP];
        stretch.state = stretch.wait->kind->state;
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
