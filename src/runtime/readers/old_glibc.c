/* The objects that glibc laid out differently before 2.25, as in RHEL 7, on 64-bit machines. Their
 * waiters expect a counter of wake-ups, so the value says nothing, and the layouts are too plain to
 * be looked for in other versions. The fields have glibc's names. glibc.c has the other objects. */
#include "glibc.h"
#include "glibc_layouts.h"
#include "runtime_ops.h"

#include <string.h>

/* Each `lock` below guards the structure's own fields, for a few instructions. */
struct old_condvar {
    uint32_t lock, futex;
    uint64_t total_seq, wakeup_seq,
        woken_seq; /* waits that have begun, been signalled, and ended */
    uint64_t mutex;
};

struct old_rwlock {
    uint32_t lock, nr_readers;
    uint32_t readers_wakeup, writer_wakeup; /* the futexes */
    uint32_t nr_readers_queued, nr_writers_queued;
    uint32_t writer, shared;
    uint32_t padding[4];
    uint32_t prefers_writer;
};

/* Before 2.23. */
struct old_barrier {
    uint32_t curr_event; /* finished rounds; the futex */
    uint32_t lock, left, init_count, private_flag;
};

static bool is_aligned(const struct futex_wait *wait)
{
    return wait->address % sizeof(uint64_t) == 0;
}

static bool is_count(uint32_t count)
{
    return count > 0 && count < MAX_COUNT;
}

static uint32_t sharing_of(const struct futex_wait *wait)
{
    return wait->shared ? GLIBC_SHARED : 0;
}

static bool is_untimed_wait(const struct futex_wait *wait)
{
    return wait->command == FUTEX_WAIT && !wait->timed;
}

/* The futex goes up with each wait and each signal. */
static bool is_used_condvar(const struct old_condvar *condvar)
{
    if (condvar->lock > LOCK_CONTENDED || !condvar->total_seq || !condvar->mutex ||
        condvar->total_seq - condvar->wakeup_seq >= MAX_COUNT ||
        condvar->wakeup_seq - condvar->woken_seq >= MAX_COUNT)
        return false;
    uint32_t error = condvar->futex - (uint32_t)(condvar->total_seq + condvar->wakeup_seq);
    return error == 0 || (condvar->lock && error + MAX_COUNT < 2 * MAX_COUNT);
}

static bool decode_condvar(const struct futex_wait *wait, struct futex_object *object)
{
    const size_t offset = offsetof(struct old_condvar, futex);
    struct old_condvar condvar;
    futex_wait_copy(wait, offset, &condvar, sizeof condvar);
    if (is_aligned(wait) || !is_used_condvar(&condvar))
        return false;
    object->resource.kind = RESOURCE_CONDVAR;
    object->resource.address -= offset;
    return true;
}

/* Without the flag, a shared one is any few small numbers. Its waiters' stacks tell what it is. */
static bool decode_barrier(const struct futex_wait *wait, struct futex_object *object)
{
    struct old_barrier barrier;
    futex_wait_copy(wait, 0, &barrier, sizeof barrier);
    if (!is_untimed_wait(wait) || !is_aligned(wait) || barrier.lock > LOCK_CONTENDED ||
        barrier.curr_event - wait->value >= MAX_COUNT || barrier.init_count < 2 ||
        barrier.init_count >= MAX_COUNT || !barrier.left || barrier.left > barrier.init_count ||
        wait->shared || barrier.private_flag != FUTEX_PRIVATE_FLAG)
        return false;
    object->resource.kind = RESOURCE_BARRIER;
    return true;
}

static bool is_rwlock(const struct old_rwlock *rwlock)
{
    ARRAY_EACH (word, rwlock->padding)
        if (*word)
            return false;
    if (rwlock->lock > LOCK_CONTENDED || rwlock->prefers_writer > 1 ||
        rwlock->nr_readers >= MAX_COUNT || rwlock->nr_readers_queued >= MAX_COUNT ||
        rwlock->nr_writers_queued >= MAX_COUNT)
        return false;
    if (rwlock->writer)
        return as_tid(rwlock->writer) && !rwlock->nr_readers;
    /* Without a writer, there are waiters only if a writer is among them. If the lock is free, one
     * has been woken. */
    return rwlock->nr_writers_queued && (rwlock->nr_readers || rwlock->writer_wakeup);
}

static bool decode_rwlock(const struct futex_wait *wait, struct futex_object *object)
{
    bool is_reader = is_aligned(wait);
    size_t offset = is_reader ? offsetof(struct old_rwlock, readers_wakeup)
                              : offsetof(struct old_rwlock, writer_wakeup);
    struct old_rwlock rwlock;
    futex_wait_copy(wait, offset, &rwlock, sizeof rwlock);
    if (!(wait->command == FUTEX_WAIT || wait->realtime) || rwlock.shared != sharing_of(wait) ||
        !(is_reader ? rwlock.nr_readers_queued : rwlock.nr_writers_queued) || !is_rwlock(&rwlock))
        return false;
    object->resource.kind = RESOURCE_RWLOCK;
    object->resource.address -= offset;
    object->owner = as_tid(rwlock.writer);
    object->read_locked = rwlock.nr_readers > 0;
    return true;
}

/* The layout is that of later versions, from 2.21 and in RHEL 7. The call is not. */
static bool decode_semaphore(const struct futex_wait *wait, struct futex_object *object)
{
    struct glibc_semaphore semaphore;
    futex_wait_copy(wait, 0, &semaphore, sizeof semaphore);
    if (!is_untimed_wait(wait) || wait->value != 0 || !is_aligned(wait) ||
        !is_count(semaphore.nwaiters) || semaphore.shared != sharing_of(wait))
        return false;
    object->resource.kind = RESOURCE_SEMAPHORE;
    return true;
}

/* glibc makes its own calls inline. Other code goes through syscall(2), which on x86-64 ends by
 * loading the sixth argument from the stack. */
static bool is_in_syscall_wrapper(const struct futex_wait *wait)
{
    static const uint8_t ending[] = {0x4c, 0x8b, 0x4c, 0x24, 0x08, 0x0f, 0x05};
    uint8_t code[sizeof ending];
    return memory_read_all(wait->memory, wait->pc - sizeof code, code, sizeof code) &&
           memcmp(code, ending, sizeof code) == 0;
}

/* A futex that has counted to 2 resembles a contended mutex's. So a barrier goes first, and an
 * rwlock's writers are told by their futex's alignment. Its readers could be mistaken only under a
 * writer whose id is a valid kind of mutex. */
static bool decode_futex(const struct futex_wait *wait, struct futex_object *object)
{
    if (futex_wait_is_32_bit(wait) || is_in_syscall_wrapper(wait))
        return false;
    return decode_barrier(wait, object) || (is_aligned(wait) && glibc_decode_mutex(wait, object)) ||
           decode_condvar(wait, object) || decode_rwlock(wait, object) ||
           decode_semaphore(wait, object);
}

const struct runtime_ops old_glibc_ops = {
    .modules = "libc-2.1* libc-2.20* libc-2.21* libc-2.22* libc-2.23* libc-2.24*",
    .sections = "__libc_thread_subfreeres", /* of a static program, up to 2.27 */
    .decode_futex = decode_futex,
};
