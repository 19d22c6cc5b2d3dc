#include "threadtop/report/trace.h"

#include "stretch_parts.h"
#include "threadtop/base/json.h"
#include "threadtop/history/store.h"
#include "threadtop/report/describe.h"

#include <inttypes.h>

enum { NANOS_PER_MICRO = 1000 };

/* A thread's slice is written when the next differs from it. */
struct track {
    uint64_t names, key; /* hashes of what has been written, and of the slice */
    struct range range;
    json_t *slice;
    struct unplaced_time unplaced;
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

/* Equal for parts that make one slice. */
static uint64_t key_of(const struct stretch_part *part)
{
    const struct wait *wait = part->wait;
    if (!wait)
        return part->state;
    uint64_t target = wait->lock ? hash_text(wait->lock->address, wait->lock->name)
                                 : resource_label_hash(&wait->resource);
    return hash_number(hash_number(part->state, wait->kind->id), target);
}

/* Slices are written before any range is summarised, so a kind whose idleness depends on other
 * evidence gets no verdict. */
static bool is_surely_idle(const struct wait_kind *kind)
{
    return kind->idleness == IDLENESS_IDLE && !(kind->flags & KIND_AMBIGUOUS);
}

static json_t *args_of(const struct wait *wait)
{
    if (!wait)
        return json_object();
    struct arena arena = {0};
    json_t *args = json_pack("{so so}", "target", json_text(target_of(wait, &arena)), "wchan",
                             json_text(wait->wchan));
    arena_free(&arena);
    if (wait->lock && wait->lock->address)
        json_object_set_new(args, "address", json_sprintf("0x%" PRIx64, wait->lock->address));
    return args;
}

static json_t *slice_of(const struct stretch *stretch, const struct stretch_part *part)
{
    const struct wait *wait = part->wait;
    const char *state = state_info[part->state].name;
    json_t *name = wait ? json_sprintf("%s: %s%s", state, wait->kind->label,
                                       is_surely_idle(wait->kind) ? " (idle)" : "")
                        : json_string(state);
    return json_pack("{ss so ss si si so}", "ph", "X", "name", name, "cat", state, "pid",
                     stretch->pid, "tid", stretch->tid, "args", args_of(wait));
}

static void add_part(struct tracer *tracer, struct track *track, const struct stretch *stretch,
                     const struct stretch_part *part)
{
    uint64_t key = key_of(part);
    if (!track->slice || key != track->key) {
        close_slice(tracer, track);
        track->slice = slice_of(stretch, part);
        track->key = key;
        track->range.from = part->range.from;
    }
    track->range.to = part->range.to;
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

    struct stretch_part parts[MAX_STRETCH_PARTS];
    size_t count = stretch_divide(stretch, &track->unplaced, parts);
    for (size_t i = 0; i < count; i++)
        add_part(tracer, track, stretch, &parts[i]);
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

/* An arrow for the last of the wake-ups. Perfetto draws an arrow between the edges of two slices,
 * whatever its own time, so each end gets a slice of no length. */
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
        put_event(tracer,
                  json_pack("{ss ss ss sI sb si si sI si s{si}}", "ph", "X", "name",
                            end ? "woken" : "wakes", "cat", "wake", "bind_id", tracer->flows,
                            end ? "flow_in" : "flow_out", true, "pid", ends[end]->process->pid,
                            "tid", ends[end]->tid, "ts", micros(tracer, time) + end, "dur", 0,
                            "args", "count", wake->count));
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
