/* Reports each thread's states, in order, to the history's observer. */
#include "feed.h"

/* After this many samples in state R, a thread is not assumed to return to its last wait. */
enum { RECENT_SAMPLES = 20 };

void history_observe(struct history *history,
                     void (*observer)(void *context, const struct stretch *stretch), void *context)
{
    history->observer = observer;
    history->observer_context = context;
}

static const struct wait *likely_wait(struct history *history, const struct account *account,
                                      const struct thread_sample *next)
{
    if (account->wait)
        return account->wait;
    if (next->letter == 'S' || next->letter == 'D')
        return waits_intern(&history->waits, next);
    return account->streak < RECENT_SAMPLES ? account->recent : NULL;
}

static void add_counts(struct history *history, const struct account *account,
                       const struct thread_sample *next, struct stretch *stretch)
{
    /* One that has left state R has run, even if the earlier counters already had that time. */
    stretch->ran = account_has_run(account, next) || (!stretch->wait && next->letter != 'R');
    if (stretch->ran) {
        stretch->run = next->counters.run - account->counters.run;
        stretch->queued = next->counters.queued - account->counters.queued;
        stretch->likely_wait = likely_wait(history, account, next);
    } else if (!stretch->wait && !account->tickless) {
        stretch->state = STATE_RUNNABLE;
    }
}

/* `unchanged` says that it is known not to have run since the previous sample. */
static void report_stretch(struct history *history, struct thread *thread,
                           const struct thread_sample *next, bool unchanged)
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
    if (next && !history->tick.after_gap)
        add_counts(history, &thread->account, next, &stretch);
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
        report_stretch(history, thread, next, next && !account_has_run(&thread->account, next));
}

void history_end_observing(struct history *history)
{
    VEC_EACH (thread, history->threads)
        if (!(*thread)->account.closed)
            report_stretch(history, *thread, NULL, true);
    history->observer = NULL;
}
