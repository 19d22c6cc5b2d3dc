#include "threadtop/runtime/futex.h"

#include "runtime_ops.h"

#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif

enum {
    MAX_ATTEMPTS = 3, /* a busy mutex has no owner for an instant at each handover */
    MAX_STATE_VALUE = 3,
};

static bool is_pi_lock(const struct futex_wait *wait)
{
    return wait->command == FUTEX_LOCK_PI || wait->command == FUTEX_LOCK_PI2;
}

/* Small and extreme values encode states, which decoders compare with. Others are counters or
 * thread ids, which change from one wait on an object to the next. */
static bool is_state_value(uint32_t value)
{
    return value <= MAX_STATE_VALUE || value == INT32_MAX || value == UINT32_MAX;
}

uint64_t futex_signature(const struct call *call)
{
    struct futex_wait wait = futex_wait_of(call);
    uint32_t value = wait.value;
    if (is_pi_lock(&wait))
        value = 0; /* the argument is unused */
    else if (!is_state_value(value))
        value = (MAX_STATE_VALUE + 1) | (value & FUTEX_WAITERS);
    uint64_t flags = (uint64_t)wait.realtime << 2 | (uint64_t)wait.shared << 1 | wait.timed;
    uint64_t hash = hash_number(hash_number(wait.address, wait.listed), wait.command);
    return hash_number(hash, (uint64_t)value << 3 | flags);
}

static void decode_pi_mutex(struct runtime_set runtimes, const struct futex_wait *wait,
                            struct futex_object *object)
{
    uint32_t word;
    futex_wait_copy(wait, 0, &word, sizeof word);
    object->resource.kind = RESOURCE_MUTEX;
    object->owner = as_tid(word & FUTEX_TID_MASK);
    VEC_EACH (runtime, runtimes)
        if ((*runtime)->pi_futex_offset)
            object->resource.address = wait->address - (*runtime)->pi_futex_offset;
}

static bool ask_runtimes(struct runtime_set runtimes, const struct futex_wait *wait,
                         struct futex_object *object)
{
    VEC_EACH (runtime, runtimes)
        if ((*runtime)->decode_futex && (*runtime)->decode_futex(wait, object))
            return true;
    return false;
}

/* Whether the waiter expects a value that hand-written locks use for "contended". */
static bool may_be_lock(const struct futex_wait *wait)
{
    return wait->value == LOCK_CONTENDED ||
           (wait->value == UINT32_MAX && wait->command == FUTEX_WAIT);
}

static struct futex_object decode_window(struct runtime_set runtimes, const struct futex_wait *wait)
{
    struct futex_object object = {.resource = {.timed = wait->timed, .address = wait->address},
                                  .shared = wait->shared};
    if (is_pi_lock(wait))
        decode_pi_mutex(runtimes, wait, &object);
    else if (wait->command == FUTEX_WAIT_REQUEUE_PI)
        object.resource.kind = RESOURCE_CONDVAR;
    else if (!ask_runtimes(runtimes, wait, &object))
        object.resource.kind = may_be_lock(wait) ? RESOURCE_LOCK_WORD : RESOURCE_FUTEX;

    VEC_EACH (runtime, runtimes)
        if ((*runtime)->needs_stack && (*runtime)->needs_stack(&object.resource))
            object.resource.needs_stack = true;
    return object;
}

/* Any of them can end the wait, so it must not count as one for a lock and its holder. */
static struct futex_object first_of_several(const struct futex_wait *wait)
{
    return (struct futex_object){
        .resource = {.kind = RESOURCE_FUTEX, .timed = true, .address = wait->address},
        .shared = wait->shared};
}

struct futex_object futex_decode(struct runtime_set runtimes, const struct memory *memory,
                                 const struct call *call, bool repeated)
{
    struct futex_wait wait = futex_wait_of(call);
    wait.memory = memory;
    wait.repeated = repeated;
    if (wait.listed && !futex_wait_read_array(&wait))
        return (struct futex_object){.resource.kind = RESOURCE_NONE};
    if (wait.listed > 1)
        return first_of_several(&wait);
    for (int attempt = 1; futex_wait_read_window(&wait); attempt++) {
        struct futex_object object = decode_window(runtimes, &wait);
        if (object.resource.kind != RESOURCE_LOCK_WORD || attempt == MAX_ATTEMPTS)
            return object;
    }
    return (struct futex_object){.resource.kind = RESOURCE_NONE};
}
