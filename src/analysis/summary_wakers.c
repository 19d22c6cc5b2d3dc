/* Who wakes each thread, and from that, who ends each wait that has no holder.
 *
 * A wake-up does not say which of a thread's waits it ended. So a thread's wakers count for a wait
 * only if that is where it spends most of its blocked time. Nor does it say whether the woken
 * thread was idle: a producer wakes its consumers, and a consumer wakes the producers that it holds
 * up. */
#include "holder_shares.h"
#include "idleness.h"
#include "thresholds.h"

#include <math.h>

/* Of a thread's blocked time, of a wait's wakers, and of what they do. */
#define MOST 0.7
#define NOTABLE_WAKER 0.05 /* of the time that a thread's wake-ups stand for */
/* Two groups that are woken once for each item are woken this nearly equally often. */
#define IN_STEP 0.75

enum {
    MIN_WAKES = 3,
    MAX_HOPS = 16, /* through threads of the same wait */
};

static int compare_wakers(const void *left, const void *right)
{
    const struct waker_row *a = left, *b = right;
    return a->share != b->share ? ORDER(b->share, a->share) : ORDER(a->tid, b->tid);
}

/* No device ends a wait for a futex, or a sleep. */
static bool only_timers_interrupt(const struct thread_row *row)
{
    return row->shares[STATE_IO] + row->shares[STATE_KERNEL] + row->shares[STATE_UNKNOWN] <= 0;
}

static void add_waker_rows(struct builder *builder, const struct wake_history *wakes,
                           struct thread_row *row)
{
    struct summary *summary = builder->summary;
    struct tally *tally = &builder->scratch;
    time_series_sum(&wakes->series, summary->range, tally);
    double total = 0;
    VEC_EACH (key, tally->used)
        total += *key % WAKE_KEYS == WAKE_WAITED ? tally->sums.at[*key] : 0;
    if (total <= 0)
        return;
    row->wakers = arena_zeroed(&summary->arena, wakes->wakers.len * sizeof *row->wakers);
    for (uint32_t i = 0; i < wakes->wakers.len; i++) {
        const struct waker *waker = &wakes->wakers.at[i];
        double share = tally_get(tally, i * WAKE_KEYS + WAKE_WAITED) / total;
        if (share <= 0)
            continue;
        row->wakers[row->waker_count++] = (struct waker_row){
            .kind = waker->kind,
            .is_timer = waker->kind == WAKER_HARD_INTERRUPT && only_timers_interrupt(row),
            .thread = waker->thread ? summary_thread(summary, waker->thread) : NULL,
            .pid = waker->pid,
            .tid = waker->tid,
            .name = arena_strdup(&summary->arena, waker->name),
            .share = share,
            .wakes = tally_get(tally, i * WAKE_KEYS + WAKE_COUNT)};
    }
    qsort(row->wakers, row->waker_count, sizeof *row->wakers, compare_wakers);
}

/* The wait that its wake-ups mostly end, if that is of a kind whose other end is not known. */
static const struct wait_row *woken_wait(const struct thread_row *row)
{
    const struct wait_row *wait = row->wait_time_count ? row->wait_times->wait : NULL;
    if (!wait || wait->lock || wait->kind->state != STATE_FUTEX || wait->kind->id == WAIT_JOIN)
        return NULL;
    double blocked = 1 - row->shares[STATE_RUNNING] - row->shares[STATE_RUNNABLE];
    return row->wait_times->mean_threads >= MOST * blocked * row->mean_threads ? wait : NULL;
}

/* The stages of a pipeline often wait at one place in the code. This follows them to the first
 * waker that does not; NULL if they only wake each other. */
static const struct waker_row *first_outside(const struct wait_row *wait,
                                             const struct waker_row *waker)
{
    for (int hop = 0; hop < MAX_HOPS; hop++) {
        const struct thread_row *thread = waker->thread;
        if (!thread || thread_row_is_busy(thread) || woken_wait(thread) != wait)
            return waker;
        if (!thread->waker_count || thread->wakers->share < MOST)
            return NULL;
        waker = thread->wakers;
    }
    return NULL;
}

/* All the wake-ups of one wait. Its times are mean threads. */
struct woken {
    struct wait_row *wait;
    double all, by_watched, indirectly, wakes;
    const struct waker_row *process; /* the first waker outside the watch */
    double by_process;
    struct map threads; /* the watched wakers, as a set */
    share_list shares;  /* all of their time */
};

static void add_woken_thread(struct woken *woken, const struct thread_row *row)
{
    woken->all += row->wait_times->mean_threads;
    for (const struct waker_row *direct = row->wakers; direct < row->wakers + row->waker_count;
         direct++) {
        const struct waker_row *waker = first_outside(woken->wait, direct);
        double time = direct->share * row->wait_times->mean_threads;
        if (!waker || direct->share < NOTABLE_WAKER)
            continue;
        woken->wakes += direct->wakes;
        if (waker->name) {
            woken->process = woken->process ? woken->process : waker;
            woken->by_process += waker->pid == woken->process->pid ? time : 0;
        }
        if (!waker->thread)
            continue;
        woken->by_watched += time;
        woken->indirectly += waker != direct ? time : 0;
        if (map_get(&woken->threads, waker->thread->key))
            continue;
        map_put(&woken->threads, waker->thread->key, woken);
        STACK_TIME_EACH (stack_time, waker->thread)
            VEC_PUSH(woken->shares, (struct share){waker->thread, stack_time});
    }
}

static void conclude(struct builder *builder, const struct woken *woken)
{
    struct wait_row *wait = woken->wait;
    /* Threads that were never woken say nothing of who would wake them. */
    if (woken->wakes < MIN_WAKES || woken->all < MOST * wait->mean_threads)
        return;
    if (woken->by_process >= MOST * woken->all)
        wait->waking_process = woken->process;
    if (woken->by_watched < MOST * woken->all || !woken->shares.len)
        return;
    struct inferred *wakers = holder_shares_sum(builder, &woken->shares);
    wakers->traced = true;
    wakers->indirect = woken->indirectly > (1 - MOST) * woken->by_watched;
    /* In Go, one thread wakes another for any goroutine. */
    if (!wakers->goroutines && (wakers->threads == 1 || wakers->activity.share >= MOST))
        wait->wakers = wakers;
}

void builder_add_wakers(struct builder *builder)
{
    struct summary *summary = builder->summary;
    VEC(const struct thread_row *) rows = {0};
    VEC_EACH (thread, builder->history->threads) {
        const struct thread_row *row =
            (*thread)->wakes ? summary_thread(summary, (*thread)->serial) : NULL;
        if (!row)
            continue;
        add_waker_rows(builder, (*thread)->wakes, &summary->threads.at[row - summary->threads.at]);
        if (row->waker_count && woken_wait(row))
            VEC_PUSH(rows, row);
    }
    struct map by_wait = {0};
    VEC_EACH (row, rows) {
        const struct wait_row *wait = woken_wait(*row);
        struct woken *woken = map_get(&by_wait, wait->key);
        if (!woken) {
            map_put(&by_wait, wait->key, woken = NEW(struct woken));
            woken->wait = summary_writable_wait(summary, wait);
        }
        add_woken_thread(woken, *row);
    }
    size_t cursor = 0;
    for (struct woken *woken; (woken = map_next(&by_wait, &cursor));) {
        conclude(builder, woken);
        map_free(&woken->threads);
        VEC_FREE(woken->shares);
    }
    map_free_all(&by_wait);
    VEC_FREE(rows);
}

/* The one thread at the end of the wait's wake-ups; NULL if there is none. */
static const struct inferred *last_waker(const struct wait_row *wait)
{
    for (int hop = 0; hop < MAX_HOPS && wait->wakers; hop++) {
        const struct inferred *wakers = wait->wakers;
        wait = wakers->activity.wait;
        if (!wait || !wait->wakers)
            return wakers->threads == 1 ? wakers : NULL;
    }
    return NULL;
}

static void find_pacer(struct summary *summary)
{
    struct map sums = {0};
    VEC_EACH (wait, summary->waits) {
        const struct inferred *root = last_waker(*wait);
        if (!root)
            continue;
        double *sum = map_get(&sums, root->thread->key);
        if (!sum)
            map_put(&sums, root->thread->key, sum = NEW(double));
        *sum += (*wait)->mean_threads;
        if (*sum > summary->pacer.mean_threads && *sum >= MIN_BLOCKED_TASKS)
            summary->pacer = (struct pacer_row){root, *sum};
    }
    map_free_all(&sums);
}

/* How often the thread has woken each of the two groups that it wakes most. */
static void count_branches(const struct summary *summary, const struct thread_row *thread,
                           double wakes[2])
{
    const struct wait_row *waits[2] = {0};
    VEC_EACH (row, summary->threads) {
        const struct wait_row *wait = row->waker_count ? woken_wait(row) : NULL;
        if (!wait || row->wakers->thread != thread)
            continue;
        size_t at = waits[0] && waits[0]->site.key != wait->site.key;
        waits[at] = waits[at] ? waits[at] : wait;
        wakes[at] += waits[at]->site.key == wait->site.key ? row->wakers->wakes : 0;
    }
}

/* A slow stage in the middle of a pipeline wakes the stage before it and the one after it, once for
 * each item. If it sleeps, it cannot be told from a source of work that feeds two pools. */
static void doubt_between_queues(struct summary *summary)
{
    const struct inferred *root = summary->pacer.root;
    const struct wait_row *rest = root ? root->activity.wait : NULL;
    if (!rest || !wait_row_is_sleep(rest) || !wait_row_is_idle(rest) || wait_row_is_rest(rest))
        return;
    double wakes[2] = {0};
    count_branches(summary, root->thread, wakes);
    if (fmin(wakes[0], wakes[1]) < fmax(MIN_WAKES, IN_STEP * fmax(wakes[0], wakes[1])))
        return;
    VEC_EACH (entry, summary->waits) {
        struct wait_row *wait = *entry;
        const struct inferred *last = last_waker(wait);
        if (last && last->thread == root->thread && wait_row_is_open(wait) &&
            wait_row_is_idle(wait) && wait->because == BECAUSE_KIND)
            wait_row_judge(wait, IDLENESS_UNCLEAR, CAUSE_UNKNOWN_FUTEX, BECAUSE_BETWEEN_QUEUES);
    }
}

void builder_link_wakers(struct builder *builder)
{
    struct summary *summary = builder->summary;
    bool changed = false;
    VEC_EACH (wait, summary->waits) {
        changed |= (*wait)->wakers && !(*wait)->inferred;
        (*wait)->inferred = (*wait)->inferred ? (*wait)->inferred : (*wait)->wakers;
    }
    find_pacer(summary);
    doubt_between_queues(summary);
    if (!changed)
        return;
    wait_graph_free(&summary->graph);
    summary->graph = (struct wait_graph){0};
    builder_add_chains(builder);
}
