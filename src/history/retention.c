/* Drops the least important details, so that a watch of days takes no more memory than a short
 * one. Totals stay as they are. */
#include "feed.h"

#include <math.h>

/* A thread that lives for less than this is seen once or twice, too seldom for a row. */
#define BRIEF_LIFE (100 * MILLISECOND)
/* A large process takes several samples to end, and its last figures should have every thread. */
#define JUST_EXITED (5 * SECOND)
#define MEASURE_INTERVAL (5 * SECOND)
#define COMPACT_INTERVAL (60 * SECOND)

enum {
    MAX_EXITED = 1000, /* past this, the shortest-lived half lose their rows */
    MAX_WAITS = 8000,  /* past this, the lightest half lose their resources, or else their stacks */
    /* Past this many bytes of buckets, the past is kept in wider cells. Forty busy threads fit. */
    MAX_HISTORY = 6 << 20,
};

void retention_free_thread(struct thread *thread)
{
    thread->process->threads--;
    time_series_free(&thread->account.series);
    time_series_free(&thread->profile);
    wake_history_free(thread->wakes);
    free(thread->runtime_name);
    free(thread);
}

void retention_free_process(struct watched_process *process)
{
    free(process->title);
    VEC_FREE(process->limits);
    time_series_free(&process->throttling);
    runtime_history_free(&process->runtime);
    free(process);
}

static void pool_profile(struct history *history, const struct thread *thread)
{
    double user = 0, cpu_samples = 0;
    VEC_EACH (bucket, thread->profile.buckets)
        cpu_samples += bucket->amount;
    VEC_EACH (bucket, thread->account.series.buckets)
        user += bucket->key == TIME_RUN      ? bucket->amount
                : bucket->key == TIME_SYSTEM ? -bucket->amount
                                             : 0;
    VEC_EACH (bucket, thread->profile.buckets)
        time_series_add(&history->departed_profile,
                        (struct range){bucket->from * SLOT, bucket->to * SLOT}, bucket->key,
                        bucket->amount * user / cpu_samples);
}

static nanos life_of(const struct thread *thread)
{
    bool lasting = thread->found || (thread->process->root && thread->tid == thread->process->pid);
    return thread->account.committed - thread->first_seen + (lasting ? BRIEF_LIFE : 0);
}

static int compare_nanos(const void *a, const void *b)
{
    return ORDER(*(const nanos *)a, *(const nanos *)b);
}

static bool is_long_gone(const struct history *history, const struct thread *thread)
{
    return thread->account.closed && history->tick.now - thread->account.committed >= JUST_EXITED;
}

/* The life below which a thread that is long gone loses its row. */
static nanos shortest_kept(const struct history *history)
{
    if (history->exited <= MAX_EXITED)
        return BRIEF_LIFE;
    VEC(nanos) lives = {0};
    VEC_RESERVE(lives, history->exited);
    VEC_EACH (thread, history->threads)
        if (is_long_gone(history, *thread))
            VEC_PUSH(lives, life_of(*thread));
    nanos shortest = BRIEF_LIFE;
    if (lives.len > MAX_EXITED) {
        VEC_SORT(lives, compare_nanos);
        shortest = lives.at[lives.len - MAX_EXITED / 2] + 1;
    }
    VEC_FREE(lives);
    return shortest;
}

static void forget_exited(struct history *history)
{
    /* When the whole target ends, its last figures are what the user wants to see. */
    nanos shortest = history->live_processes.len ? shortest_kept(history) : BRIEF_LIFE;
    size_t kept = 0;
    struct tally scratch = {0};
    VEC_EACH (entry, history->threads) {
        struct thread *thread = *entry;
        if (!thread->account.closed ||
            life_of(thread) >= (is_long_gone(history, thread) ? shortest : BRIEF_LIFE)) {
            history->threads.at[kept++] = thread;
            continue;
        }
        account_pool(&history->departed, &thread->account, &history->waits, &scratch);
        pool_profile(history, thread);
        retention_free_thread(thread);
        history->exited--;
    }
    history->threads.len = kept;
    tally_free(&scratch);

    kept = 0;
    VEC_EACH (process, history->processes) {
        if ((*process)->gone && !(*process)->root && !(*process)->threads)
            retention_free_process(*process);
        else
            history->processes.at[kept++] = *process;
    }
    history->processes.len = kept;
}

/* Returns the sum of what `visit` returns. */
static size_t each_series(struct history *history, size_t (*visit)(const struct history *history,
                                                                   struct time_series *series))
{
    size_t cursor = 0;
    size_t sum = visit(history, &history->totals) + visit(history, &history->departed.series) +
                 visit(history, &history->departed_profile);
    VEC_EACH (thread, history->threads)
        sum += visit(history, &(*thread)->account.series) + visit(history, &(*thread)->profile) +
               ((*thread)->wakes ? visit(history, &(*thread)->wakes->series) : 0);
    VEC_EACH (process, history->processes) {
        struct runtime_history *runtime = &(*process)->runtime;
        sum += visit(history, &(*process)->throttling) + visit(history, &runtime->series);
        VEC_EACH (group, runtime->groups)
            sum += visit(history, &(*group)->series);
    }
    for (struct lock *lock; (lock = map_next(&history->waits.locks.by_key, &cursor));)
        sum += visit(history, &lock->waiter_histogram) + visit(history, &lock->holders) +
               visit(history, &lock->read_held);
    return sum;
}

static size_t size_of(const struct history *history, struct time_series *series)
{
    return series->buckets.len * sizeof *series->buckets.at;
}

/* A time series compacts itself as it grows; this is for a new resolution, and those that have
 * stopped. */
static size_t compact(const struct history *history, struct time_series *series)
{
    enum { WORTH_COMPACTING = 16 };
    size_t len = series->buckets.len;
    bool coarsened = series->resolution != history->resolution;
    series->resolution = history->resolution;
    if (len > WORTH_COMPACTING &&
        (coarsened || series->buckets.at[len - 1].to * SLOT < history->tick.now - MEASURE_INTERVAL))
        time_series_compact(series, history->tick.now);
    return size_of(history, series);
}

static void limit_size(struct history *history)
{
    nanos now = history->tick.now;
    history->measured_at = now;
    bool compacting = now - history->compacted_at >= COMPACT_INTERVAL;
    history->compacted_at = compacting ? now : history->compacted_at;
    size_t size = each_series(history, compacting ? compact : size_of);
    if (size > MAX_HISTORY && history->resolution != RESOLUTION_KEEP &&
        history->resolution < RESOLUTION_COARSEST) {
        history->resolution++;
        each_series(history, compact);
    }
}

struct weight {
    double seconds;
    uint32_t id;
};

static int compare_weights(const void *left, const void *right)
{
    const struct weight *a = left, *b = right;
    return a->seconds != b->seconds ? ORDER(a->seconds, b->seconds) : ORDER(a->id, b->id);
}

static void weigh(const struct account *account, struct weight *weights)
{
    VEC_EACH (bucket, account->series.buckets)
        if (bucket->key >= TIME_WAIT)
            weights[bucket->key - TIME_WAIT].seconds += bucket->amount;
    if (account->wait)
        weights[account->wait->id].seconds = INFINITY;
}

static void relabel(struct account *account, const uint32_t *ids, const struct waits *waits)
{
    VEC_EACH (bucket, account->series.buckets)
        if (bucket->key >= TIME_WAIT)
            bucket->key = TIME_WAIT + ids[bucket->key - TIME_WAIT];
    if (account->recent)
        account->recent = waits->by_id.at[ids[account->recent->id]];
}

static void sweep_waits(struct history *history)
{
    struct waits *waits = &history->waits;
    uint32_t count = (uint32_t)waits->by_id.len;
    struct weight *weights = mem_zeroed(count, sizeof *weights);
    uint32_t *ids = mem_zeroed(count, sizeof *ids);
    for (uint32_t id = 0; id < count; id++) {
        const struct wait *wait = waits->by_id.at[id];
        weights[id] = (struct weight){wait && wait->general ? 0 : INFINITY, id};
        ids[id] = id;
    }
    weigh(&history->departed, weights);
    VEC_EACH (thread, history->threads)
        weigh(&(*thread)->account, weights);
    VEC_EACH (process, history->processes)
        VEC_EACH (group, (*process)->runtime.groups)
            if ((*group)->wait)
                weights[(*group)->wait->id].seconds = INFINITY;
    qsort(weights, count, sizeof *weights, compare_weights);

    size_t dropped = 0;
    bool *is_dropped = mem_zeroed(count, sizeof *is_dropped);
    for (; dropped < count / 2 && !isinf(weights[dropped].seconds); dropped++)
        is_dropped[weights[dropped].id] = true;
    for (size_t i = 0; i < dropped; i++) {
        const struct wait *wait = waits->by_id.at[weights[i].id];
        while (wait->id < count && is_dropped[wait->id])
            wait = waits_coarsen(waits, wait);
        ids[weights[i].id] = wait->id;
    }
    free(is_dropped);
    relabel(&history->departed, ids, waits);
    VEC_EACH (thread, history->threads)
        relabel(&(*thread)->account, ids, waits);
    for (size_t i = 0; i < dropped; i++)
        waits_drop(waits, weights[i].id);
    history->waits_kept = waits->by_evidence.len;
    free(weights);
    free(ids);
}

void retention_run(struct history *history, bool threads_ended)
{
    if (threads_ended)
        forget_exited(history);
    if (history->tick.now - history->measured_at >= MEASURE_INTERVAL)
        limit_size(history);
    if (history->waits.by_evidence.len > history->waits_kept + MAX_WAITS / 2 &&
        history->waits.by_evidence.len > MAX_WAITS)
        sweep_waits(history);
}
