/* The GNU C library. */
#include "glibc.h"

#include "glibc_internals.h"
#include "glibc_layouts.h"
#include "runtime_ops.h"

#include <elf.h>

/* Whether the call is the one that glibc makes for waits that can have a deadline. Rust waits with
 * a bitset too, but never by the realtime clock. */
static bool is_deadline_wait(const struct futex_wait *wait)
{
    return wait->command == FUTEX_WAIT_BITSET && (wait->realtime || wait->timed);
}

/* The kernel wakes a joiner, always by a shared futex in the joined thread's descriptor. Once that
 * thread has exited, the word holds 0, -1 or the value for a new thread. */
static bool decode_join(const struct futex_wait *wait, struct futex_object *object)
{
    uint32_t tid = wait->value;
    if (!wait->shared || !as_tid(wait->value))
        return false;
    if (!glibc_is_tid_field(wait) &&
        !(wait->value <= GLIBC_MAX_JOIN_STATE && glibc_find_tid_before(wait, &tid)))
        return false;
    uint32_t word;
    futex_wait_copy(wait, 0, &word, sizeof word);
    object->resource.kind = RESOURCE_JOIN;
    object->joined = word == wait->value ? as_tid(tid) : 0;
    return true;
}

static struct glibc_mutex copy_mutex(const struct futex_wait *wait)
{
    if (!futex_wait_is_32_bit(wait)) {
        struct glibc_mutex mutex;
        futex_wait_copy(wait, 0, &mutex, sizeof mutex);
        return mutex;
    }
    struct glibc_mutex_32 mutex;
    futex_wait_copy(wait, 0, &mutex, sizeof mutex);
    return (struct glibc_mutex){.lock = mutex.lock,
                                .count = mutex.count,
                                .owner = mutex.owner,
                                .nusers = mutex.nusers,
                                .kind = mutex.kind};
}

static bool is_awaited_mutex(const struct glibc_mutex *mutex, uint32_t value)
{
    if (mutex->kind & ~(uint32_t)GLIBC_MUTEX_KIND_BITS || mutex->nusers >= MAX_COUNT ||
        mutex->count >= MAX_COUNT)
        return false;
    if (mutex->kind & GLIBC_MUTEX_ROBUST)
        return value & FUTEX_WAITERS && as_tid(value & FUTEX_TID_MASK);
    if (!as_tid(mutex->owner) || !mutex->nusers)
        return false;
    if (mutex->kind & GLIBC_MUTEX_PRIO_PROTECT)
        return (value & GLIBC_MUTEX_BELOW_CEILING) == LOCK_CONTENDED && mutex->lock == value;
    bool recursive = (mutex->kind & GLIBC_MUTEX_TYPE) == GLIBC_MUTEX_RECURSIVE;
    return value == LOCK_CONTENDED && mutex->lock >= 1 && mutex->lock <= LOCK_CONTENDED &&
           (mutex->count == 0 || recursive) && !mutex->list_prev && !mutex->list_next;
}

bool glibc_decode_mutex(const struct futex_wait *wait, struct futex_object *object)
{
    struct glibc_mutex mutex = copy_mutex(wait);
    if (!(is_deadline_wait(wait) || wait->command == FUTEX_WAIT) ||
        !is_awaited_mutex(&mutex, wait->value))
        return false;
    bool robust = mutex.kind & GLIBC_MUTEX_ROBUST;
    object->resource.kind = RESOURCE_MUTEX;
    object->owner = as_tid(robust ? mutex.lock & FUTEX_TID_MASK : mutex.owner);
    return true;
}

static struct glibc_rwlock copy_rwlock(const struct futex_wait *wait, size_t futex_offset)
{
    if (!futex_wait_is_32_bit(wait)) {
        struct glibc_rwlock rwlock;
        futex_wait_copy(wait, futex_offset, &rwlock, sizeof rwlock);
        return rwlock;
    }
    struct glibc_rwlock_32 rwlock;
    futex_wait_copy(wait, futex_offset, &rwlock, sizeof rwlock);
    return (struct glibc_rwlock){
        .head = rwlock.head, .cur_writer = rwlock.cur_writer, .flags = rwlock.flags};
}

static bool is_awaited_rwlock(const struct glibc_rwlock *rwlock)
{
    const struct glibc_rwlock_head *head = &rwlock->head;
    return head->readers & GLIBC_RWLOCK_WRITE_BITS &&
           head->readers < MAX_COUNT * GLIBC_RWLOCK_READER &&
           (!head->writers || rwlock->flags == GLIBC_RWLOCK_PREFER_WRITER) &&
           head->wrphase_futex <= GLIBC_RWLOCK_MAX_FUTEX &&
           head->writers_futex <= GLIBC_RWLOCK_MAX_FUTEX && !head->pad3 && !head->pad4;
}

/* In a write phase, the count is of the readers that wait. */
static bool is_read_locked(uint32_t readers)
{
    return !(readers & GLIBC_RWLOCK_WRITE_PHASE) && readers >= GLIBC_RWLOCK_READER;
}

/* A reader that lets a waiting writer go first. */
static bool decode_yielding_reader(const struct futex_wait *wait, struct futex_object *object)
{
    const uint32_t state = GLIBC_RWLOCK_WRITE_LOCKED | GLIBC_RWLOCK_READERS_WAITING;
    if (!is_deadline_wait(wait) || wait->value % GLIBC_RWLOCK_READER != state ||
        wait->address % wait->pointer_size)
        return false;
    struct glibc_rwlock_head head;
    futex_wait_copy(wait, 0, &head, sizeof head);
    /* The flags of a 64-bit lock lie beyond the window. */
    struct glibc_rwlock rwlock = {.head = head, .flags = GLIBC_RWLOCK_PREFER_WRITER};
    if (head.readers % GLIBC_RWLOCK_READER != state || !is_read_locked(head.readers) ||
        head.wrphase_futex != GLIBC_RWLOCK_FUTEX_USED || !head.writers_futex ||
        !is_awaited_rwlock(&rwlock))
        return false;
    object->resource.kind = RESOURCE_RWLOCK;
    object->read_locked = true;
    return true;
}

static bool decode_rwlock(const struct futex_wait *wait, struct futex_object *object)
{
    static const size_t futex_offsets[] = {offsetof(struct glibc_rwlock_head, wrphase_futex),
                                           offsetof(struct glibc_rwlock_head, writers_futex)};
    if (!is_deadline_wait(wait) || wait->value < GLIBC_RWLOCK_FUTEX_USED ||
        wait->value > GLIBC_RWLOCK_MAX_FUTEX)
        return false;
    ARRAY_EACH (offset, futex_offsets) {
        struct glibc_rwlock rwlock = copy_rwlock(wait, *offset);
        uint64_t address = wait->address - *offset;
        if (address % wait->pointer_size == 0 && is_awaited_rwlock(&rwlock)) {
            object->resource.kind = RESOURCE_RWLOCK;
            object->resource.address = address;
            object->owner = as_tid(rwlock.cur_writer);
            object->read_locked = !object->owner && is_read_locked(rwlock.head.readers);
            return true;
        }
    }
    return false;
}

/* A stack cannot show this lock: malloc and free jump to helpers that have only debug symbols. */
static bool decode_malloc_lock(const struct futex_wait *wait, struct futex_object *object)
{
    if (wait->command != FUTEX_WAIT || wait->value != LOCK_CONTENDED || wait->shared ||
        !glibc_is_arena(wait))
        return false;
    object->resource.kind = RESOURCE_MALLOC_LOCK;
    return true;
}

/* Rounds are whole multiples of the count, and arrivals and departures stay close to them. */
static bool is_awaited_barrier(const struct glibc_barrier *barrier, uint32_t value)
{
    uint32_t count = barrier->count;
    if (count < 2 || count >= MAX_COUNT || barrier->shared & ~(uint32_t)GLIBC_SHARED)
        return false;
    if (value % count || barrier->current_round % count || barrier->current_round < value)
        return false;
    return barrier->in && barrier->in - barrier->current_round <= 2 * count &&
           barrier->out <= barrier->in && barrier->in - barrier->out <= 3 * count;
}

static bool decode_barrier(const struct futex_wait *wait, struct futex_object *object)
{
    const size_t offset = offsetof(struct glibc_barrier, current_round);
    struct glibc_barrier barrier;
    futex_wait_copy(wait, offset, &barrier, sizeof barrier);
    if (wait->command != FUTEX_WAIT || wait->timed || !is_awaited_barrier(&barrier, wait->value))
        return false;
    object->resource.kind = RESOURCE_BARRIER;
    object->resource.address -= offset;
    return true;
}

/* How far the futex is from the first of a condition variable's two, if it is one of them. */
static size_t condvar_futex_offset(const struct futex_wait *wait)
{
    return wait->address % sizeof(uint64_t) ? sizeof(uint32_t) : 0;
}

static uint32_t condvar_wrefs(const struct futex_wait *wait)
{
    struct glibc_condvar_tail condvar;
    size_t offset = offsetof(struct glibc_condvar_tail, g_signals) + condvar_futex_offset(wait);
    futex_wait_copy(wait, offset, &condvar, sizeof condvar);
    return condvar.wrefs;
}

static bool counts_condvar_waiters(uint32_t wrefs)
{
    return wrefs >= GLIBC_CONDVAR_WAITER && wrefs < MAX_COUNT * GLIBC_CONDVAR_WAITER;
}

/* From 2.41, the futex of the group that is being signalled holds a position in that group. So the
 * second futex can look like a semaphore's count of waiters, while the first is still 0. */
static bool precedes_signalled_group(const struct futex_wait *wait)
{
    struct glibc_condvar_2_41 condvar;
    uint64_t start = wait->address - offsetof(struct glibc_condvar_2_41, tail.g_signals);
    if (!counts_condvar_waiters(condvar_wrefs(wait)) ||
        !memory_read_all(wait->memory, start, &condvar, sizeof condvar))
        return false;
    uint64_t group_end = condvar.g1_start + (condvar.g1_orig_size >> 2);
    uint32_t position = condvar.tail.g_signals[1];
    return condvar.g1_start && condvar.g1_start <= position && position <= group_end &&
           condvar.g1_start < group_end && group_end <= condvar.wseq >> 1;
}

/* A semaphore counts its waiters just after its futex; a condition variable, just before. */
static bool is_awaited_semaphore(const struct futex_wait *wait)
{
    if (futex_wait_is_32_bit(wait)) {
        struct glibc_semaphore_32 semaphore;
        futex_wait_copy(wait, 0, &semaphore, sizeof semaphore);
        return wait->value == GLIBC_SEMAPHORE_32_AWAITED && semaphore.nwaiters &&
               semaphore.nwaiters < MAX_COUNT;
    }
    struct glibc_semaphore semaphore;
    futex_wait_copy(wait, 0, &semaphore, sizeof semaphore);
    if (wait->value != 0 || wait->address % sizeof(uint64_t) || semaphore.nwaiters >= MAX_COUNT ||
        semaphore.shared & ~(uint32_t)GLIBC_SHARED)
        return false;
    if (semaphore.nwaiters)
        return !precedes_signalled_group(wait);
    /* A shared one can be recognised after its waiter has left. */
    return semaphore.shared && !counts_condvar_waiters(condvar_wrefs(wait));
}

static bool decode_semaphore(const struct futex_wait *wait, struct futex_object *object)
{
    if (!is_deadline_wait(wait) || !is_awaited_semaphore(wait))
        return false;
    object->resource.kind = RESOURCE_SEMAPHORE;
    return true;
}

static bool is_awaited_condvar(const struct futex_wait *wait)
{
    uint32_t wrefs = condvar_wrefs(wait);
    if (is_deadline_wait(wait)) /* from 2.41 the value is a counter */
        return wait->value == 0 || counts_condvar_waiters(wrefs);
    /* Before 2.33 an untimed wait is a plain one. */
    return wait->command == FUTEX_WAIT && wait->value == 0 && counts_condvar_waiters(wrefs) &&
           !(wrefs & GLIBC_CONDVAR_DESTROYING);
}

static bool decode_condvar(const struct futex_wait *wait, struct futex_object *object)
{
    if (!is_awaited_condvar(wait))
        return false;
    object->resource.kind = RESOURCE_CONDVAR;
    /* Where the structure starts depends on the version, so its first futex stands for it. */
    object->resource.address -= condvar_futex_offset(wait);
    return true;
}

/* The stricter checks go first. */
static bool decode_futex(const struct futex_wait *wait, struct futex_object *object)
{
    return decode_join(wait, object) || glibc_decode_mutex(wait, object) ||
           decode_rwlock(wait, object) || decode_yielding_reader(wait, object) ||
           decode_malloc_lock(wait, object) || decode_barrier(wait, object) ||
           decode_semaphore(wait, object) || decode_condvar(wait, object);
}

const struct runtime_ops glibc_ops = {
    .modules = "libc.so.6* libc-2.*",
    .sections = ".note.ABI-tag",
    .note = {.type = NT_GNU_ABI_TAG, .owner = "GNU"},
    .is_thread_library = true,
    .decode_futex = decode_futex,
};
