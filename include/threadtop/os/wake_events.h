/* The kernel's sched_waking tracepoint, on every CPU. It takes root or CAP_PERFMON. */
#pragma once

#include "threadtop/base/mem.h"
#include "threadtop/evidence/wake.h"

/* Ids are those of threadtop's own PID namespace. */
struct wake_event {
    nanos time; /* on the monotonic clock */
    pid_t tid;  /* 0 if it is not known in this namespace */
    enum waker_kind kind;
    pid_t waker, waker_pid;
};
typedef VEC(struct wake_event) wake_event_list;

struct wake_events;

/* NULL if the tracepoint cannot be used. Opening and closing take some milliseconds. */
struct wake_events *wake_events_open(void);
void wake_events_close(struct wake_events *events);

/* Traces until `duration` has passed, a ring is half full or `stop_fd` is readable. Replaces `list`
 * with all the wake-ups on the machine meanwhile, in order of time. */
void wake_events_trace(struct wake_events *events, nanos duration, int stop_fd,
                       wake_event_list *list);
/* Unhooks the tracepoint until the next trace. While it is hooked, even between traces, each
 * wake-up costs about a fifth of what a traced one does. */
void wake_events_rest(struct wake_events *events);
