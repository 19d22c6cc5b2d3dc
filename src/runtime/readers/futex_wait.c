#include "futex_wait.h"

#include <assert.h>
#include <string.h>
#include <unistd.h>

enum { PID_MAX_LIMIT = 1 << 22 }; /* as in the kernel's linux/threads.h */

struct futex_wait futex_wait_of(const struct call *call)
{
    uint32_t operation = (uint32_t)call->args[1];
    return (struct futex_wait){
        .address = call->args[0],
        .command = operation & FUTEX_CMD_MASK,
        .value = (uint32_t)call->args[2],
        .timed = call->args[3] != 0,
        .realtime = operation & FUTEX_CLOCK_REALTIME,
        .shared = !(operation & FUTEX_PRIVATE_FLAG),
        .stack_pointer = call->sp,
        .pointer_size = call->abi == ABI_I386 ? sizeof(uint32_t) : sizeof(uint64_t),
    };
}

/* Reads the window from `before` bytes before the futex. */
static bool read_window_from(struct futex_wait *wait, size_t before)
{
    uint8_t *start = wait->window + FUTEX_WINDOW_BEFORE - before;
    memset(wait->window, 0, sizeof wait->window);
    return memory_read(wait->memory, wait->address - before, start, before + FUTEX_WINDOW_FROM) >
           before;
}

bool futex_wait_read_window(struct futex_wait *wait)
{
    if (read_window_from(wait, FUTEX_WINDOW_BEFORE))
        return true;
    /* The previous page may be unmapped. */
    size_t in_page = wait->address % (size_t)sysconf(_SC_PAGESIZE);
    return in_page < FUTEX_WINDOW_BEFORE && read_window_from(wait, in_page);
}

void futex_wait_copy(const struct futex_wait *wait, size_t futex_offset, void *structure,
                     size_t size)
{
    assert(futex_offset <= FUTEX_WINDOW_BEFORE && size <= futex_offset + FUTEX_WINDOW_FROM);
    memcpy(structure, wait->window + FUTEX_WINDOW_BEFORE - futex_offset, size);
}

uint64_t futex_wait_pointer(const struct futex_wait *wait, const uint8_t *array, size_t index)
{
    uint64_t pointer = 0;
    memcpy(&pointer, array + index * wait->pointer_size, wait->pointer_size);
    return pointer;
}

pid_t as_tid(uint32_t value)
{
    return value <= PID_MAX_LIMIT ? (pid_t)value : 0;
}
