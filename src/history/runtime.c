/* Takes the readings of runtimes into the history. */
#include "feed.h"

/* Past this many groups in a process, the half that have been empty for longest are merged. */
enum { MAX_GROUPS = 2000 };

static void free_group(struct goroutine_history *group)
{
    time_series_free(&group->series);
    arena_free(&group->text);
    free(group);
}

void runtime_history_free(struct runtime_history *runtime)
{
    VEC_EACH (group, runtime->groups)
        free_group(*group);
    VEC_FREE(runtime->groups);
    map_free(&runtime->groups_by_key);
    time_series_free(&runtime->series);
}

/* Moves the last reading into the time series, and leaves every group empty. */
static void commit_groups(struct runtime_history *runtime, struct range span)
{
    double seconds = range_seconds(span), runnable = 0;
    VEC_EACH (entry, runtime->groups) {
        struct goroutine_history *group = *entry;
        if (!group->last.count)
            continue;
        time_series_add(&group->series, span, GOROUTINES_ALL, group->last.count * seconds);
        if (group->wait && group->wait->lock)
            group->wait->lock->waiters -= (size_t)group->last.count;
        if (group->last.state == GOROUTINE_RUNNABLE && !group->last.system)
            runnable += group->last.count;
        group->last.count = 0;
    }
    if (runnable > 1)
        time_series_add(&runtime->series, span, RUNTIME_QUEUEING, seconds);
}

static uint64_t key_of(const struct goroutine_group *group)
{
    const struct resource *resource = &group->detail.resource;
    uint64_t key = hash_text(hash_number(group->state, group->system), group->reason);
    key = hash_number(key, group->detail.stack ? group->detail.stack->key : 0);
    key = hash_number(hash_number(key, resource->kind), resource->address);
    return hash_number(hash_number(key, resource->writing), resource_label_hash(resource));
}

static struct goroutine_history *find_group(struct history *history,
                                            struct runtime_history *runtime,
                                            const struct goroutine_group *sample)
{
    struct goroutine_history *group = map_get(&runtime->groups_by_key, key_of(sample));
    if (group)
        return group;
    group = NEW(struct goroutine_history);
    *group = (struct goroutine_history){
        .key = key_of(sample), .last = *sample, .series.resolution = history->resolution};
    group->last.count = 0;
    group->last.reason = arena_strdup(&group->text, sample->reason);
    group->last.detail.resource = resource_copy(&sample->detail.resource, &group->text);
    /* Those that ran while they were read have neither stack nor resource to be judged by. */
    bool described = sample->detail.stack || sample->detail.resource.kind != RESOURCE_NONE;
    if (sample->state == GOROUTINE_WAITING && !sample->system && described)
        group->wait = waits_intern_goroutines(&history->waits, sample);
    map_put(&runtime->groups_by_key, group->key, group);
    VEC_PUSH(runtime->groups, group);
    return group;
}

static int compare_by_recency(const void *left, const void *right)
{
    const struct goroutine_history *a = *(struct goroutine_history *const *)left,
                                   *b = *(struct goroutine_history *const *)right;
    return a->seen_at != b->seen_at ? ORDER(b->seen_at, a->seen_at) : ORDER(a->key, b->key);
}

/* The group's time is kept, first without its resource and then without its stack. */
static void merge_into_coarser(struct history *history, struct runtime_history *runtime,
                               const struct goroutine_history *group)
{
    struct goroutine_group coarser = group->last;
    const struct resource *resource = &group->last.detail.resource;
    coarser.detail.resource =
        (struct resource){.kind = resource->kind, .writing = resource->writing};
    if (key_of(&coarser) == group->key)
        coarser.detail.stack = NULL;
    struct goroutine_history *merged = find_group(history, runtime, &coarser);
    merged->seen_at = history->tick.now;
    VEC_EACH (bucket, group->series.buckets)
        time_series_add(&merged->series, (struct range){bucket->from * SLOT, bucket->to * SLOT},
                        bucket->key, bucket->amount);
}

/* All the groups must be empty. */
static void limit_groups(struct history *history, struct runtime_history *runtime)
{
    if (runtime->groups.len <= MAX_GROUPS)
        return;
    VEC_SORT(runtime->groups, compare_by_recency);
    __typeof__(runtime->groups) dropped = {0};
    while (runtime->groups.len > MAX_GROUPS / 2) {
        runtime->groups.len--;
        VEC_PUSH(dropped, runtime->groups.at[runtime->groups.len]);
        map_remove(&runtime->groups_by_key, dropped.at[dropped.len - 1]->key);
    }
    VEC_EACH (group, dropped) {
        merge_into_coarser(history, runtime, *group);
        free_group(*group);
    }
    VEC_FREE(dropped);
}

static void add_pauses(struct runtime_history *runtime, struct range span, nanos gc_pause)
{
    if (!runtime->read || runtime->last.gc_pause < 0 || gc_pause < runtime->last.gc_pause)
        return;
    time_series_add(&runtime->series, span, RUNTIME_GC_READ, range_seconds(span));
    /* A pause is counted when it ends, so it may have begun before the last reading. */
    nanos paused = gc_pause - runtime->last.gc_pause;
    if (span.to - paused < span.from)
        span.from = span.to > paused ? span.to - paused : 0;
    time_series_add(&runtime->series, span, RUNTIME_GC_PAUSE, seconds_of(paused));
}

/* The first reading stands for the time since the process was first seen, and is committed with the
 * second. */
static void begin_reading(struct history *history, struct watched_process *process,
                          const struct runtime_sample *sample)
{
    struct runtime_history *runtime = &process->runtime;
    nanos now = history->tick.now;
    runtime->series.resolution = history->resolution;
    if (runtime->read)
        commit_groups(runtime, (struct range){runtime->groups_since, now});
    add_pauses(runtime, (struct range){runtime->read_at, now}, sample->gc_pause);
    limit_groups(history, runtime);
    if (!runtime->read) {
        runtime->first_read_at = now;
        runtime->first_since = process->first_seen;
    }
    runtime->groups_since = runtime->read ? now : process->first_seen;
    runtime->read_before = runtime->read ? runtime->read_at : now;
    runtime->read_at = now;
    runtime->last = *sample;
    runtime->read = true;
}

static void add_group(struct history *history, struct runtime_history *runtime,
                      const struct goroutine_group *sample)
{
    struct goroutine_history *group = find_group(history, runtime, sample);
    if (sample->count > INT32_MAX - group->last.count)
        return;
    if (!group->last.count || sample->longest > group->last.longest) {
        group->last.longest = sample->longest;
        group->last.example = sample->example;
    }
    group->last.count += sample->count;
    group->seen_at = history->tick.now;
    /* Whether they have run is known only afterwards, of the time since the reading before. */
    struct range before = {runtime->read_before, runtime->read_at};
    time_series_add(&group->series, before, GOROUTINES_JUDGED,
                    sample->count * range_seconds(before));
    time_series_add(&group->series, before, GOROUTINES_PARKED,
                    sample->parked * range_seconds(before));
    if (group->wait && group->wait->lock)
        lock_add_waiters(&history->waits.locks, group->wait->lock, (size_t)sample->count);
}

void runtimes_add_sample(struct history *history, const struct sample *sample)
{
    VEC_EACH (reading, sample->runtimes) {
        struct watched_process *process = map_get(&history->live_processes, (uint64_t)reading->pid);
        if (process)
            begin_reading(history, process, reading);
    }
    VEC_EACH (group, sample->goroutines) {
        struct watched_process *process = map_get(&history->live_processes, (uint64_t)group->pid);
        if (process && process->runtime.read)
            add_group(history, &process->runtime, group);
    }
}

void runtimes_end_process(struct history *history, struct watched_process *process)
{
    struct runtime_history *runtime = &process->runtime;
    if (runtime->read)
        commit_groups(runtime, (struct range){runtime->groups_since, history->tick.now});
}
