/* A lock is built in one of two ways. It points to a semaphore, on which all its waiters sleep.
 * Or, from 3.13, it has a mutex of one byte, and each waiter sleeps on a semaphore in its own
 * stack, behind the address of that byte. */
#include "awaited.h"

#include <semaphore.h>

enum {
    BUFFERED_LOCK = 104,  /* in a buffered file: the pointer to its semaphore */
    SEARCHED_STACK = 512, /* bytes of the native stack */
    LOCK_BODY = 16,       /* in a lock: the pointer to its semaphore, or its mutex */
    MAX_QUEUE_SIZE = 64,  /* of a SimpleQueue, whose waiters are parked on one of its fields */
    MAX_PARKED_AT = 4096, /* how far above the stack pointer a waiter's own semaphore is */
    MAX_SLOTS = 256,      /* of a frame's evaluation stack */
    MAX_CELLS = 16,       /* to 3.10, an uncounted number of cells lie before it */
};

enum {
    SEMAPHORE_WAITERS = 4, /* a count, in glibc and in musl */
    /* From a parked waiter's semaphore: its two links in a list of waiters, which is shared by the
     * addresses that have one hash. */
    PARKED_LINKS = sizeof(sem_t),
};

struct futex {
    uint64_t address;
    uint64_t parked_on; /* 0 unless the futex is the waiter's own */
};

static bool is_lock(enum py_type type)
{
    return type == PY_LOCK || type == PY_RLOCK;
}

static bool owns_futex(struct py_reader *reader, struct py_awaited candidate, struct futex futex)
{
    if (futex.parked_on)
        return candidate.type == PY_SIMPLE_QUEUE &&
               futex.parked_on - candidate.object < MAX_QUEUE_SIZE;
    if (candidate.type == PY_BUFFERED_FILE)
        return py_word(reader, candidate.object + BUFFERED_LOCK) == futex.address;
    bool has_semaphore = is_lock(candidate.type) || candidate.type == PY_SIMPLE_QUEUE ||
                         candidate.type == PY_SEMLOCK;
    return has_semaphore && py_word(reader, candidate.object + LOCK_BODY) == futex.address;
}

static struct py_awaited candidate_at(struct py_reader *reader, uint64_t object)
{
    enum py_type type = py_type_of(reader, object);
    if (type != PY_METHOD)
        return (struct py_awaited){.type = type, .object = object};
    uint64_t self = py_word(reader, object + PY_METHOD_SELF);
    return (struct py_awaited){.type = py_type_of(reader, self), .object = self};
}

static uint32_t code_count(struct py_reader *reader, const struct py_link *link, uint32_t field)
{
    return block_cache_u32(&reader->memory, link->code + field);
}

/* The object, or a method that is bound to it, is on the evaluation stack during the call. The top
 * of that stack is not recorded, so stale slots are tried too, and the futex is the proof. */
static struct py_awaited search_frame(struct py_reader *reader, const struct py_link *top,
                                      struct futex futex)
{
    const struct py_layout *layout = &reader->layout;
    size_t first = code_count(reader, top, layout->code.local_count);
    size_t count = code_count(reader, top, layout->code.stack_size);
    count += py_is_since(reader, 11) ? 0 : MAX_CELLS;
    for (size_t i = 0; i < count && i < MAX_SLOTS; i++) {
        struct py_awaited candidate = candidate_at(reader, py_local(reader, top, first + i));
        if (owns_futex(reader, candidate, futex))
            return candidate;
    }
    return (struct py_awaited){.type = PY_OTHER};
}

/* Where C code has made the call, as print() or iter(queue.get, None) does, the object is among the
 * registers that the innermost native functions have saved. */
static struct py_awaited search_native_stack(struct py_reader *reader, uint64_t sp,
                                             struct futex futex)
{
    for (size_t offset = 0; offset < SEARCHED_STACK; offset += PY_WORD) {
        uint64_t object = py_word(reader, sp + offset);
        struct py_awaited candidate = {.type = py_type_of(reader, object), .object = object};
        if (owns_futex(reader, candidate, futex))
            return candidate;
    }
    return (struct py_awaited){.type = PY_OTHER};
}

static struct py_awaited find(struct py_reader *reader, const struct py_link *top,
                              const struct call *call)
{
    struct futex futex = {.address = call->args[0]};
    if (py_is_since(reader, 13) && futex.address - call->sp < MAX_PARKED_AT) {
        futex.parked_on = py_word(reader, futex.address - PY_WORD);
        uint64_t object = futex.parked_on - LOCK_BODY;
        enum py_type type = py_type_of(reader, object);
        if (is_lock(type))
            return (struct py_awaited){.type = type, .object = object};
    }
    struct py_awaited awaited = search_frame(reader, top, futex);
    return awaited.type != PY_OTHER ? awaited : search_native_stack(reader, call->sp, futex);
}

struct py_awaited py_find_awaited(struct py_reader *reader, const struct py_link *top,
                                  const struct call *call)
{
    /* A stale slot may point anywhere. */
    bool failed = reader->memory.failed;
    struct py_awaited awaited = find(reader, top, call);
    reader->memory.failed = failed;
    return awaited;
}

static bool is_parked_on(struct py_reader *reader, uint64_t links, uint64_t lock)
{
    return py_word(reader, links - PARKED_LINKS - PY_WORD) == lock + LOCK_BODY;
}

bool py_has_other_waiter(struct py_reader *reader, uint64_t lock, const struct call *call)
{
    uint64_t futex = call->args[0];
    if (py_word(reader, lock + LOCK_BODY) == futex)
        return py_int(reader, futex + SEMAPHORE_WAITERS) > 1;
    bool failed = reader->memory.failed;
    uint64_t links = futex + PARKED_LINKS;
    bool found = is_parked_on(reader, py_word(reader, links), lock) ||
                 is_parked_on(reader, py_word(reader, links + PY_WORD), lock);
    reader->memory.failed = failed;
    return found;
}
