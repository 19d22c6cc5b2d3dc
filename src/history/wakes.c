#include "feed.h"

/* A thread keeps this many wakers apart. One that has not woken it for this long gives its entry up
 * to a new one, so that threads which come and go do not fill them all for good. */
enum { MAX_WAKERS = 16, OTHERS = 0 };
#define STALE_AFTER (5 * SECOND)

void wake_history_free(struct wake_history *wakes)
{
    if (!wakes)
        return;
    VEC_EACH (waker, wakes->wakers)
        free(waker->name);
    VEC_FREE(wakes->wakers);
    time_series_free(&wakes->series);
    free(wakes);
}

static struct waker waker_of(const struct history *history, const struct wake_sample *wake)
{
    const struct thread *thread = map_get(&history->live_threads, (uint64_t)wake->waker);
    if (thread)
        return (struct waker){
            .thread = thread->serial, .pid = thread->process->pid, .tid = thread->tid};
    /* A watched process's thread that has exited counts among the others. */
    return (struct waker){.kind = wake->kind, .pid = wake->name ? wake->waker_pid : 0};
}

static void merge_into_others(struct wake_history *wakes, size_t index)
{
    VEC_EACH (bucket, wakes->series.buckets)
        if (bucket->key / WAKE_KEYS == index)
            bucket->key = OTHERS * WAKE_KEYS + bucket->key % WAKE_KEYS;
    free(wakes->wakers.at[index].name);
}

static size_t index_of(struct wake_history *wakes, struct waker waker, const char *name, nanos now)
{
    size_t oldest = OTHERS;
    for (size_t i = 0; i < wakes->wakers.len; i++) {
        const struct waker *known = &wakes->wakers.at[i];
        if (known->kind == waker.kind && known->thread == waker.thread && known->pid == waker.pid)
            return i;
        oldest = oldest == OTHERS || known->seen_at < wakes->wakers.at[oldest].seen_at ? i : oldest;
    }
    if (wakes->wakers.len == MAX_WAKERS && now - wakes->wakers.at[oldest].seen_at < STALE_AFTER)
        return OTHERS;
    waker.name = waker.pid && !waker.thread ? mem_strdup(name) : NULL;
    if (wakes->wakers.len < MAX_WAKERS) {
        VEC_PUSH(wakes->wakers, waker);
        return wakes->wakers.len - 1;
    }
    merge_into_others(wakes, oldest);
    wakes->wakers.at[oldest] = waker;
    return oldest;
}

void wakes_add(struct history *history, const struct wake_sample *wake)
{
    struct thread *thread = map_get(&history->live_threads, (uint64_t)wake->tid);
    if (!thread)
        return;
    if (!thread->wakes) {
        thread->wakes = NEW(struct wake_history);
        thread->wakes->series.resolution = history->resolution;
        VEC_PUSH(thread->wakes->wakers, (struct waker){0});
    }
    struct wake_history *wakes = thread->wakes;
    struct range span = {history->tick.previous, history->tick.now};
    size_t index = index_of(wakes, waker_of(history, wake), wake->name, span.to);
    wakes->wakers.at[index].seen_at = span.to;
    uint32_t key = (uint32_t)index * WAKE_KEYS;
    time_series_add(&wakes->series, span, key + WAKE_COUNT, wake->count);
    time_series_add(&wakes->series, span, key + WAKE_WAITED, seconds_of(wake->waited));
}
