#include "futex_wait.h"

#include <assert.h>
#include <string.h>
#include <unistd.h>

enum { PID_MAX_LIMIT = 1 << 22 }; /* as in the kernel's linux/threads.h */

/* Of the flags of the futex2 calls. They mark a private futex as futex(2) does. */
enum { FUTEX2_SIZE_BITS = 3, FUTEX2_32_BITS = 2, FUTEX2_FLAG_BITS = 0xff };

/* The kernel's struct futex_waitv, which is the same for 32-bit programs. */
struct waitv_element {
    uint64_t value, address;
    uint32_t flags, reserved;
};

/* futex(address, operation, value, timeout) */
static struct futex_wait parse_futex(const struct call *call)
{
    uint32_t operation = (uint32_t)call->args[1];
    return (struct futex_wait){
        .command = operation & FUTEX_CMD_MASK,
        .value = (uint32_t)call->args[2],
        .timed = call->args[3] != 0,
        .realtime = operation & FUTEX_CLOCK_REALTIME,
        .shared = !(operation & FUTEX_PRIVATE_FLAG),
    };
}

/* futex_wait(address, value, mask, flags, timeout). Decoders take FUTEX_WAIT_BITSET for the mark of
 * certain libraries, which do not make the futex2 calls, so those count as plain waits. */
static struct futex_wait parse_futex_wait(const struct call *call)
{
    return (struct futex_wait){.command = FUTEX_WAIT,
                               .value = (uint32_t)call->args[1],
                               .timed = call->args[4] != 0,
                               .shared = !(call->args[3] & FUTEX_PRIVATE_FLAG)};
}

/* futex_waitv(array, length, flags, timeout) */
static struct futex_wait parse_futex_waitv(const struct call *call)
{
    return (struct futex_wait){
        .command = FUTEX_WAIT, .listed = (uint32_t)call->args[1], .timed = call->args[3] != 0};
}

static struct futex_wait parse_arguments(const struct call *call)
{
    const char *name = call_name(call);
    if (name && strcmp(name, "futex_wait") == 0)
        return parse_futex_wait(call);
    if (name && strcmp(name, "futex_waitv") == 0)
        return parse_futex_waitv(call);
    return parse_futex(call);
}

struct futex_wait futex_wait_of(const struct call *call)
{
    struct futex_wait wait = parse_arguments(call);
    wait.address = call->args[0];
    wait.stack_pointer = call->sp;
    wait.pc = call->pc;
    wait.pointer_size = call->abi == ABI_I386 ? sizeof(uint32_t) : sizeof(uint64_t);
    return wait;
}

/* The call may have returned, so the element must pass the kernel's own checks. */
bool futex_wait_read_array(struct futex_wait *wait)
{
    struct waitv_element first;
    if (!memory_read_all(wait->memory, wait->address, &first, sizeof first) || first.reserved ||
        first.flags > FUTEX2_FLAG_BITS || (first.flags & FUTEX2_SIZE_BITS) != FUTEX2_32_BITS ||
        first.address % sizeof(uint32_t))
        return false;
    wait->address = first.address;
    wait->value = (uint32_t)first.value;
    wait->shared = !(first.flags & FUTEX_PRIVATE_FLAG);
    return true;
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
