/* What languages' runtimes have said over time: goroutines, and pauses for garbage collection. */
#pragma once

#include "threadtop/history/wait.h"

/* The keys of a group's `series`, in goroutine-seconds. */
enum {
    GOROUTINES_ALL,
    GOROUTINES_JUDGED, /* of which it is known whether they ran ... */
    GOROUTINES_PARKED, /* ... and which did not */
};

/* One group of goroutines. Its last reading stands from its process's `groups_since` on, and is not
 * in `series` yet. */
struct goroutine_history {
    uint64_t key;
    struct goroutine_group last; /* its strings belong to the history; `count` may be 0 */
    struct arena text;
    const struct wait *wait; /* NULL unless they are the program's own, in a known wait */
    struct time_series series;
    nanos seen_at; /* when it last had members */
};

/* The keys of a runtime's `series`, in seconds. */
enum {
    RUNTIME_GC_READ,  /* in which the collector's pauses were read */
    RUNTIME_GC_PAUSE, /* in those pauses */
    RUNTIME_QUEUEING, /* in which several goroutines were runnable */
};

/* Of one process. All zeros is one that has not been read. */
struct runtime_history {
    bool read;
    nanos read_at, read_before; /* the last two readings */
    nanos groups_since;
    nanos first_read_at, first_since; /* the same for the first reading */
    struct runtime_sample last;
    struct time_series series;
    VEC(struct goroutine_history *) groups;
    struct map groups_by_key;
};

void runtime_history_free(struct runtime_history *runtime);
