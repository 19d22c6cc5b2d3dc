/* The reader of one HotSpot JVM. doc/java.md says what it reads. */
#pragma once

#include "lock_ids.h"
#include "perf_counters.h"
#include "stack_walk.h"

struct hotspot_reader {
    struct jvm jvm;
    struct metadata metadata;
    struct code_cache code;
    struct heap heap;
    struct threads threads;
    struct lock_ids lock_ids;
    struct perf_counters counters;
    uint64_t virtual_thread_class; /* 0 if the JVM has none */

    /* The cached classes and code are good while `unload_count` stays, and until they expire. */
    uint64_t unload_count;
    nanos caches_expire;
};

/* Starts a reading: forgets the memory of the last one, and whatever may have become stale. */
void hotspot_begin_reading(struct hotspot_reader *reader);

enum attach_result hotspot_attach(const struct language_host *host, void **attached);
void hotspot_detach(void *attached);
bool hotspot_read_process(void *attached, struct process_reading *reading);
