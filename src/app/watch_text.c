#include "threadtop/app/watch.h"

#include <unistd.h>

/* Progress shows once a wait is long enough to wonder about. */
#define PROGRESS_AFTER (500 * MILLISECOND)
#define PROGRESS_STEP (250 * MILLISECOND)

enum { PROGRESS_WIDTH = 60 };

struct progress {
    nanos due; /* on the monotonic clock; NEVER if it is not wanted */
    bool shown;
};

static void show_progress(const struct watch *watch, struct progress *progress)
{
    if (clock_now() < progress->due)
        return;
    progress->due = clock_now() + PROGRESS_STEP;
    progress->shown = true;
    double done = seconds_of(model_now(watch->model));
    if (watch->options->duration == NEVER)
        fprintf(stderr, "\rthreadtop: %.0f s so far; Ctrl-C ends it", done);
    else
        fprintf(stderr, "\rthreadtop: %.1f of %g s; Ctrl-C reports now", done,
                seconds_of(watch->options->duration));
    fflush(stderr);
}

/* Takes over `before`, and returns the summary that it printed. */
static struct summary *print(struct watch *watch, struct range range, struct summary *before)
{
    const struct options *options = watch->options;
    struct summary *summary = summary_new(watch->model, range, before);
    summary_free(before);
    FILE *file = output_begin(watch->output);
    bool batch = options->mode == MODE_BATCH;
    events_let_signals_in(watch->events, batch);
    if (options->json)
        report_json(file, summary, &options->listing, batch);
    else
        (batch ? report_batch : report_text)(file, watch->model, summary, &options->listing);
    watch->failed |= !output_flush(watch->output, watch->error);
    events_let_signals_in(watch->events, false);
    return summary;
}

/* Takes one step, waiting for it if need be. */
static void advance(struct watch *watch)
{
    unsigned happened = watch_wait(watch, NEVER);
    watch_step(watch, happened & (HAPPENED_STOP | HAPPENED_CHILD));
}

static void run_batch(struct watch *watch)
{
    const struct options *options = watch->options;
    struct summary *summary = NULL;
    nanos printed = 0;
    for (long count = 0; !watch->source->ended && !watch->failed;) {
        advance(watch);
        nanos now = model_now(watch->model);
        bool rest = watch->source->ended && (!summary || now - printed >= SLOT);
        if (watch->failed || (now / options->interval == printed / options->interval && !rest))
            continue;
        summary = print(watch, (struct range){slot_floor(printed), now}, summary);
        printed = now;
        if (++count == options->refreshes)
            break;
    }
    summary_free(summary);
}

static void run_report(struct watch *watch)
{
    /* A command's own output would be mixed up with it. */
    bool wanted = isatty(STDERR_FILENO) && !watch->options->command;
    struct progress progress = {wanted ? clock_now() + PROGRESS_AFTER : NEVER};
    while (!watch->source->ended && !watch->failed) {
        advance(watch);
        show_progress(watch, &progress);
    }
    if (progress.shown)
        fprintf(stderr, "\r%*s\r", PROGRESS_WIDTH, "");
    fflush(stderr);
    if (!watch->failed)
        summary_free(print(watch, (struct range){0, model_now(watch->model)}, NULL));
}

void watch_in_text(struct watch *watch)
{
    if (watch->options->mode == MODE_BATCH)
        run_batch(watch);
    else
        run_report(watch);
}
