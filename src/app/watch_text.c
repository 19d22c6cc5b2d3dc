#include "threadtop/report/stacks.h"
#include "threadtop/report/trace.h"
#include "watch.h"

/* Prints a range and returns its summary. Consumes `before`, the previous summary. */
static struct summary *print(struct watch *watch, struct range range, struct summary *before)
{
    const struct options *options = watch->options;
    struct summary *summary =
        summary_new(watch->history, history_widen(watch->history, range), before);
    FILE *file = output_begin(watch->output);
    bool batch = options->mode == MODE_BATCH;
    if (options->folded)
        stacks_write_folded(file, summary);
    else if (options->json)
        report_json(file, watch->history, summary, &options->listing, batch);
    else
        (batch ? report_batch : report_text)(file, watch->history, summary, &options->listing);
    fflush(file);
    return summary;
}

static void run_batch(struct watch *watch)
{
    const struct options *options = watch->options;
    struct summary *summary = NULL;
    nanos printed = 0;
    for (long count = 0; !watch->source->ended && !watch->failed;) {
        watch_advance(watch);
        nanos now = history_now(watch->history);
        /* A last period that is very short is left out, unless it shows how the target ended. */
        bool shows_end = now > printed && history_target_ended(watch->history);
        bool rest = watch->source->ended && (!summary || now - printed >= SLOT || shows_end);
        if (watch->failed || (now / options->interval == printed / options->interval && !rest))
            continue;
        /* The refresh that follows a stall covers all the time since the last one. */
        if (!options->replay && !watch->source->ended &&
            sink_backlog(watch->output->sink) > OUTPUT_BACKLOG)
            continue;
        if (!watch_begin_refresh(watch))
            continue;
        nanos from = rest && now > SLOT && now - printed < SLOT ? now - SLOT : printed;
        summary = print(watch, (struct range){slot_floor(from), now}, summary);
        watch_end_refresh(watch);
        printed = now;
        count++;
        if (count == options->refreshes)
            break;
    }
    summary_free(summary);
}

static void run_trace(struct watch *watch)
{
    /* A recording that does not open must leave the output as it is. */
    while (!watch->source->ended && !watch->failed && !history_first_pid(watch->history))
        watch_advance(watch);
    if (watch->failed)
        return;
    watch->tracer = tracer_new(output_begin(watch->output), watch->history);
    history_observe(watch->history, tracer_add_stretch, watch->tracer);
    watch_to_end(watch);
    if (watch->tracer) {
        history_end_observing(watch->history);
        tracer_free(watch->tracer);
    }
    watch->tracer = NULL;
    fflush(watch->output->file);
}

void watch_in_text(struct watch *watch)
{
    enum mode mode = watch->options->mode;
    if (mode == MODE_BATCH) {
        run_batch(watch);
    } else if (watch->options->trace) {
        run_trace(watch);
    } else {
        watch_to_end(watch);
        if (mode == MODE_REPORT && !watch->failed)
            summary_free(print(watch, (struct range){0, history_now(watch->history)}, NULL));
    }
}
