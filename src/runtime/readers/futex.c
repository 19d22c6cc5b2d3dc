/* The layouts are those of glibc's nptl (2.25 and later; the mutex is older), musl's src/thread and
 * Rust's std. Memory is read while the program runs on, so each test allows for a little change. */
#include "threadtop/runtime/futex.h"

#include "threadtop/os/target.h"

#include <linux/futex.h>

#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif

#define ALL_ONES 0xffffffffU
#define RUST_READERS_WAITING 0x7fffffffU

enum {
    MAX_TID = 1 << 22,
    MAX_COUNT = 1 << 16, /* more threads or recursions than any real object has */
    CONTENDED = 2,
    SHARED_FLAG = 128,

    GLIBC_TYPE = 3,
    GLIBC_RECURSIVE = 1,
    GLIBC_ROBUST = 16,
    GLIBC_PRIORITY_PROTECT = 64,
    GLIBC_BELOW_CEILING =
        (1 << 19) - 1, /* such a mutex keeps its priority ceiling above these bits */
    GLIBC_KIND_BITS = GLIBC_TYPE | GLIBC_ROBUST | GLIBC_PRIORITY_PROTECT | SHARED_FLAG | 256 | 512,
    GLIBC_WAITER = 8, /* in a condition variable's reference count */
    GLIBC_PREFER_WRITER = 2,
    GLIBC_JOINABLE = 2, /* the highest join state that pthread_join waits on */

    MUSL_BUSY = 16,
    MUSL_ROBUST = 4,
    MUSL_OWNED_TYPES = 7,
    MUSL_TYPE_BITS = 15 | SHARED_FLAG,
    MUSL_WAITER_REACH = 4096, /* a waiter's own word is this near the top of its stack */
};

struct wait {
    const struct futex_look *look;
    const uint32_t *word; /* indexed from the futex */
    uint64_t address;
    uint32_t command, value;
    bool realtime, narrow;
    struct futex_verdict *verdict;
};

static bool is(const struct wait *wait, enum resource_kind kind)
{
    wait->verdict->resource.kind = kind;
    return true;
}

static bool is_tid(uint32_t value)
{
    return value > 0 && value <= MAX_TID;
}

static bool owned_by(const struct wait *wait, uint32_t owner)
{
    wait->verdict->owner = is_tid(owner) ? (pid_t)owner : 0;
    return true;
}

static bool glibc_mutex(const struct wait *wait)
{
    const uint32_t *word = wait->word;
    uint32_t count = word[1], owner = word[2];
    uint32_t users = word[wait->narrow ? 4 : 3], kind = word[wait->narrow ? 3 : 4];
    if (kind & ~(uint32_t)GLIBC_KIND_BITS || users >= MAX_COUNT || count >= MAX_COUNT)
        return false;
    if (kind & GLIBC_ROBUST)
        return wait->value & FUTEX_WAITERS && is_tid(wait->value & FUTEX_TID_MASK) &&
               is(wait, RESOURCE_MUTEX) && owned_by(wait, word[0] & FUTEX_TID_MASK);
    if (kind & GLIBC_PRIORITY_PROTECT)
        return (wait->value & GLIBC_BELOW_CEILING) == CONTENDED && word[0] == wait->value &&
               is_tid(owner) && users && is(wait, RESOURCE_MUTEX) && owned_by(wait, owner);
    /* The list that ends the structure is used by robust mutexes alone. */
    bool tail_clear = wait->narrow || !(word[6] | word[7] | word[8] | word[9]);
    return wait->value == CONTENDED && word[0] >= 1 && word[0] <= CONTENDED && is_tid(owner) &&
           users && (count == 0 || (kind & GLIBC_TYPE) == GLIBC_RECURSIVE) && tail_clear &&
           is(wait, RESOURCE_MUTEX) && owned_by(wait, owner);
}

/* readers, writers, phase futex, writers' futex, two of padding; later the flags and the writer. */
static bool glibc_rwlock_at(const struct wait *wait, int futex_index)
{
    const uint32_t *lock = wait->word - futex_index;
    uint64_t address = wait->address - futex_index * sizeof *lock;
    uint32_t flags = wait->narrow ? lock[6] & 0xff : lock[12];
    if ((!wait->narrow && address % 8) || !(lock[0] & 3) || lock[0] >= MAX_COUNT * 8 ||
        (lock[1] && flags != GLIBC_PREFER_WRITER) || lock[2] > 3 || lock[3] > 3 || lock[4] ||
        lock[5])
        return false;
    wait->verdict->resource.address = address;
    return is(wait, RESOURCE_RWLOCK) && owned_by(wait, lock[wait->narrow ? 7 : 6]);
}

static bool glibc_rwlock(const struct wait *wait)
{
    return (wait->value == 2 || wait->value == 3) &&
           (glibc_rwlock_at(wait, 2) || glibc_rwlock_at(wait, 3));
}

/* arrivals, the futex (arrivals in past rounds), the count, sharing, departures */
static bool glibc_barrier(const struct wait *wait)
{
    const uint32_t *word = wait->word;
    uint32_t in = word[-1], round = word[0], count = word[1], out = word[3];
    if (wait->command != FUTEX_WAIT || wait->verdict->resource.timed || count < 2 ||
        count >= MAX_COUNT || wait->value % count || round % count || round < wait->value || !in ||
        in - round > 2 * count || out > in || in - out > 3 * count ||
        word[2] & ~(uint32_t)SHARED_FLAG)
        return false;
    wait->verdict->resource.address -= sizeof *word;
    return is(wait, RESOURCE_BARRIER);
}

/* The kernel wakes a joiner, always by a shared futex in the joined thread's descriptor. Once that
 * thread has exited, the word holds 0, -1 or the value for a new thread. */
static bool glibc_join(const struct wait *wait)
{
    const struct memory_reader *memory = &wait->look->memory;
    pid_t tid = (pid_t)wait->value;
    if (!wait->verdict->shared || !is_tid(wait->value))
        return false;
    if (!glibc_is_tid_field(memory, wait->address) &&
        !(wait->value <= GLIBC_JOINABLE && glibc_find_tid_before(memory, wait->address, &tid)))
        return false;
    if (wait->word[0] == wait->value && is_tid((uint32_t)tid))
        wait->verdict->joined = tid;
    return is(wait, RESOURCE_JOIN);
}

/* A condition variable counts its waiters just before its two futexes; a semaphore, just after. */
static bool glibc_condvar_or_semaphore(const struct wait *wait, bool from_glibc)
{
    const uint32_t *word = wait->word;
    uint32_t references = word[wait->address % 8 ? -2 : -1];
    bool counted = references >= GLIBC_WAITER && references < MAX_COUNT * GLIBC_WAITER;
    if (from_glibc && wait->value == 0 && !wait->narrow && wait->address % 8 == 0 &&
        (word[1] || (word[2] == SHARED_FLAG && !counted)) && word[1] < MAX_COUNT &&
        !(word[2] & ~(uint32_t)SHARED_FLAG))
        return is(wait, RESOURCE_SEMAPHORE);
    if (from_glibc && wait->narrow && wait->value == 1 && word[3] && word[3] < MAX_COUNT)
        return is(wait, RESOURCE_SEMAPHORE);
    /* Before 2.33 an untimed wait is a plain one, and from 2.41 the value is a counter. */
    bool fits = from_glibc ? wait->value == 0 || counted
                           : wait->command == FUTEX_WAIT && wait->value == 0 && counted &&
                                 !(references & (GLIBC_WAITER / 2));
    return fits && is(wait, RESOURCE_CONDVAR);
}

/* malloc and free jump to helpers that have no name without debug symbols, so a stack cannot tell.
 */
static bool glibc_malloc_lock(const struct wait *wait)
{
    return wait->command == FUTEX_WAIT && wait->value == CONTENDED && !wait->verdict->shared &&
           glibc_is_arena(&wait->look->memory, wait->address) && is(wait, RESOURCE_MALLOC_LOCK);
}

static bool glibc(const struct wait *wait)
{
    /* Rust waits with a bitset too, but never by the realtime clock. */
    bool from_glibc =
        wait->command == FUTEX_WAIT_BITSET && (wait->realtime || wait->verdict->resource.timed);
    return glibc_join(wait) || ((from_glibc || wait->command == FUTEX_WAIT) && glibc_mutex(wait)) ||
           (from_glibc && glibc_rwlock(wait)) || glibc_malloc_lock(wait) || glibc_barrier(wait) ||
           glibc_condvar_or_semaphore(wait, from_glibc);
}

static bool musl(const struct wait *wait)
{
    const uint32_t *word = wait->word;
    uint32_t holder = wait->value & FUTEX_TID_MASK, type = word[-1];
    if (wait->command != FUTEX_WAIT)
        return false;
    if (wait->value == CONTENDED) {
        /* A joined thread's state stands in its descriptor, two words after its id. */
        if (is_tid(word[-2]) &&
            musl_is_tid_field(&wait->look->memory, wait->address - 2 * sizeof *word)) {
            wait->verdict->joined = (pid_t)word[-2];
            return is(wait, RESOURCE_JOIN);
        }
        return wait->address - wait->look->call.sp < MUSL_WAITER_REACH &&
               is(wait, RESOURCE_CONDVAR);
    }
    if (wait->value == FUTEX_WAITERS || (wait->value == ALL_ONES && word[2] == SHARED_FLAG))
        return is(wait, RESOURCE_SEMAPHORE);
    if (wait->value == ALL_ONES) /* a shared semaphore looks the same */
        return !wait->verdict->shared && word[1] && word[1] < MAX_COUNT &&
               is(wait, RESOURCE_RWLOCK);
    /* A thread that exits marks the mutexes that it holds, and they stay locked. */
    bool owned = type & MUSL_OWNED_TYPES;
    bool died = owned && wait->value == (FUTEX_WAITERS | FUTEX_OWNER_DIED);
    if (!(wait->value & FUTEX_WAITERS) || !(is_tid(holder) || died))
        return false;
    if (type & ~(uint32_t)MUSL_TYPE_BITS || word[1] >= MAX_COUNT ||
        (owned ? word[2] : holder != MUSL_BUSY))
        return is(wait, RESOURCE_LOCK);
    wait->verdict->resource.address -= sizeof *word;
    wait->verdict->owner_died = died && word[0] == wait->value && !(type & MUSL_ROBUST);
    /* Its own locks count their waiters where this keeps an id, so only a full match has one. */
    return is(wait, RESOURCE_MUTEX) &&
           (!owned || !word[1] || owned_by(wait, word[0] & FUTEX_TID_MASK));
}

static bool rust(const struct wait *wait)
{
    if (wait->command != FUTEX_WAIT_BITSET || wait->realtime || wait->verdict->shared)
        return false;
    if (wait->value == ALL_ONES)
        return is(wait, RESOURCE_PARK);
    if (wait->verdict->resource.timed) /* none of its locks has a timeout */
        return is(wait, RESOURCE_CONDVAR);
    if (wait->value == RUST_READERS_WAITING)
        return is(wait, RESOURCE_RWLOCK);
    /* A Condvar's value counts notifications, so it is never 2 for two waits. */
    return wait->value == CONTENDED && wait->look->repeated && is(wait, RESOURCE_LOCK);
}

static uint32_t command_of(const struct call *call)
{
    return (uint32_t)call->args[1] & FUTEX_CMD_MASK;
}

static bool is_pi(uint32_t command)
{
    return command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
}

uint64_t futex_signature(const struct call *call)
{
    uint32_t value = (uint32_t)call->args[2];
    if (is_pi(command_of(call)))
        value = 0;
    else if (value > 3 && value != ALL_ONES && value != RUST_READERS_WAITING)
        value = 4 | (value & FUTEX_WAITERS); /* a counter, or an id */
    return hash_number(hash_number(call->args[0], (uint32_t)call->args[1]),
                       (uint64_t)value << 1 | (call->args[3] != 0));
}

struct futex_verdict futex_decode(const struct futex_look *look)
{
    const struct call *call = &look->call;
    uint32_t operation = (uint32_t)call->args[1];
    struct futex_verdict verdict = {
        {RESOURCE_FUTEX, .timed = call->args[3] != 0, .address = call->args[0]},
        .shared = !(operation & FUTEX_PRIVATE_FLAG)};
    struct wait wait = {look,
                        look->words + FUTEX_BEFORE,
                        call->args[0],
                        command_of(call),
                        (uint32_t)call->args[2],
                        operation & FUTEX_CLOCK_REALTIME,
                        call->abi == ABI_I386,
                        &verdict};
    enum resource_kind *kind = &verdict.resource.kind;
    if (is_pi(wait.command)) {
        *kind = RESOURCE_MUTEX;
        owned_by(&wait, wait.word[0] & FUTEX_TID_MASK);
        if (look->runtime & RUNTIME_MUSL)
            verdict.resource.address -= sizeof *wait.word;
    } else if (wait.command == FUTEX_WAIT_REQUEUE_PI) {
        *kind = RESOURCE_CONDVAR;
    } else if (look->runtime & RUNTIME_GO && wait.command == FUTEX_WAIT && wait.value == 0) {
        *kind = RESOURCE_PARK;
    } else if (!(look->runtime & RUNTIME_GLIBC && glibc(&wait)) &&
               !(look->runtime & RUNTIME_MUSL && musl(&wait)) && !rust(&wait) &&
               (wait.value == CONTENDED ||
                (wait.value == ALL_ONES && wait.command == FUTEX_WAIT))) {
        *kind = RESOURCE_LOCK_WORD;
    }
    verdict.resource.needs_stack =
        *kind == RESOURCE_CONDVAR &&
        (look->runtime & RUNTIME_JVM || (look->runtime & RUNTIME_PYTHON && verdict.resource.timed));
    return verdict;
}
