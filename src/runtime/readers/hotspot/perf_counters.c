#include "perf_counters.h"

#include <string.h>

enum { MAX_ENTRIES = 4096, MAX_NAME = 64, TYPE_LONG = 'J' };

#define MAGIC UINT32_C(0xc0c0feca) /* the bytes ca fe c0 c0 */
#define COLLECTOR_PREFIX "sun.gc.collector."
#define MAX_SECONDS 1e9

/* The format of hsperfdata files, version 2. */
struct prologue {
    uint32_t magic;
    uint8_t byte_order, major_version, minor_version, accessible;
    uint32_t used, overflow;
    uint64_t modified;
    uint32_t first_entry, entry_count;
};

struct entry {
    uint32_t size, name_offset, vector_length;
    uint8_t type, flags, units, variability;
    uint32_t data_offset;
};

static void note_collector(struct perf_counters *counters, const char *name, uint64_t address)
{
    unsigned index = (unsigned)(*name - '0');
    if (index >= MAX_COLLECTORS)
        return;
    struct collector_counters *collector = &counters->collectors[index];
    if (strcmp(name + 1, ".time") == 0)
        collector->time = address;
    else if (strcmp(name + 1, ".lastEntryTime") == 0)
        collector->last_entry = address;
    else if (strcmp(name + 1, ".lastExitTime") == 0)
        collector->last_exit = address;
}

static void note_counter(struct perf_counters *counters, const char *name, uint64_t address)
{
    if (strcmp(name, "sun.os.hrt.frequency") == 0)
        counters->frequency = address;
    else if (strcmp(name, "java.cls.unloadedClasses") == 0)
        counters->unloaded_classes = address;
    else if (strcmp(name, "sun.rt.safepointTime") == 0)
        counters->safepoint_time = address;
    else if (strncmp(name, COLLECTOR_PREFIX, strlen(COLLECTOR_PREFIX)) == 0)
        note_collector(counters, name + strlen(COLLECTOR_PREFIX), address);
}

void perf_counters_find(struct perf_counters *counters, struct jvm *jvm)
{
    uint64_t start = jvm_word(jvm, jvm->vm.perf_prologue_at);
    struct prologue prologue;
    block_cache_read(&jvm->cache, start, &prologue, sizeof prologue);
    uint32_t count = prologue.magic == MAGIC ? prologue.entry_count : 0;
    uint64_t at = start + prologue.first_entry;
    for (uint32_t i = 0; i < count && i < MAX_ENTRIES; i++) {
        struct entry entry;
        char name[MAX_NAME];
        if (!block_cache_read(&jvm->cache, at, &entry, sizeof entry))
            break;
        if (entry.type == TYPE_LONG &&
            block_cache_string(&jvm->cache, at + entry.name_offset, name, sizeof name))
            note_counter(counters, name, at + entry.data_offset);
        at += entry.size;
    }
    jvm_recover(jvm);
}

static uint64_t value_of(struct jvm *jvm, uint64_t counter)
{
    return counter ? jvm_word(jvm, counter) : 0;
}

/* A pause is counted only when it ends, and may last for seconds. So the time since it was first
 * seen is added meanwhile. */
static nanos unfinished_pause(struct perf_counters *counters, struct jvm *jvm)
{
    uint64_t entry = 0;
    ARRAY_EACH (collector, counters->collectors)
        if (value_of(jvm, collector->last_entry) > value_of(jvm, collector->last_exit))
            entry = value_of(jvm, collector->last_entry);
    if (!entry || entry != counters->pause_entry)
        counters->pause_seen = jvm->now;
    counters->pause_entry = entry;
    return jvm->now - counters->pause_seen;
}

nanos perf_counters_gc_pause(struct perf_counters *counters, struct jvm *jvm, bool by_safepoints)
{
    double frequency = (double)value_of(jvm, counters->frequency), ticks = 0;
    if (by_safepoints)
        ticks = (double)value_of(jvm, counters->safepoint_time);
    else
        ARRAY_EACH (collector, counters->collectors)
            ticks += (double)value_of(jvm, collector->time);
    if (jvm_torn(jvm) || frequency <= 0 || ticks / frequency > MAX_SECONDS)
        return -1;
    nanos pause = nanos_of(ticks / frequency);
    if (!by_safepoints)
        pause += unfinished_pause(counters, jvm);
    if (pause > counters->reported)
        counters->reported = pause;
    return counters->reported;
}
