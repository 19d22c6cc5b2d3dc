/* Samples of processes that are running now. */
#include "pacer.h"
#include "source.h"
#include "threadtop/base/thread.h"
#include "threadtop/collect/collector.h"
#include "threadtop/collect/inspector.h"
#include "threadtop/collect/titles.h"
#include "threadtop/collect/wake_tracer.h"

/* The look-ups' share of the CPU budget. Sampling gets the rest, and whatever they leave unused. */
#define INSPECTOR_SHARE 0.4

struct live {
    struct source source;
    struct collector *collector;
    struct inspector *inspector;
    struct titles *titles;
    struct wake_tracer *wakes; /* may be NULL */
    const struct events *events;
    struct pacer pacer;
    nanos start; /* on the monotonic clock */
    nanos duration;
};

static bool is_watched(const void *inspector, pid_t tid)
{
    return inspector_has_thread(inspector, tid);
}

static const struct sample *next(struct source *source, bool last, struct error *error)
{
    struct live *live = (struct live *)source;
    nanos now = clock_now();
    if (now < source->due && !last)
        return NULL;
    live->start = live->start ? live->start : now;
    nanos time = now - live->start;
    const struct command *command = live->events->command;
    last |= time >= live->duration || command_has_ended(command);
    collector_set_own_child(live->collector, live->events->forwarder.witness);

    struct sample *sample = collector_sample(live->collector, time, last);
    sample->period = live->pacer.period;
    sample->slowed = pacer_slowed(&live->pacer);
    inspector_annotate(live->inspector, sample);
    titles_annotate(live->titles, sample);
    if (live->wakes)
        wake_tracer_annotate(live->wakes, sample, is_watched, live->inspector);
    /* Poll each lock owner closely. One that ran unnoticed would seem to be still blocked, and
     * could be reported in a false deadlock. */
    VEC_EACH (relation, sample->relations)
        collector_activate_thread(live->collector, task_thread(relation->related.task));
    nanos own = clock_read(CLOCK_THREAD_CPUTIME_ID) + titles_cpu(live->titles) +
                (live->wakes ? wake_tracer_cpu(live->wakes) : 0);
    sample->own_cpu = own + inspector_cpu(live->inspector, false);
    pacer_count_awake(&live->pacer, sample->threads.len);
    pacer_advance(&live->pacer, sample->time, own + inspector_cpu(live->inspector, true));

    /* Take a sample within the first slot even at a slow rate, so that the first screen is
     * prompt. */
    nanos latest = time < SLOT ? SLOT : live->duration;
    if (live->pacer.due > latest)
        live->pacer.due = latest;
    source->due = live->start + live->pacer.due;
    source->ended = last || !collector_has_targets(live->collector);
    sample->command = (struct command_sample){command->pid ? COMMAND_RUNNING : COMMAND_NONE};
    if (source->ended) {
        sample->command = command_read(command);
        sample->command.interrupted = events_has_received(live->events, sample->command.signal);
    }
    return sample;
}

static bool toggle_children(struct source *source, bool *follows)
{
    struct collector *collector = ((struct live *)source)->collector;
    bool toggled = !source->ended && collector_toggle_children(collector);
    *follows = collector_follows_children(collector);
    return toggled;
}

static void free_live(struct source *source)
{
    struct live *live = (struct live *)source;
    wake_tracer_free(live->wakes);
    titles_free(live->titles);
    inspector_free(live->inspector);
    collector_free(live->collector);
    free(live);
}

static enum following following_of(const struct options *options)
{
    if (options->no_children)
        return FOLLOW_NEVER;
    return options->children ? FOLLOW_ALWAYS : FOLLOW_IF_DELEGATING;
}

struct source *source_live(const struct options *options, const pid_t *pids, size_t count,
                           const struct events *events, struct error *error)
{
    const struct command *command = events->command;
    struct live *live = NEW(struct live);
    live->source = (struct source){
        .next = next, .free = free_live, .toggle_children = toggle_children, .fd = -1};
    live->events = events;
    live->duration = options->duration;
    live->start = command->pid ? command->started : 0;
    pacer_init(&live->pacer, options->rate, options->budget, (uint64_t)clock_now());
    live->collector = collector_new(following_of(options), error);
    live->inspector =
        inspector_new(options->budget * INSPECTOR_SHARE, options_dump_at_once(options));
    live->titles = titles_new();
    /* A sampler that waits for a CPU tends to get one just as a target thread blocks, which biases
     * the samples towards that wait. The command is already running, so it does not inherit the
     * slice. */
    thread_request_short_slice();
    bool good = live->collector &&
                (!command->pid || collector_add(live->collector, command->pid, EVENT_BORN, error));
    for (size_t i = 0; good && i < count; i++)
        good = collector_add(live->collector, pids[i], EVENT_FOUND, error);
    if (good && !command->pid)
        collector_find_children(live->collector);
    if (good && !options->no_wakers && !options_dump_at_once(options))
        live->wakes = wake_tracer_new();
    if (good)
        return &live->source;
    free_live(&live->source);
    return NULL;
}
