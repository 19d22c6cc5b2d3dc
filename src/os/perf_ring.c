#include "threadtop/os/perf_ring.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

int perf_open(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
    attributes->size = sizeof *attributes;
    return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

bool perf_ring_map(struct perf_ring *ring, int fd, size_t max_bytes, size_t min_bytes)
{
    *ring = (struct perf_ring){0};
    for (ring->size = max_bytes; ring->size >= min_bytes && ring->size >= page_size();
         ring->size /= 2) {
        ring->page =
            mmap(NULL, page_size() + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (ring->page != MAP_FAILED)
            return true;
    }
    return false;
}

void perf_ring_unmap(const struct perf_ring *ring)
{
    munmap(ring->page, page_size() + ring->size);
}

/* Copies the bytes at the ring's tail, which may wrap around its end. */
static void copy_from_ring(const struct perf_ring *ring, void *to, size_t size)
{
    const uint8_t *data = (const uint8_t *)ring->page + page_size();
    size_t offset = ring->tail % ring->size;
    size_t before_end = size < ring->size - offset ? size : ring->size - offset;
    memcpy(to, data + offset, before_end);
    memcpy((uint8_t *)to + before_end, data, size - before_end);
}

/* Frees the space before `position` for the kernel. */
static void advance_tail(struct perf_ring *ring, uint64_t position)
{
    ring->tail = position;
    __atomic_store_n(&ring->page->data_tail, position, __ATOMIC_RELEASE);
}

void perf_ring_begin(struct perf_ring *ring)
{
    ring->end = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

void perf_ring_skip(struct perf_ring *ring)
{
    advance_tail(ring, ring->end);
}

bool perf_ring_next_sample(struct perf_ring *ring, perf_record *record)
{
    while (ring->tail < ring->end) {
        struct perf_event_header header;
        copy_from_ring(ring, &header, sizeof header);
        if (!header.size) {
            perf_ring_skip(ring);
            return false;
        }
        copy_from_ring(ring, VEC_RESERVE(*record, header.size), header.size);
        record->len = header.size;
        advance_tail(ring, ring->tail + header.size);
        if (header.type == PERF_RECORD_SAMPLE)
            return true;
    }
    return false;
}
