/* A perf event's ring buffer, from which records are consumed in order. */
#pragma once

#include "threadtop/base/mem.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct perf_ring {
    struct perf_event_mmap_page *page; /* the mapping alone keeps the event open */
    size_t size;                       /* of the data, which follows that page */
    uint64_t tail, end;                /* positions in the data: read so far, and to read up to */
};

typedef VEC(uint8_t) perf_record;

/* Either `tid` or `cpu` is -1. Returns a descriptor, or -1 and sets errno. */
int perf_open(struct perf_event_attr *attributes, pid_t tid, int cpu);
/* Maps the largest ring that the limits on locked memory allow. Sizes are powers of two. */
bool perf_ring_map(struct perf_ring *ring, int fd, size_t max_bytes, size_t min_bytes);
void perf_ring_unmap(const struct perf_ring *ring);

/* Makes the records that have been written so far the ones to be read. */
void perf_ring_begin(struct perf_ring *ring);
/* Skips the rest of them. */
void perf_ring_skip(struct perf_ring *ring);
/* Copies the next PERF_RECORD_SAMPLE, with its header; false if none is left. */
bool perf_ring_next_sample(struct perf_ring *ring, perf_record *record);
