/* The standard library builds all its waits from the plain lock, so the innermost frame decides
 * what a wait on one means. */
#include "locks.h"

#include "../futex_wait.h"
#include "awaited.h"
#include "code.h"
#include "dicts.h"
#include "lock_names.h"

#include <string.h>

enum { RLOCK_OWNER = 24, BUFFERED_OWNER = 112, SEMLOCK_MAX_VALUE = 36 };

#define IMPORTLIB "<frozen importlib._bootstrap>"

struct wait {
    struct py_reader *reader;
    const struct py_interpreters *interpreters;
    const struct thread_query *query;
    const struct py_chain *chain;
    const struct py_link *top;
    struct thread_reading *reading;
};

static void set_resource(const struct wait *wait, enum resource_kind kind, uint64_t address)
{
    wait->reading->resource = (struct resource){.kind = kind, .address = address, .on_heap = true};
}

static uint64_t self_of_top(const struct wait *wait)
{
    return py_local(wait->reader, wait->top, 0);
}

/* `field` holds the owner's ident, or 0. */
static void read_owner(const struct wait *wait, uint64_t field)
{
    struct py_reader *reader = wait->reader;
    uint64_t ident = py_word(reader, field);
    if (!ident)
        return;
    struct py_owner owner = py_thread_of_ident(reader, wait->interpreters, ident);
    /* It may have let go, and then exited, since the lock was read. */
    if (owner.gone)
        block_cache_flush(&reader->memory);
    if (py_word(reader, field) != ident)
        return;
    wait->reading->owner = owner.tid == wait->query->tid ? 0 : owner.tid;
    wait->reading->owner_gone = owner.gone;
}

static void read_rlock(const struct wait *wait, uint64_t lock)
{
    set_resource(wait, RESOURCE_OBJECT_LOCK, lock);
    py_name_lock(wait->reader, wait->chain, lock, "RLock", wait->reading->resource_name);
    read_owner(wait, lock + RLOCK_OWNER);
}

static void read_file_lock(const struct wait *wait, uint64_t file)
{
    char type[NAME_SIZE / 2];
    py_type_name(wait->reader, file, type, sizeof type);
    set_resource(wait, RESOURCE_MUTEX, file);
    py_name_lock(wait->reader, wait->chain, file, type, wait->reading->resource_name);
    read_owner(wait, file + BUFFERED_OWNER);
}

/* A module's lock is written in Python, and has its owner in an attribute. */
static void read_import_lock(const struct wait *wait)
{
    struct py_reader *reader = wait->reader;
    uint64_t lock = self_of_top(wait);
    set_resource(wait, RESOURCE_OBJECT_LOCK, lock);
    uint64_t ident = py_unsigned(reader, py_attribute(reader, lock, PY_ATTRIBUTE_OWNER));
    if (ident)
        wait->reading->owner = py_thread_of_ident(reader, wait->interpreters, ident).tid;
}

static void read_join(const struct wait *wait)
{
    uint64_t thread = self_of_top(wait);
    uint64_t id = py_attribute(wait->reader, thread, PY_ATTRIBUTE_NATIVE_ID);
    uint64_t tid = py_unsigned(wait->reader, id);
    set_resource(wait, RESOURCE_JOIN, thread);
    wait->reading->joined = tid <= UINT32_MAX ? as_tid((uint32_t)tid) : 0;
}

static bool calls_acquire(const struct wait *wait)
{
    uint64_t names = py_link_names(wait->reader, wait->top);
    size_t count = py_tuple_length(wait->reader, names);
    for (size_t i = 0; i < count; i++) {
        char name[sizeof "acquire_"];
        py_string(wait->reader, py_tuple_item(wait->reader, names, i), name, sizeof name);
        if (strcmp(name, "acquire") == 0)
            return true;
    }
    return false;
}

/* One thread may call acquire() on a lock that it holds, for another to wake it with release(). A
 * lock is surely for exclusion if `with` takes it, or once two threads wait for it at a time. */
static bool is_for_exclusion(const struct wait *wait, uint64_t lock)
{
    struct py_reader *reader = wait->reader;
    uint64_t use = hash_number(lock, wait->top->code);
    if (map_get(&reader->exclusive_locks, use))
        return true;
    if (!py_has_other_waiter(reader, lock, wait->query->call) && calls_acquire(wait))
        return false;
    py_cache_put(&reader->exclusive_locks, use, reader);
    return true;
}

static void read_plain_lock(const struct wait *wait, uint64_t lock)
{
    const struct frame *top = wait->top->frame;
    if (py_frame_is(top, "threading.py", "wait")) {
        set_resource(wait, RESOURCE_CONDVAR, self_of_top(wait));
    } else if (py_frame_is(top, IMPORTLIB, "acquire")) {
        read_import_lock(wait);
    } else if (py_frame_is(top, "threading.py", "_acquire_restore") ||
               is_for_exclusion(wait, lock)) {
        set_resource(wait, RESOURCE_PLAIN_LOCK, lock);
        py_name_lock(wait->reader, wait->chain, lock, "Lock", wait->reading->resource_name);
    } else {
        set_resource(wait, RESOURCE_PARK, lock);
    }
}

/* Other processes share it, so it goes by its semaphore and not by this process's object. */
static void read_semlock(const struct wait *wait, uint64_t semlock)
{
    if (py_int(wait->reader, semlock + SEMLOCK_MAX_VALUE) == 1)
        wait->reading->resource =
            (struct resource){.kind = RESOURCE_PLAIN_LOCK, .address = wait->query->call->args[0]};
}

static void read_object(const struct wait *wait)
{
    struct py_awaited awaited = py_find_awaited(wait->reader, wait->top, wait->query->call);
    switch (awaited.type) {
    case PY_LOCK:
        read_plain_lock(wait, awaited.object);
        break;
    case PY_RLOCK:
        read_rlock(wait, awaited.object);
        break;
    case PY_SIMPLE_QUEUE:
        set_resource(wait, RESOURCE_CHANNEL, awaited.object);
        break;
    case PY_SEMLOCK:
        read_semlock(wait, awaited.object);
        break;
    case PY_BUFFERED_FILE:
        read_file_lock(wait, awaited.object);
        break;
    default:
        break;
    }
}

void py_read_resource(struct py_reader *reader, const struct py_interpreters *interpreters,
                      const struct thread_query *query, const struct py_chain *chain,
                      struct thread_reading *reading)
{
    if (!chain->depth || !(call_flags(query->call) & SYSCALL_FUTEX_ARGS))
        return;
    struct wait wait = {.reader = reader,
                        .interpreters = interpreters,
                        .query = query,
                        .chain = chain,
                        .top = &chain->links[0],
                        .reading = reading};
    const struct frame *top = wait.top->frame;
    if (py_frame_is(top, "threading.py", "join") ||
        py_frame_is(top, "threading.py", "_wait_for_tstate_lock"))
        read_join(&wait);
    else if (py_frame_is(top, "threading.py", "_shutdown"))
        set_resource(&wait, RESOURCE_JOIN, query->call->args[0]);
    else
        read_object(&wait);
}
