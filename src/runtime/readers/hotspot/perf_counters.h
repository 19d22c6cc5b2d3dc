/* The counters that the JVM keeps for jstat. It has none with -XX:-UsePerfData. */
#pragma once

#include "jvm.h"

enum { MAX_COLLECTORS = 4 };

/* The addresses of the counters' values; 0 for one that the JVM lacks. */
struct perf_counters {
    uint64_t frequency;
    uint64_t unloaded_classes;
    uint64_t safepoint_time;
    struct collector_counters {
        uint64_t time, last_entry, last_exit;
    } collectors[MAX_COLLECTORS];

    /* The pause that was under way at the last reading, and when it was first seen. */
    uint64_t pause_entry;
    nanos pause_seen;
    nanos reported;
};

void perf_counters_find(struct perf_counters *counters, struct jvm *jvm);
/* The time so far in the collector's pauses; -1 if it is not known. With `by_safepoints` it is that
 * in all safepoints, for a collector whose own counters include concurrent work. */
nanos perf_counters_gc_pause(struct perf_counters *counters, struct jvm *jvm, bool by_safepoints);
