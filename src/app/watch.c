#include "threadtop/app/watch.h"

#include "threadtop/report/trace.h"

#include <poll.h>
#include <unistd.h>

/* Progress shows once a wait is long enough to wonder about. */
#define PROGRESS_AFTER (500 * MILLISECOND)
#define PROGRESS_STEP (250 * MILLISECOND)

enum { PROGRESS_WIDTH = 60 };

static void record(struct watch *watch, const struct sample *sample)
{
    struct recorder *recorder = watch->recorder;
    bool stalled = recorder->name && !recorder->created && !watch->events->terminal &&
                   poll(&(struct pollfd){recorder->fd, POLLOUT}, 1, 0) == 0;
    if (stalled)
        events_let_signals_in(watch->events, true);
    watch->failed |= !recorder_add(recorder, sample, watch->error);
    if (stalled)
        events_let_signals_in(watch->events, false);
    watch->source->ended |= recorder->reader_left;
}

bool watch_step(struct watch *watch, bool last)
{
    struct source *source = watch->source;
    const struct sample *sample = source->ended ? NULL : source->next(source, last, watch->error);
    watch->failed |= source->failed;
    if (source->cut_short)
        model_mark_cut_short(watch->model);
    if (!sample)
        return false;
    record(watch, sample);
    model_feed(watch->model, sample);
    if (watch->tracer)
        tracer_step(watch->tracer);
    return true;
}

unsigned watch_wait(struct watch *watch, nanos deadline)
{
    struct source *source = watch->source;
    if (!source->ended && source->due < deadline)
        deadline = source->due;
    unsigned happened = events_wait(watch->events, deadline, source->ended ? -1 : source->fd);
    /* The time until the next sample would count as time in which the command did nothing. */
    const struct command *command = watch->events->command;
    if (happened & HAPPENED_CHILD && command->pid && !command_has_ended(command))
        happened &= ~(unsigned)HAPPENED_CHILD;
    return happened;
}

bool watch_advance(struct watch *watch)
{
    unsigned happened = watch_wait(watch, NEVER);
    watch_step(watch, happened & (HAPPENED_STOP | HAPPENED_CHILD));
    return !(happened & HAPPENED_STOP);
}

static void show_progress(const struct watch *watch)
{
    const struct source *source = watch->source;
    double done = seconds_of(model_now(watch->model));
    if (source->progress)
        fprintf(stderr, "\rthreadtop: loading, %.0f%%", source->progress(source) * 100);
    else if (watch->options->duration == NEVER)
        fprintf(stderr, "\rthreadtop: %.0f s so far; Ctrl-C ends it", done);
    else
        fprintf(stderr, "\rthreadtop: %.1f of %g s; Ctrl-C reports now", done,
                seconds_of(watch->options->duration));
    fflush(stderr);
}

bool watch_to_end(struct watch *watch)
{
    /* It would be mixed up with a command's output, or with a trace. */
    const struct options *options = watch->options;
    bool wanted = isatty(STDERR_FILENO) && !options->command && options->mode != MODE_QUIET &&
                  !(watch->tracer && isatty(fileno(watch->output->file)));
    bool shown = false, finished = true;
    for (nanos due = wanted ? clock_now() + PROGRESS_AFTER : NEVER;
         !watch->source->ended && !watch->failed;) {
        finished = watch_advance(watch);
        if (wanted && clock_now() >= due) {
            show_progress(watch);
            shown = true;
            due = clock_now() + PROGRESS_STEP;
        }
    }
    if (shown) {
        fprintf(stderr, "\r%*s\r", PROGRESS_WIDTH, "");
        fflush(stderr);
    }
    return finished;
}
