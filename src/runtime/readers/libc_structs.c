/* The layouts are those of glibc's nptl/descr.h and malloc/malloc.c, and of musl's pthread_impl.h.
 * Offsets count pointers unless they say bytes. Targets are little-endian. */
#include "threadtop/runtime/libc_structs.h"

#include "threadtop/base/mem.h"

#include <string.h>

enum {
    /* The join state is 107 pointers past the tid on x86-64, and 110 on i386. The descriptor goes
     * on well beyond this distance, so nothing that follows it can be taken for a part of it. */
    GLIBC_MAX_JOIN_STATE_DISTANCE = 128,
    /* From the tid field to the end of the robust list's head. */
    GLIBC_TID_SPAN = 5,

    /* The descriptor begins with its own address, this far before the tid field. */
    MUSL_MIN_TID_OFFSET = 4,
    MUSL_MAX_TID_OFFSET = 7,

    /* Each bin is the head of a list: a forward and a back pointer. */
    ARENA_BINS = 127,
};

static bool read_all(const struct memory_reader *memory, uint64_t address, void *buffer,
                     size_t size)
{
    return memory->read(memory->context, address, buffer, size) == size;
}

static uint64_t pointer_at(const struct memory_reader *memory, const uint8_t *bytes, size_t index)
{
    uint64_t pointer = 0;
    memcpy(&pointer, bytes + index * memory->pointer_size, memory->pointer_size);
    return pointer;
}

/* The tid is followed by the kernel's struct robust_list_head, with a back pointer in between on
 * 64-bit machines. The list is circular, and its futex_offset is a constant of pthread_mutex_t.
 * The descriptor's pointers to itself would not do: aarch64 has none. */
static bool has_robust_list(const struct memory_reader *memory, const uint8_t *tid_field)
{
    bool wide = memory->pointer_size == sizeof(uint64_t);
    size_t head = wide ? 2 : 1;
    uint64_t first_link = pointer_at(memory, tid_field, 1);
    uint64_t list = pointer_at(memory, tid_field, head);
    uint64_t futex_offset = pointer_at(memory, tid_field, head + 1);
    return first_link && list && futex_offset == (wide ? (uint64_t)-32 : (uint32_t)-20);
}

bool glibc_is_tid_field(const struct memory_reader *memory, uint64_t address)
{
    uint8_t bytes[GLIBC_TID_SPAN * sizeof(uint64_t)];
    return address % memory->pointer_size == 0 &&
           read_all(memory, address, bytes, GLIBC_TID_SPAN * memory->pointer_size) &&
           has_robust_list(memory, bytes);
}

bool glibc_find_tid_before(const struct memory_reader *memory, uint64_t address, pid_t *tid)
{
    uint8_t bytes[GLIBC_MAX_JOIN_STATE_DISTANCE * sizeof(uint64_t)];
    size_t size = GLIBC_MAX_JOIN_STATE_DISTANCE * memory->pointer_size;
    if (!read_all(memory, address - address % memory->pointer_size - size, bytes, size))
        return false;
    for (size_t i = 0; i + GLIBC_TID_SPAN <= GLIBC_MAX_JOIN_STATE_DISTANCE; i++) {
        const uint8_t *field = bytes + i * memory->pointer_size;
        if (has_robust_list(memory, field)) {
            memcpy(tid, field, sizeof *tid);
            return true;
        }
    }
    return false;
}

bool musl_is_tid_field(const struct memory_reader *memory, uint64_t address)
{
    uint8_t bytes[MUSL_MAX_TID_OFFSET * sizeof(uint64_t)];
    size_t size = MUSL_MAX_TID_OFFSET * memory->pointer_size;
    uint64_t start = address - size;
    if (!read_all(memory, start, bytes, size))
        return false;
    for (size_t i = 0; i <= MUSL_MAX_TID_OFFSET - MUSL_MIN_TID_OFFSET; i++)
        if (pointer_at(memory, bytes, i) == start + i * memory->pointer_size)
            return true;
    return false;
}

/* Both pointers of an empty bin hold its address less two pointers, where a chunk would begin. */
static bool is_empty_bin(const struct memory_reader *memory, const uint8_t *bin, uint64_t address)
{
    uint64_t chunk = address - 2 * memory->pointer_size;
    return pointer_at(memory, bin, 0) == chunk && pointer_at(memory, bin, 1) == chunk;
}

/* No chunk size maps to the last bin, so it is always empty, and no bin follows it. */
bool glibc_is_arena(const struct memory_reader *memory, uint64_t address)
{
    static const struct {
        size_t pointer_size, bytes_before_bins;
    } layouts[] = {
        {8, 112}, /* 2.27 to 2.42 */
        {4, 64},
        {8, 24}, /* from 2.43, which has no fast bins */
        {4, 16},
    };
    size_t bin_size = 2 * memory->pointer_size;
    ARRAY_EACH (layout, layouts) {
        uint8_t bytes[4 * sizeof(uint64_t)];
        uint64_t last = address + layout->bytes_before_bins + (ARENA_BINS - 1) * bin_size;
        if (layout->pointer_size == memory->pointer_size &&
            read_all(memory, last, bytes, 2 * bin_size) && is_empty_bin(memory, bytes, last) &&
            !is_empty_bin(memory, bytes + bin_size, last + bin_size))
            return true;
    }
    return false;
}
