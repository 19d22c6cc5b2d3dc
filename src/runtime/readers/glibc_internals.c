/* The layouts are those of glibc's nptl/descr.h and malloc/malloc.c. */
#include "glibc_internals.h"

#include "threadtop/base/mem.h"

#include <string.h>

/* In pointers. */
enum {
    /* The join state is 107 pointers past the tid on x86-64, and 110 on i386. The descriptor goes
     * on well beyond this distance, so nothing that follows it can be taken for a part of it. */
    MAX_JOIN_STATE_DISTANCE = 128,
    TID_SPAN = 5, /* from the tid field to the end of the robust list's head */
    BIN_SIZE = 2, /* a bin is the head of a list: a forward and a back pointer */
};

enum { ARENA_BINS = 127 };

/* A thread descriptor's tid is followed by the kernel's struct robust_list_head, with a back
 * pointer in between on 64-bit machines. Positions are in pointers from the tid. */
struct robust_list_layout {
    size_t first_link, list, futex_offset;
    uint64_t mutex_futex_offset; /* the value of futex_offset, a constant of pthread_mutex_t */
};
static const struct robust_list_layout robust_list_64 = {
    .first_link = 1, .list = 2, .futex_offset = 3, .mutex_futex_offset = (uint64_t)-32};
static const struct robust_list_layout robust_list_32 = {
    .first_link = 1, .list = 1, .futex_offset = 2, .mutex_futex_offset = (uint32_t)-20};

/* The list is circular, so its links are never null. The descriptor's pointers to itself would be
 * a simpler check, but aarch64 has none. */
static bool has_robust_list(const struct futex_wait *wait, const uint8_t *tid_field)
{
    const struct robust_list_layout *layout =
        futex_wait_is_32_bit(wait) ? &robust_list_32 : &robust_list_64;
    return futex_wait_pointer(wait, tid_field, layout->first_link) &&
           futex_wait_pointer(wait, tid_field, layout->list) &&
           futex_wait_pointer(wait, tid_field, layout->futex_offset) == layout->mutex_futex_offset;
}

bool glibc_is_tid_field(const struct futex_wait *wait)
{
    uint8_t bytes[TID_SPAN * sizeof(uint64_t)];
    return wait->address % wait->pointer_size == 0 &&
           memory_read_all(wait->memory, wait->address, bytes, TID_SPAN * wait->pointer_size) &&
           has_robust_list(wait, bytes);
}

bool glibc_find_tid_before(const struct futex_wait *wait, uint32_t *tid)
{
    uint8_t bytes[MAX_JOIN_STATE_DISTANCE * sizeof(uint64_t)];
    size_t size = MAX_JOIN_STATE_DISTANCE * wait->pointer_size;
    uint64_t end = wait->address - wait->address % wait->pointer_size;
    if (!memory_read_all(wait->memory, end - size, bytes, size))
        return false;
    for (size_t i = 0; i + TID_SPAN <= MAX_JOIN_STATE_DISTANCE; i++) {
        const uint8_t *field = bytes + i * wait->pointer_size;
        if (has_robust_list(wait, field)) {
            memcpy(tid, field, sizeof *tid);
            return true;
        }
    }
    return false;
}

/* Both pointers of an empty bin hold its address less two pointers, where a chunk would begin. */
static bool is_empty_bin(const struct futex_wait *wait, const uint8_t *bin, uint64_t address)
{
    uint64_t chunk = address - 2 * wait->pointer_size;
    return futex_wait_pointer(wait, bin, 0) == chunk && futex_wait_pointer(wait, bin, 1) == chunk;
}

/* No chunk size maps to the last bin, so it is always empty, and no bin follows it. */
bool glibc_is_arena(const struct futex_wait *wait)
{
    static const struct {
        size_t pointer_size, bytes_before_bins;
    } layouts[] = {
        {8, 112}, /* 2.27 to 2.42 */
        {4, 64},  /* the same */
        {8, 24},  /* from 2.43, which has no fast bins */
        {4, 16},  /* the same */
        {8, 104}, /* before 2.27 */
    };
    size_t bin_size = BIN_SIZE * wait->pointer_size;
    ARRAY_EACH (layout, layouts) {
        uint8_t bins[sizeof(uint64_t) * BIN_SIZE * 2];
        uint64_t last = wait->address + layout->bytes_before_bins + (ARENA_BINS - 1) * bin_size;
        if (layout->pointer_size == wait->pointer_size &&
            memory_read_all(wait->memory, last, bins, 2 * bin_size) &&
            is_empty_bin(wait, bins, last) && !is_empty_bin(wait, bins + bin_size, last + bin_size))
            return true;
    }
    return false;
}
