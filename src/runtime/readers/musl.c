/* The musl C library. The layouts are those of its src/internal/pthread_impl.h and src/thread. */
#include "runtime_ops.h"

enum {
    MUTEX_ROBUST = 4,
    MUTEX_TYPES_WITH_OWNER = 7, /* recursive, error-checking and robust */
    MUTEX_TYPE_BITS = 15 | 128, /* those, priority inheritance and sharing */
    MUTEX_BUSY = 16,            /* EBUSY, which a plain mutex holds in place of an owner */
    /* A waiter on a private condition variable sleeps on a word in its own stack frame. */
    MAX_WAITER_DISTANCE = 4096,
    /* A thread descriptor begins with its own address, this many pointers before the tid. */
    MIN_TID_OFFSET = 4,
    MAX_TID_OFFSET = 7,
};

#define SEMAPHORE_AWAITED 0x80000000U
#define LOCKED_AND_AWAITED UINT32_MAX /* an rwlock that a writer holds, or an older semaphore */

/* The start of pthread_mutex_t. */
struct musl_mutex {
    uint32_t type, lock, waiters;
    uint32_t padding; /* on 64-bit machines */
};

struct musl_semaphore {
    uint32_t value, waiters, private_flag;
};

struct musl_rwlock {
    uint32_t lock, waiters, shared;
    uint32_t unused[5];
};

/* The part of struct pthread that pthread_join waits on. */
struct musl_thread {
    uint32_t tid, errno_value, detach_state;
};

static bool is_tid_field(const struct futex_wait *wait, uint64_t address)
{
    uint8_t pointers[MAX_TID_OFFSET * sizeof(uint64_t)];
    size_t size = MAX_TID_OFFSET * wait->pointer_size;
    uint64_t start = address - size;
    if (!memory_read_all(wait->memory, start, pointers, size))
        return false;
    for (size_t i = 0; i <= MAX_TID_OFFSET - MIN_TID_OFFSET; i++)
        if (futex_wait_pointer(wait, pointers, i) == start + i * wait->pointer_size)
            return true;
    return false;
}

static bool decode_join(const struct futex_wait *wait, struct futex_object *object)
{
    const size_t offset = offsetof(struct musl_thread, detach_state);
    struct musl_thread thread;
    futex_wait_copy(wait, offset, &thread, sizeof thread);
    if (!as_tid(thread.tid) || !is_tid_field(wait, wait->address - offset))
        return false;
    object->resource.kind = RESOURCE_JOIN;
    object->joined = as_tid(thread.tid);
    return true;
}

static bool decode_condvar(const struct futex_wait *wait, struct futex_object *object)
{
    if (wait->address - wait->stack_pointer >= MAX_WAITER_DISTANCE)
        return false;
    object->resource.kind = RESOURCE_CONDVAR;
    return true;
}

static bool decode_semaphore(const struct futex_wait *wait, struct futex_object *object)
{
    struct musl_semaphore semaphore;
    futex_wait_copy(wait, 0, &semaphore, sizeof semaphore);
    if (wait->value != SEMAPHORE_AWAITED &&
        !(wait->value == LOCKED_AND_AWAITED && semaphore.private_flag == FUTEX_PRIVATE_FLAG))
        return false;
    object->resource.kind = RESOURCE_SEMAPHORE;
    return true;
}

/* A shared one cannot be told from a shared semaphore. */
static bool decode_rwlock(const struct futex_wait *wait, struct futex_object *object)
{
    struct musl_rwlock rwlock;
    futex_wait_copy(wait, 0, &rwlock, sizeof rwlock);
    if (wait->value != LOCKED_AND_AWAITED || wait->shared || !rwlock.waiters ||
        rwlock.waiters >= MAX_COUNT)
        return false;
    object->resource.kind = RESOURCE_RWLOCK;
    return true;
}

/* The word counts readers as an internal lock's counts waiters, so the rest of the structure must
 * match too. */
static bool decode_read_locked(const struct futex_wait *wait, struct futex_object *object)
{
    struct musl_rwlock rwlock;
    futex_wait_copy(wait, 0, &rwlock, sizeof rwlock);
    uint32_t readers = wait->value & ~FUTEX_WAITERS;
    if (!readers || wait->address % wait->pointer_size || readers >= MAX_COUNT || !rwlock.waiters ||
        rwlock.waiters >= MAX_COUNT || rwlock.shared != (wait->shared ? FUTEX_PRIVATE_FLAG : 0))
        return false;
    ARRAY_EACH (word, rwlock.unused)
        if (*word)
            return false;
    readers = rwlock.lock & ~FUTEX_WAITERS;
    object->resource.kind = RESOURCE_RWLOCK;
    object->read_locked = readers && readers < MAX_COUNT;
    return true;
}

/* A mutex, an rwlock that readers hold, or else one of the library's internal locks. */
static bool decode_lock(const struct futex_wait *wait, struct futex_object *object)
{
    const size_t offset = offsetof(struct musl_mutex, lock);
    struct musl_mutex mutex;
    futex_wait_copy(wait, offset, &mutex, sizeof mutex);
    uint32_t holder = wait->value & FUTEX_TID_MASK;
    bool has_owner = mutex.type & MUTEX_TYPES_WITH_OWNER;
    /* A thread that exits marks the mutexes that it holds, and they stay locked. */
    bool died = has_owner && wait->value == (FUTEX_WAITERS | FUTEX_OWNER_DIED);
    if (!(wait->value & FUTEX_WAITERS) || !(as_tid(holder) || died))
        return false;
    if (mutex.type & ~(uint32_t)MUTEX_TYPE_BITS || mutex.waiters >= MAX_COUNT ||
        (has_owner ? mutex.padding : holder != MUTEX_BUSY)) {
        if (!decode_read_locked(wait, object))
            object->resource.kind = RESOURCE_LOCK;
        return true;
    }
    object->resource.kind = RESOURCE_MUTEX;
    object->resource.address -= offset;
    object->owner_died = died && mutex.lock == wait->value && !(mutex.type & MUTEX_ROBUST);
    /* An internal lock keeps a count where a mutex keeps its owner, so require a full match. */
    if (has_owner && mutex.waiters)
        object->owner = as_tid(mutex.lock & FUTEX_TID_MASK);
    return true;
}

static bool decode_futex(const struct futex_wait *wait, struct futex_object *object)
{
    if (wait->command != FUTEX_WAIT)
        return false;
    if (wait->value == LOCK_CONTENDED)
        return decode_join(wait, object) || decode_condvar(wait, object);
    return decode_semaphore(wait, object) || decode_rwlock(wait, object) ||
           decode_lock(wait, object);
}

const struct runtime_ops musl_ops = {
    .modules = "ld-musl* libc.musl* libc.so",
    /* Linked statically, it leaves no section or note. */
    .assume = ASSUME_WITHOUT_THREAD_LIBRARY,
    .is_thread_library = true,
    .decode_futex = decode_futex,
    .pi_futex_offset = offsetof(struct musl_mutex, lock),
};
