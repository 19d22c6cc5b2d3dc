#include "threadtop/report/trace.h"

#include "threadtop/base/json.h"
#include "threadtop/history/store.h"
#include "threadtop/report/describe.h"

enum { NANOS_PER_MICRO = 1000 };

/* A thread's slice is written when the next differs from it. */
struct track {
    uint64_t names, key; /* hashes of what has been written, and of the slice */
    struct range range;
    json_t *slice;
};

struct tracer {
    FILE *file;
    const struct history *history;
    struct map tracks; /* by the thread's key */
    bool has_events;
    nanos counted;
    json_int_t flows;
};

static void put_event(struct tracer *tracer, json_t *event)
{
    fputs(tracer->has_events ? ",\n" : "\n", tracer->file);
    tracer->has_events = true;
    json_emit(event, tracer->file, JSON_COMPACT);
}

static json_int_t micros(const struct tracer *tracer, nanos time)
{
    return (history_origin(tracer->history) + time) / NANOS_PER_MICRO;
}

static void close_slice(struct tracer *tracer, struct track *track)
{
    if (!track->slice)
        return;
    json_int_t from = micros(tracer, track->range.from);
    json_object_set_new(track->slice, "ts", json_integer(from));
    json_object_set_new(track->slice, "dur", json_integer(micros(tracer, track->range.to) - from));
    put_event(tracer, track->slice);
    track->slice = NULL;
}

static void put_name(struct tracer *tracer, const struct stretch *stretch, const char *what,
                     const char *name)
{
    put_event(tracer, json_pack("{ss ss si si s{so}}", "ph", "M", "name", what, "pid", stretch->pid,
                                "tid", stretch->tid, "args", "name", json_text(name)));
}

/* NULL if the wait has none. */
static const char *target_of(const struct wait *wait, struct arena *arena)
{
    if (!wait->lock)
        return describe_resource(&wait->resource, arena);
    return !wait->lock->name && wait->lock->on_heap ? "heap" : wait->lock->name;
}

/* Equal for stretches that make one slice. */
static uint64_t key_of(const struct stretch *stretch)
{
    const struct wait *wait = stretch->wait;
    if (!wait)
        return stretch->state;
    uint64_t target = wait->lock ? hash_text(wait->lock->on_heap, wait->lock->name)
                                 : resource_label_hash(&wait->resource);
    return hash_number(hash_number(stretch->state, wait->kind->id), target);
}

/* Slices are written before any range is summarised, so they show the default idleness of a kind.
 */
static json_t *slice_of(const struct stretch *stretch)
{
    const struct wait *wait = stretch->wait;
    const char *state = state_info[stretch->state].name;
    json_t *name = wait ? json_sprintf("%s: %s%s", state, wait->kind->label,
                                       wait->kind->idleness == IDLENESS_IDLE ? " (idle)" : "")
                        : json_string(state);
    struct arena arena = {0};
    json_t *target = json_text(wait ? target_of(wait, &arena) : NULL);
    arena_free(&arena);
    return json_pack("{ss so ss si si s{so so}}", "ph", "X", "name", name, "cat", state, "pid",
                     stretch->pid, "tid", stretch->tid, "args", "target", target, "wchan",
                     json_text(wait ? wait->wchan : NULL));
}

void tracer_add_stretch(void *context, const struct stretch *stretch)
{
    struct tracer *tracer = context;
    struct track *track = map_get(&tracer->tracks, stretch->thread);
    if (!track)
        map_put(&tracer->tracks, stretch->thread, track = NEW(struct track));
    uint64_t names = hash_text(hash_text(0, stretch->name), stretch->process);
    if (names != track->names) {
        put_name(tracer, stretch, "thread_name", stretch->name);
        if (stretch->tid == stretch->pid)
            put_name(tracer, stretch, "process_name", stretch->process);
    }
    track->names = names;

    uint64_t key = key_of(stretch);
    if (stretch->range.to > stretch->range.from) {
        if (!track->slice || key != track->key) {
            close_slice(tracer, track);
            track->slice = slice_of(stretch);
            track->key = key;
            track->range.from = stretch->range.from;
        }
        track->range.to = stretch->range.to;
    }
    if (stretch->last) {
        close_slice(tracer, track);
        map_remove(&tracer->tracks, stretch->thread);
        free(track);
    }
}

struct tracer *tracer_new(FILE *file, const struct history *history)
{
    struct tracer *tracer = NEW(struct tracer);
    *tracer = (struct tracer){file, history};
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", file);
    return tracer;
}

static void put_counter(struct tracer *tracer, nanos to)
{
    double cpus = history_parallelism(tracer->history, (struct range){tracer->counted, to});
    put_event(tracer,
              json_pack("{ss ss si sI s{so}}", "ph", "C", "name", "parallelism", "pid",
                        history_first_pid(tracer->history), "ts", micros(tracer, tracer->counted),
                        "args", "cpus", json_figure(cpus)));
    tracer->counted = to;
}

/* An arrow for the last of the wake-ups. Each end binds to the slice that encloses it. */
static void put_flow(struct tracer *tracer, const struct wake_sample *wake)
{
    const struct history *history = tracer->history;
    const struct thread *ends[] = {map_get(&history->live_threads, (uint64_t)wake->waker),
                                   map_get(&history->live_threads, (uint64_t)wake->tid)};
    nanos time = history_now(history) - wake->age;
    if (!ends[0] || !ends[1] || time < ends[0]->first_seen || time < ends[1]->first_seen)
        return;
    tracer->flows++;
    for (int end = 0; end < 2; end++)
        put_event(tracer, json_pack("{ss ss ss ss sI si si sI s{si}}", "ph", end ? "f" : "s", "bp",
                                    "e", "name", "wakes", "cat", "wake", "id", tracer->flows, "pid",
                                    ends[end]->process->pid, "tid", ends[end]->tid, "ts",
                                    micros(tracer, time) + end, "args", "count", wake->count));
}

void tracer_step(struct tracer *tracer, const struct sample *sample)
{
    VEC_EACH (wake, sample->wakes)
        put_flow(tracer, wake);
    nanos to = slot_floor(history_now(tracer->history));
    if (to > tracer->counted)
        put_counter(tracer, to);
}

void tracer_free(struct tracer *tracer)
{
    fputs("\n]}\n", tracer->file);
    map_free(&tracer->tracks);
    free(tracer);
}
