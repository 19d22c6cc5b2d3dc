#include "watch.h"

#include "threadtop/report/trace.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

/* A watch that ends sooner than this shows no progress line. */
#define PROGRESS_AFTER (500 * MILLISECOND)
#define PROGRESS_STEP (250 * MILLISECOND)

enum { PROGRESS_WIDTH = 60 };

bool watch_check_recorder(struct watch *watch)
{
    const struct recorder *recorder = watch->recorder;
    /* EPIPE is the normal end of `--record - | threadtop --replay -`. */
    bool reader_left = recorder->failure == EPIPE && watch->options->mode == MODE_QUIET;
    if (!recorder->failure || reader_left || watch->recording_lost)
        return false;
    watch->recording_lost = true;
    sink_explain(recorder->failure, recorder->name, &watch->recording_error);
    return true;
}

static void record(struct watch *watch, const struct sample *sample)
{
    recorder_add(watch->recorder, sample);
    if (watch_check_recorder(watch) && watch->options->mode != MODE_SCREEN)
        output_line(watch->messages->file, "threadtop: %s", watch->recording_error.message);
    watch->source->ended |= watch->recorder->failure && watch->options->only_records;
}

/* A live trace cannot wait for its reader, so past the limit it is ended as a valid file. */
static void trace(struct watch *watch, const struct sample *sample)
{
    tracer_step(watch->tracer, sample);
    if (watch->options->replay || sink_backlog(watch->output->sink) <= MAX_BACKLOG)
        return;
    history_end_observing(watch->history);
    tracer_free(watch->tracer);
    watch->tracer = NULL;
    watch->trace_lost = true;
    struct error error;
    sink_explain(ENOBUFS, watch->output->name, &error);
    output_line(watch->messages->file, "threadtop: %s", error.message);
}

/* A process that has just exited may have an entry with its last figures too. */
static bool has_live_process(const struct sample *sample)
{
    struct map gone = {0};
    VEC_EACH (process, sample->processes)
        if (process->event == EVENT_GONE)
            map_put(&gone, (uint64_t)process->pid, (void *)process);
    bool found = false;
    VEC_EACH (process, sample->processes)
        found |= !map_get(&gone, (uint64_t)process->pid);
    map_free(&gone);
    return found;
}

bool watch_step(struct watch *watch, bool last)
{
    struct source *source = watch->source;
    const struct sample *sample = source->ended ? NULL : source->next(source, last, watch->error);
    watch->failed |= source->failed;
    if (source->cut_short)
        history_mark_cut_short(watch->history, source->cause.message);
    if (!sample)
        return false;
    record(watch, sample);
    /* A hang often ends with a kill, and its dump is wanted from just before that. */
    if (watch->options->mode == MODE_DUMP && watch->period && !has_live_process(sample)) {
        watch->exit_withheld = true;
        source->ended = true;
        return false;
    }
    history_feed(watch->history, sample);
    if (watch->tracer)
        trace(watch, sample);
    watch->period = sample->period > 0 ? sample->period : SLOT;
    return true;
}

unsigned watch_wait(struct watch *watch, nanos deadline)
{
    struct source *source = watch->source;
    if (!source->ended && source->due < deadline)
        deadline = source->due;
    unsigned happened = events_wait(watch->events, deadline, source->ended ? -1 : source->fd);
    /* Keep HAPPENED_CHILD only if the command has ended. The caller then samples at once, or the
     * time until the next sample would be added to the command's. */
    const struct command *command = watch->events->command;
    if (happened & HAPPENED_CHILD && (!command->pid || !command_has_ended(command)))
        happened &= ~(unsigned)HAPPENED_CHILD;
    return happened;
}

bool watch_advance(struct watch *watch)
{
    struct sink *sink = watch->output->sink;
    bool backed_up = sink && watch->options->replay && sink_backlog(sink) > OUTPUT_BACKLOG;
    unsigned happened =
        backed_up ? sink_wait(sink, watch->events, NEVER) : watch_wait(watch, NEVER);
    if (!backed_up || happened & HAPPENED_STOP)
        watch_step(watch, happened & (HAPPENED_STOP | HAPPENED_CHILD));
    /* The error is reported when the output is closed. */
    watch->source->ended |= sink && sink_failure(sink);
    watch->source->ended |= watch->trace_lost && (!watch->recorder->sink || watch->recording_lost);
    return !(happened & HAPPENED_STOP);
}

void watch_to_first_sample(struct watch *watch)
{
    while (!watch->source->ended && !watch->failed && !watch->period)
        watch_advance(watch);
}

static void show_progress(const struct watch *watch)
{
    const struct source *source = watch->source;
    FILE *file = watch->messages->file;
    double done = seconds_of(history_now(watch->history));
    if (source->progress)
        fprintf(file, "\rthreadtop: loading, %.0f%%", source->progress(source) * 100);
    else if (watch->options->duration == NEVER)
        fprintf(file, "\rthreadtop: %.0f s so far; Ctrl-C ends it", done);
    else
        fprintf(file, "\rthreadtop: %.1f of %g s; Ctrl-C reports now", done,
                seconds_of(watch->options->duration));
    fflush(file);
}

bool watch_to_end(struct watch *watch)
{
    /* No progress line where it would be mixed with a command's output, or with a trace. */
    const struct options *options = watch->options;
    bool wanted = watch->messages->file && isatty(STDERR_FILENO) && !options->command &&
                  options->mode != MODE_QUIET && !(watch->tracer && isatty(watch->output->fd));
    bool shown = false, finished = true;
    for (nanos due = wanted ? clock_now() + PROGRESS_AFTER : NEVER;
         !watch->source->ended && !watch->failed;) {
        finished = watch_advance(watch);
        /* Before a pipe's first sample, ssh may be asking for a passphrase. */
        bool begun = watch->period || watch->source->progress;
        if (wanted && begun && clock_now() >= due && !sink_backlog(watch->messages->sink)) {
            show_progress(watch);
            shown = true;
            due = clock_now() + PROGRESS_STEP;
        }
    }
    if (shown) {
        fprintf(watch->messages->file, "\r%*s\r", PROGRESS_WIDTH, "");
        fflush(watch->messages->file);
    }
    return finished;
}

/* Refreshes may take this much of the CPU budget; a lower rate makes up for that. Their first costs
 * and those of a small process are within the allowance, so they are never put off. */
#define REFRESH_SHARE 0.3
#define REFRESH_ALLOWANCE 0.05 /* seconds */

bool watch_begin_refresh(struct watch *watch)
{
    if (watch->options->replay)
        return true;
    if (watch->refresh_budget.rate <= 0)
        watch->refresh_budget =
            (struct token_bucket){.rate = watch->options->budget * REFRESH_SHARE,
                                  .capacity = REFRESH_ALLOWANCE,
                                  .tokens = REFRESH_ALLOWANCE,
                                  .max_debt = INFINITY};
    watch->refresh_began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    return watch->source->ended ||
           token_bucket_level(&watch->refresh_budget, history_now(watch->history)) >= 0;
}

void watch_end_refresh(struct watch *watch)
{
    if (!watch->options->replay)
        token_bucket_spend(&watch->refresh_budget, history_now(watch->history),
                           seconds_of(clock_read(CLOCK_THREAD_CPUTIME_ID) - watch->refresh_began));
}
