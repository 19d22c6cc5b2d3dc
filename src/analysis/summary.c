#include "threadtop/analysis/builder.h"

#include <math.h>
#include <string.h>

/* Unsampled CPU time is listed from this many CPUs, and this share of all, on. */
#define LEAST_UNSAMPLED 0.05
#define NOTABLY_UNSAMPLED 0.1

/* A thread's hits share out its time in user space. Those of departed threads are in seconds. */
static void add_running_traces(struct builder *builder, struct thread_row *row, bool in_seconds)
{
    const struct tally *hits = &builder->hits;
    double seconds = builder->summary->seconds, total = 0;
    double user = row->cpu_seconds - row->system_seconds;
    VEC_EACH (index, hits->used)
        total += hits->sums.at[*index];
    double in_gaps =
        fmin(tally_get(&builder->model->scratch, CHARGE_GAP_RUN) / row->cpu_seconds, 1);
    double known = total <= 0 ? 0 : in_seconds ? fmin(total, user) : user * (1 - in_gaps);
    VEC_EACH (index, hits->used)
        row->traces[row->trace_count++] =
            (struct trace){builder->model->stacks.at[*index],
                           .threads = known * hits->sums.at[*index] / total / seconds};
    if (user > known)
        row->traces[row->trace_count++] = (struct trace){.threads = (user - known) / seconds};
    if (row->system_seconds > 0)
        row->traces[row->trace_count++] =
            (struct trace){.in_kernel = true, .threads = row->system_seconds / seconds};
}

static void add_stays(struct builder *builder, const struct ledger *profile, struct thread_row *row)
{
    struct summary *summary = builder->summary;
    struct model *model = builder->model;
    const struct tally *tally = &model->scratch;
    size_t count = 0;
    VEC_EACH (what, tally->used)
        count += *what >= CHARGE_WAIT;
    tally_clear(&builder->hits);
    ledger_sum(profile, summary->range, &builder->hits);
    size_t running = row->cpu_seconds > 0 ? builder->hits.used.len + 2 : 0;
    row->stays = arena_zeroed(&summary->arena, count * sizeof *row->stays);
    row->traces = arena_zeroed(&summary->arena, (count + running) * sizeof *row->traces);
    VEC_EACH (what, tally->used) {
        double threads = tally->sums.at[*what] / summary->seconds;
        if (*what < CHARGE_WAIT || *what == CHARGE_WAIT + WAIT_DELAY || threads <= 0)
            continue;
        const struct wait *wait = model->waits.by_id.at[*what - CHARGE_WAIT];
        struct wait_row *wait_row = builder_wait_row(builder, wait);
        thread_row_add_stay(row, wait_row, threads);
        row->traces[row->trace_count++] = (struct trace){wait->stack, wait_row, .threads = threads};
    }
    if (running)
        add_running_traces(builder, row, profile == &model->departed_profile);
}

/* Fills a row from the model's scratch tally; false if the thread had no time in the range. */
static bool fill_row(struct builder *builder, const struct ledger *profile, struct thread_row *row)
{
    struct summary *summary = builder->summary;
    const struct tally *tally = &builder->model->scratch;
    struct activity activity = {0};
    model_add_activity(builder->model, tally, &activity);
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
    row->threads = alive / summary->seconds;
    row->cpu_seconds = activity.busy[STATE_RUNNING];
    row->system_seconds = fmin(tally_get(tally, CHARGE_SYSTEM), row->cpu_seconds);
    add_stays(builder, profile, row);
    return true;
}

/* What the rows of all the threads that spent the whole range in one wait point to. */
struct rest {
    struct wait_row *wait;
    struct stay stay;
    struct trace trace;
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
        *rest = (struct rest){wait_row, {wait_row, 1}, {wait->stack, wait_row, .threads = 1}};
        map_put(&builder->rests, wait->id, rest);
    }
    row->state = wait->verdict->state;
    row->threads = row->shares[row->state] = 1;
    row->idle_share = wait->verdict->idle == IDLE_YES;
    row->stays = &rest->stay;
    row->traces = &rest->trace;
    row->stay_count = row->trace_count = 1;
    row->wait_now = row->main_wait = rest->wait;
    rest->wait->threads++;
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
                             .exited = account->closed && account->booked <= summary->range.to,
                             .cpu = thread->cpu,
                             .affinity = thread->affinity};
    bool waiting =
        !account->closed && account->ready_at == NEVER && account->booked <= summary->range.to;
    if (waiting && account->booked <= summary->range.from && summary->seconds > 0) {
        fill_resting_row(builder, account->wait, &row);
    } else {
        account_sum(account, &builder->model->waits, summary->range, &builder->model->scratch);
        if (!fill_row(builder, &thread->profile, &row))
            return;
        row.threads = fmin(row.threads, 1);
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
        row.waited = seconds_of(summary->range.to - account->booked);
        row.waited_longer = thread->found && account->booked == thread->first_seen;
    }
    summary->live_threads += !row.exited;
    VEC_PUSH(summary->threads, row);
    VEC_PUSH(summary->row_states, (struct row_state){row.key, row.state});
}

/* The process's clock also counts the threads that came and went unseen. */
static void add_short_lived(struct builder *builder)
{
    struct summary *summary = builder->summary;
    struct tally *tally = &builder->model->scratch;
    double parallelism = model_parallelism(builder->model, summary->range);
    account_sum(&builder->model->departed, &builder->model->waits, summary->range, tally);
    tally_add(tally, CHARGE_RUN,
              (parallelism - summary->states[STATE_RUNNING]) * summary->seconds -
                  tally_get(tally, CHARGE_RUN));
    summary->short_lived =
        (struct thread_row){.key = UINT64_MAX, .name = "(short-lived)", .process = "", .cpu = -1};
    if (fill_row(builder, &builder->model->departed_profile, &summary->short_lived))
        thread_row_finish(&summary->short_lived, NULL);
}

/* Or the functions that were caught would pass for the hottest. */
static void add_unsampled(struct summary *summary)
{
    double running = summary->states[STATE_RUNNING], rest = running;
    VEC_EACH (spot, summary->hotspots)
        rest -= spot->threads;
    if (summary->gaps & GAP_PERF || rest < LEAST_UNSAMPLED || rest < NOTABLY_UNSAMPLED * running)
        return;
    VEC_PUSH(summary->hotspots, (struct spot){NULL, "[not sampled]", rest});
    spots_sort(&summary->hotspots);
}

struct summary *summary_new(struct model *model, struct range range, struct summary *before)
{
    struct summary *summary = NEW(struct summary);
    summary->range = range;
    summary->seconds = range_seconds(range);
    summary->wall = model->wall - (time_t)((model->tick.now - range.to) / SECOND);
    summary->ended = !model->live_processes.len && range.to >= model->tick.now;
    summary->command = model->command;
    if (range.to < model->tick.now && model->command.phase == COMMAND_ENDED)
        summary->command = (struct command_sample){COMMAND_RUNNING};
    VEC_EACH (entry, model->processes) {
        const struct watched_process *process = *entry;
        VEC_PUSH(summary->processes,
                 (struct process_row){process->pid, arena_strdup(&summary->arena, process->name),
                                      process->gone});
    }
    struct builder builder = {model, summary, before};
    /* The rows are most of a summary's memory. */
    if (before) {
        summary->threads = before->threads;
        summary->threads.len = 0;
        before->threads = (__typeof__(before->threads)){0};
    }
    VEC_RESERVE(summary->threads, model->threads.len);
    VEC_RESERVE(summary->row_states, model->threads.len);
    VEC_EACH (thread, model->threads)
        add_thread(&builder, *thread);
    add_short_lived(&builder);
    builder_add_totals(&builder);
    builder_finish_locks(&builder);
    builder_finish_waits(&builder);
    summary->hotspots = spots_hottest(summary, NULL, NULL);
    builder_add_findings(&builder);
    add_unsampled(summary);
    map_free(&builder.wait_rows);
    map_free(&builder.lock_rows);
    map_free(&builder.rests);
    tally_free(&builder.hits);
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
        VEC_FREE((*lock)->crowd);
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
