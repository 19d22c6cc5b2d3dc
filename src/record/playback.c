#include "threadtop/record/playback.h"

#include "last_readings.h"
#include "line_cache.h"
#include "line_kinds.h"
#include "upgrade_v1.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MAX_LIVE_PROCESSES = 20000, MAX_SAMPLE_BYTES = 128 << 20 };

struct process_state {
    struct process_sample sample;
    bool has_line; /* in this sample */
};

struct playback {
    nanos from, origin;
    bool has_header, ended, begun;
    bool complete;         /* `sample` has been given out, or passed over */
    size_t entries, bytes; /* in this sample */
    struct coder coder;

    struct sample state, sample;
    struct arena text; /* the sample's strings */
    struct relation relation;
    struct line_cache lines;
    struct states processes, threads, late_details, thread_names;
    struct last_readings runtimes;
    struct machine_sample machine; /* the last reading */
    VEC(pid_t) order;              /* of the live processes, as they first appeared */
    VEC(struct process_sample) gone;

    struct stack_store store;
    VEC(const struct frame *) frames;
    VEC(const struct stack *) stacks;
};

static const struct stack *stack_of(void *context, json_int_t number)
{
    const struct playback *playback = context;
    return number >= 1 && (size_t)number <= playback->stacks.len ? playback->stacks.at[number - 1]
                                                                 : NULL;
}

struct playback *playback_new(nanos from)
{
    struct playback *playback = NEW(struct playback);
    *playback = (struct playback){
        .from = from, .origin = -1, .coder = {.stack_of = stack_of, .context = playback}};
    return playback;
}

void playback_free(struct playback *playback)
{
    sample_free(&playback->sample);
    arena_free(&playback->text);
    states_free(&playback->processes);
    states_free(&playback->threads);
    states_free(&playback->late_details);
    states_free(&playback->thread_names);
    line_cache_free(&playback->lines);
    last_readings_free(&playback->runtimes);
    stack_store_free(&playback->store);
    VEC_FREE(playback->order);
    VEC_FREE(playback->gone);
    VEC_FREE(playback->frames);
    VEC_FREE(playback->stacks);
    free(playback);
}

static bool take_header(struct playback *playback, const json_t *line, struct error *error)
{
    const char *format = json_string_value(json_object_get(line, "format"));
    json_int_t version = json_integer_value(json_object_get(line, "version"));
    if (json_object_get(line, "schema"))
        return FAIL(error, "this is a JSON report, not a recording; --record makes those");
    if (!format || strcmp(format, RECORDING_FORMAT) != 0 || version < 1)
        return FAIL(error, "this is not a threadtop recording");
    if (version > RECORDING_VERSION)
        return FAIL(error,
                    "this recording has format version %lld, and needs a newer threadtop than "
                    "this, which reads up to %d",
                    (long long)version, RECORDING_VERSION);
    playback->has_header = true;
    playback->coder.version = (int)version;
    return true;
}

static bool has_room_for_stacks(const struct playback *playback, struct error *error)
{
    size_t bytes =
        playback->store.bytes + (playback->frames.len + playback->stacks.len) * sizeof(void *);
    return bytes < MAX_STACK_BYTES ||
           FAIL(error, "its stacks pass the limit of %d MB", MAX_STACK_BYTES >> 20);
}

static bool take_frame(struct playback *playback, const json_t *line, struct error *error)
{
    struct frame frame = {0};
    bool good = fields_decode(&frame_lines, &playback->coder, &frame, line, error) &&
                (frame.key == playback->frames.len + 1 ||
                 FAIL(error, "a frame before this one is missing")) &&
                (frame.module || FAIL(error, "the frame has no module")) &&
                has_room_for_stacks(playback, error);
    if (good)
        VEC_PUSH(playback->frames, stack_keep_frame(&playback->store, frame));
    fields_clear(&frame_lines, &frame);
    return good;
}

static bool take_stack(struct playback *playback, const json_t *line, struct error *error)
{
    const json_t *numbers = json_object_get(line, "frames");
    size_t depth = json_array_size(numbers);
    if (json_integer_value(json_object_get(line, "new_stack")) !=
        (json_int_t)playback->stacks.len + 1)
        return FAIL(error, "a stack before this one is missing");
    if (!depth || depth > MAX_STACK_DEPTH)
        return FAIL(error, "a stack has %zu frames, and the limit is 1 to %d", depth,
                    MAX_STACK_DEPTH);
    const struct frame *frames[MAX_STACK_DEPTH];
    for (size_t i = 0; i < depth; i++) {
        json_int_t number = json_integer_value(json_array_get(numbers, i));
        if (number < 1 || (size_t)number > playback->frames.len)
            return FAIL(error, "the stack has a frame that was never defined");
        frames[i] = playback->frames.at[number - 1];
    }
    VEC_PUSH(playback->stacks, stack_keep(&playback->store, frames, depth,
                                          json_is_true(json_object_get(line, "cut"))));
    return has_room_for_stacks(playback, error);
}

static pid_t id_in(const struct playback *playback, const json_t *line,
                   const struct line_kind *kind)
{
    return (pid_t)json_integer_value(json_object_get(line, line_kind_key(kind, &playback->coder)));
}

static void add_process(struct playback *playback, struct process_sample process)
{
    fields_detach(&process_lines, &process, &playback->text);
    process.name = process.name ? process.name : "";
    if (process.event == EVENT_GONE)
        VEC_PUSH(playback->gone, process);
    else
        VEC_PUSH(playback->sample.processes, process);
}

/* Processes are added when the sample closes. But one that ends may have last figures first. */
static bool take_process(struct playback *playback, const json_t *line, struct error *error)
{
    pid_t pid = id_in(playback, line, &process_lines);
    bool known = map_get(&playback->processes.by_id, (uint64_t)pid);
    struct process_state *state =
        states_get(&playback->processes, &process_lines, pid, sizeof *state);
    struct process_sample before = state->sample;
    if (!known)
        VEC_PUSH(playback->order, pid);
    if (!fields_decode(&process_lines, &playback->coder, &state->sample, line, error))
        return false;
    if (state->sample.event == EVENT_GONE) {
        before.name = state->sample.name;
        before.title = state->sample.title;
        if (state->has_line)
            add_process(playback, before);
        add_process(playback, state->sample);
        states_forget(&playback->processes, pid);
        return true;
    }
    state->has_line = true;
    return playback->order.len <= MAX_LIVE_PROCESSES ||
           FAIL(error, "it has more than %d processes at once", MAX_LIVE_PROCESSES);
}

static void add_thread(struct playback *playback, struct thread_sample thread)
{
    fields_detach(&thread_lines, &thread, &playback->text);
    if (playback->coder.version == 1)
        upgrade_v1_resource(&thread.detail.resource, thread.pid, &playback->text);
    thread.name = thread.name ? thread.name : "";
    VEC_PUSH(playback->sample.threads, thread);
}

static bool take_thread(struct playback *playback, const json_t *line, struct error *error)
{
    pid_t tid = id_in(playback, line, &thread_lines);
    struct thread_sample *state = states_get(&playback->threads, &thread_lines, tid, sizeof *state);
    if (!fields_decode(&thread_lines, &playback->coder, state, line, error))
        return false;
    if (state->event != EVENT_GONE && (!state->letter || !state->pid))
        return FAIL(error, "thread %d changes, but its first line is missing", tid);
    add_thread(playback, *state);
    states_forget(&playback->late_details, tid);
    if (state->event != EVENT_CHANGED)
        states_forget(&playback->thread_names, tid);
    if (state->event == EVENT_GONE)
        states_forget(&playback->threads, tid);
    else
        state->event = EVENT_CHANGED;
    return playback->threads.by_id.len <= MAX_LIVE_THREADS ||
           FAIL(error, "it has more than %d threads at once", MAX_LIVE_THREADS);
}

static bool take_detail(struct playback *playback, const json_t *line, struct error *error)
{
    pid_t tid = id_in(playback, line, &detail_lines);
    states_forget(&playback->late_details, tid);
    struct late_detail *state =
        states_get(&playback->late_details, &detail_lines, tid, sizeof *state);
    if (!fields_decode(&detail_lines, &playback->coder, state, line, error))
        return false;
    struct late_detail detail = *state;
    fields_detach(&detail_lines, &detail, &playback->text);
    const struct thread_sample *thread = map_get(&playback->threads.by_id, (uint64_t)tid);
    if (playback->coder.version == 1)
        upgrade_v1_resource(&detail.detail.resource, thread ? thread->pid : 0, &playback->text);
    VEC_PUSH(playback->sample.late_details, detail);
    /* It is kept only for a start in the middle, which may come while the thread still waits. */
    if (playback->origin >= 0 || !thread)
        states_forget(&playback->late_details, tid);
    return true;
}

static bool take_relation(struct playback *playback, const json_t *line, struct error *error)
{
    bool good = fields_decode(&relation_lines, &playback->coder, &playback->relation, line, error);
    struct relation relation = playback->relation;
    if (playback->coder.version == 1)
        upgrade_v1_relation(&relation);
    VEC_PUSH(playback->sample.relations, relation);
    return good;
}

static bool take_cpu_sample(struct playback *playback, const json_t *line, struct error *error)
{
    struct cpu_sample cpu_sample = {0};
    if (!fields_decode(&cpu_sample_lines, &playback->coder, &cpu_sample, line, error))
        return false;
    VEC_PUSH(playback->sample.cpu_samples, cpu_sample);
    return cpu_sample.stack || FAIL(error, "the CPU sample has no stack");
}

static bool take_wake(struct playback *playback, const json_t *line, struct error *error)
{
    struct wake_sample state = {0};
    bool good = fields_decode(&wake_lines, &playback->coder, &state, line, error);
    if (good) {
        struct wake_sample wake = state;
        fields_detach(&wake_lines, &wake, &playback->text);
        VEC_PUSH(playback->sample.wakes, wake);
    }
    fields_clear(&wake_lines, &state);
    return good;
}

static bool take_sockets(struct playback *playback, const json_t *line, struct error *error)
{
    struct demand_sample reading = {0};
    if (!fields_decode(&sockets_lines, &playback->coder, &reading, line, error))
        return false;
    VEC_PUSH(playback->sample.sockets_read, reading.pid);
    return true;
}

static bool is_later_demand_kind(const char *name)
{
    ARRAY_EACH (known, demand_kind_names)
        if (!name || strcmp(*known, name) == 0)
            return false;
    return true;
}

static bool take_demand(struct playback *playback, const json_t *line, struct error *error)
{
    if (is_later_demand_kind(json_string_value(json_object_get(line, "demand"))))
        return true;
    struct demand_sample state = {0};
    bool good = fields_decode(&demand_lines, &playback->coder, &state, line, error) &&
                ((state.pid && state.address) || FAIL(error, "the demand has no pid or address"));
    if (good) {
        struct demand_sample demand = state;
        fields_detach(&demand_lines, &demand, &playback->text);
        VEC_PUSH(playback->sample.demand, demand);
    }
    fields_clear(&demand_lines, &state);
    return good;
}

static void add_thread_name(struct playback *playback, struct thread_name name)
{
    fields_detach(&thread_name_lines, &name, &playback->text);
    VEC_PUSH(playback->sample.thread_names, name);
}

static bool take_thread_name(struct playback *playback, const json_t *line, struct error *error)
{
    pid_t tid = id_in(playback, line, &thread_name_lines);
    struct thread_name *state =
        states_get(&playback->thread_names, &thread_name_lines, tid, sizeof *state);
    if (!fields_decode(&thread_name_lines, &playback->coder, state, line, error))
        return false;
    if (!state->name)
        return FAIL(error, "the thread's name is missing");
    add_thread_name(playback, *state);
    /* It is kept only for a start in the middle. */
    if (playback->origin >= 0 || !map_get(&playback->threads.by_id, (uint64_t)tid))
        states_forget(&playback->thread_names, tid);
    return true;
}

static bool take_runtime(struct playback *playback, const json_t *line, struct error *error)
{
    struct runtime_sample runtime = {0};
    if (!fields_decode(&runtime_lines, &playback->coder, &runtime, line, error))
        return false;
    VEC_PUSH(playback->sample.runtimes, runtime);
    return true;
}

static bool take_goroutines(struct playback *playback, const json_t *line, struct error *error)
{
    struct goroutine_group state = {0};
    bool good = fields_decode(&goroutine_lines, &playback->coder, &state, line, error) &&
                (state.pid || FAIL(error, "the goroutines have no pid"));
    if (good) {
        struct goroutine_group group = state;
        fields_detach(&goroutine_lines, &group, &playback->text);
        VEC_PUSH(playback->sample.goroutines, group);
    }
    fields_clear(&goroutine_lines, &state);
    return good;
}

static int compare_threads(const void *a, const void *b)
{
    return ORDER(((const struct thread_sample *)a)->tid, ((const struct thread_sample *)b)->tid);
}

/* Makes the sample the first of a watch. */
static void start_here(struct playback *playback)
{
    struct sample *sample = &playback->sample;
    sample->threads.len = sample->late_details.len = sample->relations.len =
        sample->cpu_samples.len = 0;
    sample->thread_names.len = 0;
    size_t cursor = 0;
    for (const struct thread_sample *state;
         (state = map_next(&playback->threads.by_id, &cursor));) {
        const struct late_detail *late =
            map_get(&playback->late_details.by_id, (uint64_t)state->tid);
        struct thread_sample thread = *state;
        thread.event = EVENT_FOUND;
        thread.detail = late ? late->detail : thread.detail;
        add_thread(playback, thread);
        const struct thread_name *name =
            map_get(&playback->thread_names.by_id, (uint64_t)state->tid);
        if (name)
            add_thread_name(playback, *name);
    }
    VEC_SORT(sample->threads, compare_threads);
    VEC_EACH (process, sample->processes)
        process->event = process->event == EVENT_GONE ? EVENT_GONE : EVENT_FOUND;
    sample->machine = playback->machine;
    last_readings_put(&playback->runtimes, sample);
}

static void add_processes(struct playback *playback)
{
    size_t kept = 0;
    VEC_EACH (pid, playback->order) {
        struct process_state *state = map_get(&playback->processes.by_id, (uint64_t)*pid);
        if (!state)
            continue;
        playback->order.at[kept++] = *pid;
        add_process(playback, state->sample);
        state->sample.event = EVENT_CHANGED;
        state->has_line = false;
    }
    playback->order.len = kept;
    VEC_EACH (process, playback->gone)
        VEC_PUSH(playback->sample.processes, *process);
}

static bool take_sample(struct playback *playback, const json_t *line, struct error *error)
{
    struct sample *state = &playback->state, *sample = &playback->sample;
    nanos before = state->time;
    state->machine = (struct machine_sample){0};
    if (!fields_decode(&sample_lines, &playback->coder, state, line, error))
        return false;
    if (state->time < before)
        return FAIL(error, "time goes backwards");
    playback->begun = playback->complete = true;
    playback->machine = state->machine.cpus ? state->machine : playback->machine;
    add_processes(playback);
    sample->period = state->period;
    sample->slowed = state->slowed;
    sample->own_cpu = state->own_cpu;
    sample->cpu = state->cpu;
    sample->wall = state->wall;
    sample->children = state->children;
    sample->command = state->command;
    sample->machine = state->machine;
    if (playback->origin < 0 && playback->from)
        last_readings_update(&playback->runtimes, sample);
    if (playback->origin < 0 && state->time >= playback->from) {
        playback->origin = playback->from ? state->time : 0;
        if (playback->from)
            start_here(playback);
    }
    sample->origin = playback->origin;
    sample->time = state->time - playback->origin;
    VEC_EACH (relation, sample->relations)
        relation->asked =
            relation->asked > playback->origin ? relation->asked - playback->origin : 0;
    return true;
}

static void clear_sample(struct playback *playback)
{
    struct sample *sample = &playback->sample;
    VEC_EACH (process, playback->gone)
        states_forget_threads(&playback->threads, process->pid);
    sample->processes.len = sample->threads.len = playback->gone.len = 0;
    sample->late_details.len = sample->relations.len = sample->cpu_samples.len = 0;
    sample->sockets_read.len = sample->demand.len = sample->wakes.len = 0;
    sample->thread_names.len = sample->runtimes.len = sample->goroutines.len = 0;
    arena_free(&playback->text);
    playback->entries = playback->bytes = 0;
    playback->complete = false;
}

/* A line that has none of the keys of a sample's entries. */
static enum line_result take_other_line(struct playback *playback, const json_t *line,
                                        struct error *error)
{
    playback->ended = json_object_get(line, "end");
    if (playback->ended)
        return LINE_END;
    if (json_object_get(line, "format"))
        error_format(error, "another recording begins here");
    else if (playback->coder.version == 1 || !json_object_size(line))
        error_format(error, "this line is of no known kind");
    else
        return LINE_TAKEN; /* a later threadtop has added the kind */
    return LINE_BAD;
}

static enum line_result take_line(struct playback *playback, const json_t *line,
                                  struct error *error)
{
    /* The commonest go first. */
    static const struct {
        const struct line_kind *kind; /* NULL for a stack, which has no table of fields */
        bool (*take)(struct playback *playback, const json_t *line, struct error *error);
    } readers[] = {{&thread_lines, take_thread},   {&sample_lines, take_sample},
                   {&process_lines, take_process}, {&cpu_sample_lines, take_cpu_sample},
                   {&wake_lines, take_wake},       {&relation_lines, take_relation},
                   {&detail_lines, take_detail},   {&sockets_lines, take_sockets},
                   {&demand_lines, take_demand},   {&goroutine_lines, take_goroutines},
                   {&runtime_lines, take_runtime}, {&thread_name_lines, take_thread_name},
                   {&frame_lines, take_frame},     {NULL, take_stack}};
    if (!playback->has_header)
        return take_header(playback, line, error) ? LINE_TAKEN : LINE_BAD;
    ARRAY_EACH (reader, readers) {
        const char *key =
            reader->kind ? line_kind_key(reader->kind, &playback->coder) : "new_stack";
        if (!json_object_get(line, key))
            continue;
        if (!reader->take(playback, line, error))
            return LINE_BAD;
        return playback->complete && playback->origin >= 0 ? LINE_SAMPLE : LINE_TAKEN;
    }
    return take_other_line(playback, line, error);
}

static bool is_within_limits(struct playback *playback, size_t len, struct error *error)
{
    if (playback->ended)
        return FAIL(error, "more follows the end of the recording");
    if (len > MAX_LINE && !playback->has_header)
        return FAIL(error, "this is not a threadtop recording");
    if (len > MAX_LINE)
        return FAIL(error, "the line is longer than the limit of %d bytes", MAX_LINE);
    playback->bytes += len;
    return (++playback->entries <= MAX_ENTRIES && playback->bytes <= MAX_SAMPLE_BYTES) ||
           FAIL(error, "one sample passes the limit of %d lines or %d MB", MAX_ENTRIES,
                MAX_SAMPLE_BYTES >> 20);
}

enum line_result playback_line(struct playback *playback, const char *text, size_t len,
                               struct error *error)
{
    size_t start = 0;
    if (!playback->has_header && len >= strlen(BYTE_ORDER_MARK) &&
        memcmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        start = strlen(BYTE_ORDER_MARK);
    while (start < len && (text[start] == ' ' || text[start] == '\t' || text[start] == '\r'))
        start++;
    if (start == len && len <= MAX_LINE)
        return LINE_TAKEN;
    if (playback->complete)
        clear_sample(playback);
    if (!is_within_limits(playback, len, error))
        return LINE_BAD;

    if (!playback->has_header && len >= 2 &&
        (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0)) {
        error_format(
            error,
            "this is UTF-16, as PowerShell's > writes it; copy the recording as it is, with scp");
        return LINE_BAD;
    }
    json_error_t problem;
    json_t *line = line_cache_parse(&playback->lines, text + start, len - start, &problem);
    enum line_result result = LINE_BAD;
    if (line)
        result = take_line(playback, line, error);
    else if (playback->has_header)
        error_format(error, "the line is damaged: %s", problem.text);
    else
        error_format(error,
                     "this is not a threadtop recording, which has one JSON object on each line");
    json_decref(line);
    return result;
}

const struct sample *playback_sample(const struct playback *playback)
{
    return &playback->sample;
}

bool playback_has_header(const struct playback *playback)
{
    return playback->has_header;
}

nanos playback_time(const struct playback *playback)
{
    return playback->begun ? playback->state.time : -1;
}
