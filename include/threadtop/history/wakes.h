/* Who has woken one thread, over time. */
#pragma once

#include "threadtop/evidence/sample.h"
#include "threadtop/history/time_series.h"

/* A thread with no id stands for all those that have no entry of their own. */
struct waker {
    enum waker_kind kind;
    uint64_t thread; /* its serial; 0 if it is not watched */
    pid_t pid, tid;  /* outside the watch, a whole process is one waker, and `tid` is 0 */
    char *name;      /* of that process; may be NULL */
    nanos seen_at;
};

/* The keys of `series` are WAKE_KEYS times the waker's index, plus one of these. */
enum { WAKE_COUNT, WAKE_WAITED, WAKE_KEYS };

struct wake_history {
    VEC(struct waker) wakers;
    struct time_series series;
};

/* `wakes` may be NULL. */
void wake_history_free(struct wake_history *wakes);
