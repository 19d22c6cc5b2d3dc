/* A futex wait as the runtimes' decoders see it. Targets are little-endian. */
#pragma once

#include "threadtop/evidence/syscalls.h"
#include "threadtop/os/memory.h"

#include <linux/futex.h>
#include <sys/types.h>

enum {
    LOCK_CONTENDED = 2,  /* the usual futex lock is 0 if free, 1 if held, 2 if held and awaited */
    MAX_COUNT = 1 << 16, /* more waiters or recursions than any real object has */
    /* The memory that is read along with the futex, in bytes before and from its address. */
    FUTEX_WINDOW_BEFORE = 16,
    FUTEX_WINDOW_FROM = 48,
};

struct futex_wait {
    uint64_t address;
    uint32_t command; /* FUTEX_WAIT or the like, without flags */
    uint32_t value;   /* that the waiter expected */
    bool timed, realtime, shared;
    bool repeated;   /* the thread has been woken, and has come back to wait for the same value */
    uint32_t listed; /* for futex_waitv, how many futexes its array has; else 0 */
    uint64_t stack_pointer, pc;
    size_t pointer_size;         /* 4 or 8 */
    const struct memory *memory; /* for what lies outside the window */
    uint8_t window[FUTEX_WINDOW_BEFORE + FUTEX_WINDOW_FROM];
};

/* Parses the call. The window is not read yet. For futex_waitv, `address` is its array's. */
struct futex_wait futex_wait_of(const struct call *call);
/* Makes it a wait on the first futex of futex_waitv's array; false if the array is gone. */
bool futex_wait_read_array(struct futex_wait *wait);
/* Returns false if the futex itself cannot be read. Unmapped bytes around it read as 0. */
bool futex_wait_read_window(struct futex_wait *wait);

/* Copies a structure that has the futex `futex_offset` bytes from its start out of the window. */
void futex_wait_copy(const struct futex_wait *wait, size_t futex_offset, void *structure,
                     size_t size);

static inline bool futex_wait_is_32_bit(const struct futex_wait *wait)
{
    return wait->pointer_size == sizeof(uint32_t);
}

/* Element `index` of an array of the target's pointers. */
uint64_t futex_wait_pointer(const struct futex_wait *wait, const uint8_t *array, size_t index);

/* The value, if it can be a thread id; otherwise 0. */
pid_t as_tid(uint32_t value);
