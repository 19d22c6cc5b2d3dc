/* The part of a summary that comes from languages' runtimes: goroutines and collectors' pauses. */
#include "builder.h"

#include <math.h>

/* Groups that differ by less than this tie. */
#define TIE 0.005

/* The last reading is not in the series yet. */
static double goroutine_seconds(const struct runtime_history *runtime,
                                const struct goroutine_history *group, struct range range)
{
    double latest = fmax(range_overlap((struct range){runtime->groups_since, NEVER}, range), 0);
    return time_series_total(&group->series, range, GOROUTINES_ALL) + group->last.count * latest;
}

static struct goroutine_figures *figures_of(struct summary *summary,
                                            const struct runtime_history *runtime,
                                            const struct goroutine_history *group)
{
    struct range range = summary->range, end = {slot_floor(range.to - 1), range.to};
    double judged = time_series_total(&group->series, range, GOROUTINES_JUDGED);
    double parked = time_series_total(&group->series, range, GOROUTINES_PARKED);
    double at_end = range.to >= runtime->groups_since
                        ? group->last.count
                        : goroutine_seconds(runtime, group, end) / range_seconds(end);
    struct goroutine_figures *figures = ARENA_NEW(&summary->arena, struct goroutine_figures);
    *figures = (struct goroutine_figures){
        .state = group->last.state,
        .reason = arena_strdup(&summary->arena, group->last.reason),
        .resource = resource_copy(&group->last.detail.resource, &summary->arena),
        .system = group->last.system,
        .count_now = (size_t)lround(at_end),
        .parked = judged > 0 ? fmin(parked / judged, 1) : 1,
        .example = group->last.example};
    return figures;
}

static void add_wait(struct builder *builder, struct thread_row *row, const struct wait *wait)
{
    struct summary *summary = builder->summary;
    struct wait_row *wait_row = builder_wait_row(builder, wait);
    row->wait_times = ARENA_NEW(&summary->arena, struct wait_time);
    thread_row_add_wait_time(row, wait_row, row->mean_threads);
    row->stack_times = ARENA_NEW(&summary->arena, struct stack_time);
    *row->stack_times = (struct stack_time){
        .stack = wait->stack, .wait = wait_row, .mean_threads = row->mean_threads};
    row->stack_time_count = 1;
    row->state = wait->kind->state;
    row->main_wait = wait_row;
    row->wait_now = row->goroutines->count_now ? wait_row : NULL;
    if (wait_row->lock)
        wait_row->lock->goroutines = true;
}

/* How long one of them has been in its wait at the end of the range. */
static double waited_of(const struct summary *summary, const struct runtime_history *runtime,
                        const struct goroutine_history *group, const struct thread_row *row)
{
    if (!row->goroutines->count_now)
        return 0;
    nanos longest = group->last.count ? group->last.longest : 0;
    /* One that has not run since the first reading is taken to have waited since the start. */
    if (longest && runtime->read_at - longest <= runtime->first_read_at + SLOT)
        return seconds_of(summary->range.to - runtime->first_since);
    return longest ? fmax(seconds_of(summary->range.to - runtime->read_at + longest), 0) : 0;
}

static void add_group(struct builder *builder, const struct watched_process *process,
                      const struct goroutine_history *group)
{
    struct summary *summary = builder->summary;
    const struct runtime_history *runtime = &process->runtime;
    double mean = goroutine_seconds(runtime, group, summary->range) / summary->seconds;
    bool just_seen = group->last.count && summary->range.to >= runtime->groups_since;
    if (mean <= 0 && !just_seen)
        return;
    struct thread_row row = {.key = hash_number(group->key, (uintptr_t)process->pid),
                             .pid = process->pid,
                             .name = "goroutines",
                             .process = map_get(&builder->process_rows, (uintptr_t)process),
                             .members = (size_t)fmax(round(mean), 1),
                             .cpu = -1,
                             .mean_threads = mean,
                             .state = group->last.state == GOROUTINE_RUNNING    ? STATE_RUNNING
                                      : group->last.state == GOROUTINE_RUNNABLE ? STATE_RUNNABLE
                                                                                : STATE_UNKNOWN,
                             .stack_now = group->last.detail.stack,
                             .awaited =
                                 resource_identity(&group->last.detail.resource, process->pid),
                             .goroutines = figures_of(summary, runtime, group)};
    if (!row.awaited.id)
        row.awaited = (struct resource_id){0}; /* they wait on many different objects */
    row.waited = waited_of(summary, runtime, group, &row);
    if (group->wait)
        add_wait(builder, &row, group->wait);
    row.shares[row.state] = 1;
    VEC_PUSH(summary->goroutines, row);
}

static int compare_groups(const void *left, const void *right)
{
    const struct thread_row *a = left, *b = right;
    int order = ORDER(round(b->mean_threads / TIE), round(a->mean_threads / TIE));
    return order ? order : ORDER(a->key, b->key);
}

void builder_add_runtimes(struct builder *builder)
{
    struct summary *summary = builder->summary;
    VEC_EACH (entry, builder->history->processes) {
        const struct runtime_history *runtime = &(*entry)->runtime;
        struct process_row *row = map_get(&builder->process_rows, (uintptr_t)*entry);
        row->gc_pause_share = NAN;
        if (!runtime->read || summary->seconds <= 0)
            continue;
        double read = time_series_total(&runtime->series, summary->range, RUNTIME_GC_READ);
        double paused = time_series_total(&runtime->series, summary->range, RUNTIME_GC_PAUSE);
        if (read > 0)
            row->gc_pause_share = fmin(paused / read, 1);
        row->queueing_share =
            time_series_total(&runtime->series, summary->range, RUNTIME_QUEUEING) /
            summary->seconds;
        row->goroutines = (size_t)runtime->last.goroutines;
        row->goroutines_read = (size_t)runtime->last.goroutines_read;
        VEC_EACH (group, runtime->groups)
            add_group(builder, *entry, *group);
    }
    VEC_SORT(summary->goroutines, compare_groups);
}
