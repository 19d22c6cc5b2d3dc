#include "threadtop/analysis/builder.h"

#include <math.h>
#include <string.h>

/* Unsampled CPU time is listed from this many CPUs, and this share of all, on. */
#define MIN_UNSAMPLED 0.05
#define NOTABLY_UNSAMPLED 0.1

/* A thread's hits share out its time in user space. Those of departed threads are in seconds. */
static void add_running_times(struct builder *builder, struct thread_row *row, bool in_seconds)
{
    const struct tally *cpu_samples = &builder->cpu_samples;
    double seconds = builder->summary->seconds, total = 0;
    double user = row->cpu_seconds - row->system_seconds;
    VEC_EACH (index, cpu_samples->used)
        total += cpu_samples->sums.at[*index];
    double in_gaps =
        fmin(tally_get(&builder->history->scratch, TIME_GAP_RUN) / row->cpu_seconds, 1);
    double known = total <= 0 ? 0 : in_seconds ? fmin(total, user) : user * (1 - in_gaps);
    VEC_EACH (index, cpu_samples->used)
        row->stack_times[row->stack_time_count++] = (struct stack_time){
            builder->history->stacks.at[*index],
            .mean_threads = known * cpu_samples->sums.at[*index] / total / seconds};
    if (user > known)
        row->stack_times[row->stack_time_count++] =
            (struct stack_time){.mean_threads = (user - known) / seconds};
    if (row->system_seconds > 0)
        row->stack_times[row->stack_time_count++] =
            (struct stack_time){.in_kernel = true, .mean_threads = row->system_seconds / seconds};
}

static void add_wait_times(struct builder *builder, const struct time_series *profile,
                           struct thread_row *row)
{
    struct summary *summary = builder->summary;
    struct history *history = builder->history;
    const struct tally *tally = &history->scratch;
    size_t count = 0;
    VEC_EACH (what, tally->used)
        count += *what >= TIME_WAIT;
    tally_clear(&builder->cpu_samples);
    time_series_sum(profile, summary->range, &builder->cpu_samples);
    size_t running = row->cpu_seconds > 0 ? builder->cpu_samples.used.len + 2 : 0;
    row->wait_times = arena_zeroed(&summary->arena, count * sizeof *row->wait_times);
    row->stack_times = arena_zeroed(&summary->arena, (count + running) * sizeof *row->stack_times);
    VEC_EACH (what, tally->used) {
        double threads = tally->sums.at[*what] / summary->seconds;
        if (*what < TIME_WAIT || *what == TIME_WAIT + WAIT_DELAY || threads <= 0)
            continue;
        const struct wait *wait = history->waits.by_id.at[*what - TIME_WAIT];
        struct wait_row *wait_row = builder_wait_row(builder, wait);
        thread_row_add_wait_time(row, wait_row, threads);
        row->stack_times[row->stack_time_count++] =
            (struct stack_time){wait->stack, wait_row, .mean_threads = threads};
    }
    if (running)
        add_running_times(builder, row, profile == &history->departed_profile);
}

/* Fills a row from the model's scratch tally; false if the thread had no time in the range. */
static bool fill_row(struct builder *builder, const struct time_series *profile,
                     struct thread_row *row)
{
    struct summary *summary = builder->summary;
    const struct tally *tally = &builder->history->scratch;
    struct activity activity = {0};
    history_add_activity(builder->history, tally, &activity);
    double alive = 0;
    for (enum state state = 0; state < STATES; state++)
        alive += activity.busy[state] + activity.idle[state];
    if (alive <= 0)
        return false;

    for (enum state state = 0; state < STATES; state++) {
        double seconds = activity.busy[state] + activity.idle[state];
        row->shares[state] = seconds / alive;
        row->idle_share += activity.idle[state] / alive;
        summary->states[state] += seconds / summary->seconds;
        summary->idle[state] += activity.idle[state] / summary->seconds;
    }
    row->mean_threads = alive / summary->seconds;
    row->cpu_seconds = activity.busy[STATE_RUNNING];
    row->system_seconds = fmin(tally_get(tally, TIME_SYSTEM), row->cpu_seconds);
    add_wait_times(builder, profile, row);
    return true;
}

/* What the rows of all the threads that spent the whole range in one wait point to. */
struct rest {
    struct wait_row *wait;
    struct wait_time wait_time;
    struct stack_time stack_time;
};

/* Gives what fill_row() would. Most threads of a large process are like this. */
static void fill_resting_row(struct builder *builder, const struct wait *wait,
                             struct thread_row *row)
{
    struct summary *summary = builder->summary;
    struct rest *rest = map_get(&builder->rests, wait->id);
    if (!rest) {
        struct wait_row *wait_row = builder_wait_row(builder, wait);
        rest = ARENA_NEW(&summary->arena, struct rest);
        *rest = (struct rest){wait_row, {wait_row, 1}, {wait->stack, wait_row, .mean_threads = 1}};
        map_put(&builder->rests, wait->id, rest);
    }
    row->state = wait->verdict->state;
    row->mean_threads = row->shares[row->state] = 1;
    row->idle_share = wait->verdict->idle == IDLE_YES;
    row->wait_times = &rest->wait_time;
    row->stack_times = &rest->stack_time;
    row->wait_time_count = row->stack_time_count = 1;
    row->wait_now = row->main_wait = rest->wait;
    rest->wait->mean_threads++;
    rest->wait->members++;
    summary->states[row->state]++;
    summary->idle[row->state] += row->idle_share;
}

/* Rows are made in order of key, so the old ones are gone through once. */
static const struct row_state *state_before(struct builder *builder, uint64_t key)
{
    const struct summary *before = builder->before;
    while (before && builder->old_row < before->row_states.len &&
           before->row_states.at[builder->old_row].key <= key)
        if (before->row_states.at[builder->old_row++].key == key)
            return &before->row_states.at[builder->old_row - 1];
    return NULL;
}

static void add_thread(struct builder *builder, const struct thread *thread)
{
    struct summary *summary = builder->summary;
    const struct account *account = &thread->account;
    struct thread_row row = {.key = thread->serial,
                             .pid = thread->process->pid,
                             .tid = thread->tid,
                             .members = 1,
                             .exited = account->closed && account->committed <= summary->range.to,
                             .cpu = thread->cpu,
                             .affinity = thread->affinity};
    bool waiting =
        !account->closed && account->ready_at == NEVER && account->committed <= summary->range.to;
    if (waiting && account->committed <= summary->range.from && summary->seconds > 0) {
        fill_resting_row(builder, account->wait, &row);
    } else {
        account_sum(account, &builder->history->waits, summary->range, &builder->history->scratch);
        if (!fill_row(builder, &thread->profile, &row))
            return;
        row.mean_threads = fmin(row.mean_threads, 1);
        row.wait_now = waiting ? builder_wait_row(builder, account->wait) : NULL;
        thread_row_finish(&row, state_before(builder, row.key));
    }
    row.left_early = row.exited && !summary->ended;
    row.name = arena_strdup(&summary->arena, thread->name);
    const struct thread_row *last =
        summary->threads.len ? &summary->threads.at[summary->threads.len - 1] : NULL;
    row.process = last && last->pid == row.pid
                      ? last->process
                      : arena_strdup(&summary->arena, thread->process->name);
    if (waiting) {
        row.waited = seconds_of(summary->range.to - account->committed);
        row.waited_longer = thread->found && account->committed == thread->first_seen;
    }
    summary->live_threads += !row.exited;
    VEC_PUSH(summary->threads, row);
    VEC_PUSH(summary->row_states, (struct row_state){row.key, row.state});
}

/* The process's clock also counts the threads that came and went unseen. */
static void add_short_lived(struct builder *builder)
{
    struct summary *summary = builder->summary;
    struct tally *tally = &builder->history->scratch;
    double parallelism = history_parallelism(builder->history, summary->range);
    account_sum(&builder->history->departed, &builder->history->waits, summary->range, tally);
    tally_add(tally, TIME_RUN,
              (parallelism - summary->states[STATE_RUNNING]) * summary->seconds -
                  tally_get(tally, TIME_RUN));
    summary->short_lived =
        (struct thread_row){.key = UINT64_MAX, .name = "(short-lived)", .process = "", .cpu = -1};
    if (fill_row(builder, &builder->history->departed_profile, &summary->short_lived))
        thread_row_finish(&summary->short_lived, NULL);
}

/* Or the functions that were caught would pass for the hottest. */
static void add_unsampled(struct summary *summary)
{
    double running = summary->states[STATE_RUNNING], rest = running;
    VEC_EACH (code_site, summary->hotspots)
        rest -= code_site->mean_threads;
    if (summary->missing_sources & MISSING_PERF || rest < MIN_UNSAMPLED ||
        rest < NOTABLY_UNSAMPLED * running)
        return;
    VEC_PUSH(summary->hotspots, (struct code_site){NULL, "[not sampled]", rest});
    code_sites_sort(&summary->hotspots);
}

struct summary *summary_new(struct history *history, struct range range, struct summary *before)
{
    struct summary *summary = NEW(struct summary);
    summary->range = range;
    summary->seconds = range_seconds(range);
    summary->wall = history->wall - (time_t)((history->tick.now - range.to) / SECOND);
    summary->ended = !history->live_processes.len && range.to >= history->tick.now;
    summary->command = history->command;
    if (range.to < history->tick.now && history->command.phase == COMMAND_ENDED)
        summary->command = (struct command_sample){COMMAND_RUNNING};
    VEC_EACH (entry, history->processes) {
        const struct watched_process *process = *entry;
        VEC_PUSH(summary->processes,
                 (struct process_row){process->pid, arena_strdup(&summary->arena, process->name),
                                      process->gone});
    }
    struct builder builder = {history, summary, before};
    /* The rows are most of a summary's memory. */
    if (before) {
        summary->threads = before->threads;
        summary->threads.len = 0;
        before->threads = (__typeof__(before->threads)){0};
    }
    VEC_RESERVE(summary->threads, history->threads.len);
    VEC_RESERVE(summary->row_states, history->threads.len);
    VEC_EACH (thread, history->threads)
        add_thread(&builder, *thread);
    add_short_lived(&builder);
    builder_add_totals(&builder);
    builder_finish_locks(&builder);
    builder_finish_waits(&builder);
    summary->hotspots = code_sites_hottest(summary, NULL, NULL);
    builder_add_findings(&builder);
    add_unsampled(summary);
    map_free(&builder.wait_rows);
    map_free(&builder.lock_rows);
    map_free(&builder.rests);
    tally_free(&builder.cpu_samples);
    summary_free(before);
    return summary;
}

void summary_free(struct summary *summary)
{
    if (!summary)
        return;
    VEC_FREE(summary->processes);
    VEC_FREE(summary->threads);
    VEC_FREE(summary->row_states);
    VEC_FREE(summary->waits);
    VEC_FREE(summary->missing);
    VEC_EACH (lock, summary->locks) {
        VEC_FREE((*lock)->waiter_histogram);
        VEC_FREE((*lock)->threads);
        VEC_FREE((*lock)->sites);
        VEC_FREE((*lock)->holders);
    }
    VEC_FREE(summary->locks);
    VEC_EACH (finding, summary->findings)
        VEC_FREE(finding->tids);
    VEC_FREE(summary->findings);
    VEC_FREE(summary->hotspots);
    VEC_FREE(summary->concurrency);
    arena_free(&summary->arena);
    free(summary);
}

static int compare_key(const void *key, const void *row)
{
    return ORDER(*(const uint64_t *)key, ((const struct thread_row *)row)->key);
}

const struct thread_row *summary_thread(const struct summary *summary, uint64_t key)
{
    if (key == summary->short_lived.key)
        return &summary->short_lived;
    if (!summary->threads.len)
        return NULL;
    return bsearch(&key, summary->threads.at, summary->threads.len, sizeof *summary->threads.at,
                   compare_key);
}

const struct lock_row *summary_lock(const struct summary *summary, uint64_t key)
{
    VEC_EACH (lock, summary->locks)
        if ((*lock)->key == key)
            return *lock;
    return NULL;
}
