/* Rust's standard library. Its primitives are bare words, so little but the arguments tells them
 * apart. */
#include "runtime_ops.h"

#define PARKED UINT32_MAX
#define WRITE_LOCKED_READERS_WAITING 0x7fffffffU
/* An RwLock's state has these flags above its count of readers, which is all ones for a writer. */
#define WRITERS_WAITING (1U << 31)
#define READERS_WAITING (1U << 30)
#define WRITE_LOCKED (READERS_WAITING - 1)

/* Readers wait on the state, and writers on the counter. */
struct rust_rwlock {
    uint32_t state, writer_notify;
};

static bool is_std_wait(const struct futex_wait *wait)
{
    return wait->command == FUTEX_WAIT_BITSET && !wait->realtime && !wait->shared;
}

static bool has_readers_and_writer(uint32_t state)
{
    uint32_t readers = state & WRITE_LOCKED;
    return state & WRITERS_WAITING && readers && readers < MAX_COUNT;
}

/* A writer that waits for readers, or a reader that lets such a writer go first. */
static bool decode_read_locked(const struct futex_wait *wait, struct futex_object *object)
{
    bool is_reader = wait->value & READERS_WAITING && has_readers_and_writer(wait->value);
    size_t offset = is_reader ? 0 : offsetof(struct rust_rwlock, writer_notify);
    struct rust_rwlock rwlock;
    futex_wait_copy(wait, offset, &rwlock, sizeof rwlock);
    if (!is_std_wait(wait) || wait->timed || wait->value == PARKED ||
        !has_readers_and_writer(rwlock.state) ||
        (!is_reader && rwlock.writer_notify != wait->value))
        return false;
    object->resource.kind = RESOURCE_RWLOCK;
    object->resource.address -= offset;
    object->read_locked = true;
    return true;
}

static enum resource_kind kind_of(const struct futex_wait *wait)
{
    if (!is_std_wait(wait))
        return RESOURCE_NONE;
    if (wait->value == PARKED)
        return RESOURCE_PARK;
    if (wait->timed) /* none of its locks has a timeout */
        return RESOURCE_CONDVAR;
    if (wait->value == WRITE_LOCKED_READERS_WAITING)
        return RESOURCE_RWLOCK;
    /* A Condvar's value counts notifications, so it is never 2 for two waits in a row. */
    return wait->value == LOCK_CONTENDED && wait->repeated ? RESOURCE_LOCK : RESOURCE_NONE;
}

static bool decode_futex(const struct futex_wait *wait, struct futex_object *object)
{
    if (decode_read_locked(wait, object))
        return true;
    enum resource_kind kind = kind_of(wait);
    if (kind == RESOURCE_NONE)
        return false;
    object->resource.kind = kind;
    return true;
}

const struct runtime_ops rust_ops = {
    .assume = ASSUME_ALWAYS, /* it is linked statically, into programs and libraries alike */
    .decode_futex = decode_futex,
};
