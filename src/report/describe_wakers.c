/* Words for who wakes a thread. */
#include "sentence.h"
#include "threadtop/report/describe.h"

const char *describe_waker_kind(const struct waker_row *waker)
{
    if (waker->kind == WAKER_THREAD)
        return waker->name ? "process" : "thread";
    return waker->is_timer ? "timer" : "interrupt";
}

const char *describe_waker(const struct waker_row *waker, struct arena *arena)
{
    if (waker->thread)
        return describe_thread(waker->thread, arena);
    if (waker->name)
        return arena_printf(arena, "%s (pid %d)", waker->name, waker->pid);
    if (waker->kind == WAKER_THREAD)
        return waker->tid ? arena_printf(arena, "thread %d", waker->tid) : "other threads";
    if (waker->kind == WAKER_SOFT_INTERRUPT)
        return "a soft interrupt, as from the network or a disk";
    return waker->is_timer ? "a timer" : "an interrupt, as from a disk or a timer";
}

const char *describe_pacer(const struct summary *summary, struct arena *arena)
{
    const struct inferred *root = summary->pacer.root;
    if (!root)
        return NULL;
    return arena_printf(arena, "%s, which %s, sets the pace of %s",
                        describe_thread(root->thread, arena),
                        describe_activity(&root->activity, arena),
                        sentence_threads(summary->pacer.mean_threads, NULL, arena));
}
