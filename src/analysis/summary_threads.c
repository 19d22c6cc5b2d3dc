/* The part of a summary that has a row for each thread. */
#include "builder.h"

#include <math.h>

/* A wait of another kind stands for one with no stack from this share of the like waits on. */
#define LIKELY_SHARE 0.7

struct row_maker {
    struct builder *builder;
    struct tally cpu_samples;
    struct map parked; /* struct parked_times, by the id of the wait */
    size_t old_row;    /* the next in the previous summary's `row_states` */
};

/* A thread's CPU samples share out its time in user space. Those of departed threads are in
 * seconds. */
static void add_running_times(struct row_maker *maker, struct thread_row *row, bool in_seconds)
{
    const struct builder *builder = maker->builder;
    const struct tally *samples = &maker->cpu_samples;
    double seconds = builder->summary->seconds, total = 0;
    double user = row->cpu_seconds - row->system_seconds;
    VEC_EACH (index, samples->used)
        total += samples->sums.at[*index];
    double in_gaps = fmin(tally_get(&builder->scratch, TIME_GAP_RUN) / row->cpu_seconds, 1);
    double known = total <= 0 ? 0 : in_seconds ? fmin(total, user) : user * (1 - in_gaps);
    VEC_EACH (index, samples->used)
        row->stack_times[row->stack_time_count++] =
            (struct stack_time){.stack = builder->history->stacks.at[*index],
                                .mean_threads = known * samples->sums.at[*index] / total / seconds};
    if (user > known)
        row->stack_times[row->stack_time_count++] =
            (struct stack_time){.mean_threads = (user - known) / seconds};
    if (row->system_seconds > 0)
        row->stack_times[row->stack_time_count++] =
            (struct stack_time){.in_kernel = true, .mean_threads = row->system_seconds / seconds};
}

/* Only its stack tells what a futex of a language's runtime is. */
static bool may_be_in_language(const struct wait *wait, const struct wait *other)
{
    return wait->kind->id == WAIT_FUTEX && other->kind->state == STATE_FUTEX &&
           stack_in_language(other->stack);
}

/* Whether `wait`, which has no stack, could be `other` but for that. A library's frames can refine
 * an ambiguous kind. */
static bool may_be(const struct wait *wait, const struct wait *other)
{
    if (other->key == wait->key || may_be_in_language(wait, other))
        return true;
    return wait->kind->flags & KIND_AMBIGUOUS && wait->kind->idleness == IDLENESS_IDLE &&
           other->kind->state == wait->kind->state && other->call == wait->call &&
           other->wchan == wait->wchan && (!other->lock || !other->lock->address) &&
           resource_label_hash(&other->resource) == resource_label_hash(&wait->resource);
}

/* A wait that ended before its stack was taken is counted with the thread's commonest like wait
 * that has one. Otherwise each call site would have a twin with no evidence to judge it by. */
static const struct wait *with_likely_stack(const struct builder *builder, const struct wait *wait)
{
    if (wait->stack || !(wait->kind->flags & KIND_AMBIGUOUS))
        return wait;
    const struct tally *tally = &builder->scratch;
    const struct wait *likely = wait;
    double most = 0, all = 0;
    VEC_EACH (key, tally->used) {
        const struct wait *other =
            *key >= TIME_WAIT ? builder->history->waits.by_id.at[*key - TIME_WAIT] : NULL;
        if (!other || !other->stack || !may_be(wait, other))
            continue;
        all += tally->sums.at[*key];
        if (tally->sums.at[*key] > most) {
            most = tally->sums.at[*key];
            likely = other;
        }
    }
    if (may_be_in_language(wait, likely))
        return all >= tally_get(tally, TIME_WAIT + wait->id) ? likely : wait;
    return likely->key == wait->key || most >= LIKELY_SHARE * all ? likely : wait;
}

static void add_wait_times(struct row_maker *maker, const struct time_series *profile,
                           struct thread_row *row)
{
    struct builder *builder = maker->builder;
    struct summary *summary = builder->summary;
    const struct tally *tally = &builder->scratch;
    size_t count = 0;
    VEC_EACH (key, tally->used)
        count += *key >= TIME_WAIT;
    time_series_sum(profile, summary->range, &maker->cpu_samples);
    size_t running = row->cpu_seconds > 0 ? maker->cpu_samples.used.len + 2 : 0;
    row->wait_times = arena_zeroed(&summary->arena, count * sizeof *row->wait_times);
    row->stack_times = arena_zeroed(&summary->arena, (count + running) * sizeof *row->stack_times);
    VEC_EACH (key, tally->used) {
        double mean_threads = tally->sums.at[*key] / summary->seconds;
        if (*key < TIME_WAIT || *key == TIME_WAIT + WAIT_ID_CPU_TAKEN || mean_threads <= 0)
            continue;
        const struct wait *wait = builder->history->waits.by_id.at[*key - TIME_WAIT];
        struct wait_row *wait_row = builder_wait_row(builder, with_likely_stack(builder, wait));
        thread_row_add_wait_time(row, wait_row, mean_threads);
        row->stack_times[row->stack_time_count++] = (struct stack_time){
            .stack = wait->stack, .wait = wait_row, .mean_threads = mean_threads};
    }
    if (running)
        add_running_times(maker, row, profile == &builder->history->departed_profile);
}

/* Fills a row from the builder's scratch tally; false if the thread had no time in the range. */
static bool fill_row(struct row_maker *maker, const struct time_series *profile,
                     struct thread_row *row)
{
    const struct builder *builder = maker->builder;
    struct summary *summary = builder->summary;
    const struct tally *tally = &builder->scratch;
    double seconds[STATES] = {[STATE_RUNNING] = tally_get(tally, TIME_RUN),
                              [STATE_RUNNABLE] = tally_get(tally, TIME_QUEUED)};
    VEC_EACH (key, tally->used)
        if (*key >= TIME_WAIT)
            seconds[builder->history->waits.by_id.at[*key - TIME_WAIT]->kind->state] +=
                tally->sums.at[*key];
    double alive = 0;
    for (enum state state = 0; state < STATES; state++)
        alive += seconds[state];
    if (alive <= 0)
        return false;

    for (enum state state = 0; state < STATES; state++) {
        row->shares[state] = seconds[state] / alive;
        summary->states[state] += seconds[state] / summary->seconds;
    }
    row->mean_threads = alive / summary->seconds;
    row->cpu_seconds = seconds[STATE_RUNNING];
    row->system_seconds = fmin(tally_get(tally, TIME_SYSTEM), row->cpu_seconds);
    add_wait_times(maker, profile, row);
    return true;
}

/* Shared by the rows of all the threads that spent the whole range in one wait. */
struct parked_times {
    struct wait_row *wait;
    struct wait_time wait_time;
    struct stack_time stack_time;
};

/* A fast path with the result of fill_row(). Most threads of a large process take it. */
static void fill_parked_row(struct row_maker *maker, const struct wait *wait,
                            struct thread_row *row)
{
    struct summary *summary = maker->builder->summary;
    struct parked_times *times = map_get(&maker->parked, wait->id);
    if (!times) {
        struct wait_row *wait_row = builder_wait_row(maker->builder, wait);
        times = ARENA_NEW(&summary->arena, struct parked_times);
        *times = (struct parked_times){
            .wait = wait_row,
            .wait_time = {.wait = wait_row, .mean_threads = 1},
            .stack_time = {.stack = wait->stack, .wait = wait_row, .mean_threads = 1}};
        map_put(&maker->parked, wait->id, times);
    }
    row->state = wait->kind->state;
    row->mean_threads = row->shares[row->state] = 1;
    row->wait_times = &times->wait_time;
    row->stack_times = &times->stack_time;
    row->wait_time_count = row->stack_time_count = 1;
    row->wait_now = row->main_wait = times->wait;
    times->wait->mean_threads++;
    times->wait->members++;
    summary->states[row->state]++;
}

/* Rows are made in order of key, so the old ones are gone through once. */
static const struct row_state *state_before(struct row_maker *maker, uint64_t key)
{
    const struct summary *before = maker->builder->before;
    if (!before)
        return NULL;
    while (maker->old_row < before->row_states.len &&
           before->row_states.at[maker->old_row].key < key)
        maker->old_row++;
    if (maker->old_row == before->row_states.len)
        return NULL;
    const struct row_state *old = &before->row_states.at[maker->old_row];
    return old->key == key ? old : NULL;
}

static void add_thread(struct row_maker *maker, const struct thread *thread)
{
    struct builder *builder = maker->builder;
    struct summary *summary = builder->summary;
    const struct account *account = &thread->account;
    struct thread_row row = {.key = thread->serial,
                             .pid = thread->process->pid,
                             .tid = thread->tid,
                             .process = map_get(&builder->process_rows, (uintptr_t)thread->process),
                             .members = 1,
                             .exited = account->closed && account->committed <= summary->range.to,
                             .cpu = thread->cpu,
                             .affinity = thread->affinity};
    const struct wait *wait = account->committed <= summary->range.to ? thread_wait(thread) : NULL;
    if (wait && account->committed <= summary->range.from && summary->seconds > 0) {
        fill_parked_row(maker, wait, &row);
    } else {
        account_sum(account, &builder->history->waits, summary->range, &builder->scratch);
        if (!fill_row(maker, &thread->profile, &row))
            return;
        row.mean_threads = fmin(row.mean_threads, 1);
        const struct wait *likely = wait ? with_likely_stack(builder, wait) : NULL;
        row.wait_now =
            wait ? builder_wait_row(builder, likely->key == wait->key ? likely : wait) : NULL;
        thread_row_finish(&row, state_before(maker, row.key));
    }
    row.born_at = thread->first_seen;
    row.born = !thread->found && row.born_at > summary->range.from;
    double age = seconds_of((account->closed ? account->committed : builder->history->tick.now) -
                            thread->first_seen);
    row.wakeups = age > 0 ? (double)(account->counters.switches - thread->first_switches) / age : 0;
    row.left_early = row.exited && !summary->ended;
    row.name = arena_strdup(&summary->arena, thread_name(thread));
    if (wait) {
        if (wait->resource.peer.task.id)
            wait_row_set_peer(summary, builder_wait_row(builder, wait), wait, true);
        row.stack_now = wait->stack;
        row.awaited = thread->awaited;
        row.timed = thread->timed;
        row.waited = seconds_of(summary->range.to - account->committed);
        row.waited_longer = thread->found && account->committed == thread->first_seen;
    }
    summary->live_threads += !row.exited;
    VEC_PUSH(summary->threads, row);
    VEC_PUSH(summary->row_states, (struct row_state){.key = row.key, .state = row.state});
}

/* The processes' CPU clocks also count the threads that came and went unseen. */
static void add_short_lived(struct row_maker *maker)
{
    static const struct process_row no_process = {.name = ""};
    const struct history *history = maker->builder->history;
    struct summary *summary = maker->builder->summary;
    struct tally *tally = &maker->builder->scratch;
    double parallelism = history_parallelism(history, summary->range);
    account_sum(&history->departed, &history->waits, summary->range, tally);
    tally_add(tally, TIME_RUN,
              (parallelism - summary->states[STATE_RUNNING]) * summary->seconds -
                  tally_get(tally, TIME_RUN));
    summary->short_lived = (struct thread_row){
        .key = UINT64_MAX, .name = "(short-lived)", .process = &no_process, .cpu = -1};
    if (fill_row(maker, &history->departed_profile, &summary->short_lived))
        thread_row_finish(&summary->short_lived, NULL);
}

static void mark_shared_names(struct summary *summary)
{
    struct map first_by_name = {0};
    VEC_EACH (row, summary->threads) {
        uint64_t key = hash_text(0, row->name);
        struct thread_row *first = map_get(&first_by_name, key);
        if (first)
            first->name_shared = row->name_shared = true;
        else
            map_put(&first_by_name, key, row);
    }
    map_free(&first_by_name);
}

void builder_add_threads(struct builder *builder)
{
    struct row_maker maker = {.builder = builder};
    VEC_RESERVE(builder->summary->threads, builder->history->threads.len);
    VEC_RESERVE(builder->summary->row_states, builder->history->threads.len);
    VEC_EACH (thread, builder->history->threads)
        add_thread(&maker, *thread);
    mark_shared_names(builder->summary);
    add_short_lived(&maker);
    tally_free(&maker.cpu_samples);
    map_free(&maker.parked);
}
