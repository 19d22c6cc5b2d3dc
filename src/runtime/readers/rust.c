/* Rust's standard library. Its primitives are bare words, so only the arguments tell them apart. */
#include "runtime_ops.h"

#define PARKED UINT32_MAX
#define WRITE_LOCKED_READERS_WAITING 0x7fffffffU

static enum resource_kind kind_of(const struct futex_wait *wait)
{
    if (wait->command != FUTEX_WAIT_BITSET || wait->realtime || wait->shared)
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
