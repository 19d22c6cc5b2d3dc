/* The synchronisation objects of glibc's nptl from version 2.25, as far as they are read. The
 * fields have glibc's names. */
#pragma once

#include <stdint.h>

enum {
    GLIBC_SHARED = 128, /* in a mutex's kind; the `shared` of a barrier or a semaphore */

    GLIBC_MUTEX_TYPE = 3,
    GLIBC_MUTEX_RECURSIVE = 1,
    GLIBC_MUTEX_ROBUST = 16,
    GLIBC_MUTEX_PRIO_PROTECT = 64,
    GLIBC_MUTEX_ELISION_BITS = 256 | 512,
    GLIBC_MUTEX_KIND_BITS = GLIBC_MUTEX_TYPE | GLIBC_MUTEX_ROBUST | GLIBC_MUTEX_PRIO_PROTECT |
                            GLIBC_SHARED | GLIBC_MUTEX_ELISION_BITS,
    /* A priority-protect mutex keeps its ceiling in the bits of `lock` above these. */
    GLIBC_MUTEX_BELOW_CEILING = (1 << 19) - 1,

    /* In an rwlock's `readers`, below the count. */
    GLIBC_RWLOCK_WRITE_BITS = 3, /* in a write phase, and locked by a writer */
    GLIBC_RWLOCK_WRITE_PHASE = 1,
    GLIBC_RWLOCK_WRITE_LOCKED = 2,
    GLIBC_RWLOCK_READERS_WAITING = 4, /* on `readers` itself, because writers are preferred */
    GLIBC_RWLOCK_READER = 8,
    /* In its two futexes, which otherwise hold 0 or 1. */
    GLIBC_RWLOCK_FUTEX_USED = 2,
    GLIBC_RWLOCK_MAX_FUTEX = GLIBC_RWLOCK_FUTEX_USED | 1,
    GLIBC_RWLOCK_PREFER_WRITER = 2,

    /* In a condition variable's `wrefs`. */
    GLIBC_CONDVAR_DESTROYING = 4,
    GLIBC_CONDVAR_WAITER = 8,

    GLIBC_SEMAPHORE_32_AWAITED = 1,
    GLIBC_MAX_JOIN_STATE = 2, /* the highest that pthread_join waits on, from 2.43 */
};

struct glibc_mutex {
    uint32_t lock, count, owner, nusers, kind, spins;
    uint64_t list_prev, list_next; /* used by robust mutexes only */
};

struct glibc_mutex_32 {
    uint32_t lock, count, owner, kind, nusers;
};

struct glibc_rwlock_head {
    uint32_t readers, writers, wrphase_futex, writers_futex, pad3, pad4;
};

struct glibc_rwlock {
    struct glibc_rwlock_head head;
    uint32_t cur_writer, shared, padding[4], flags;
};

struct glibc_rwlock_32 {
    struct glibc_rwlock_head head;
    uint8_t flags, shared, padding[2];
    uint32_t cur_writer;
};

struct glibc_barrier {
    uint32_t in;            /* arrivals */
    uint32_t current_round; /* arrivals in finished rounds; the futex */
    uint32_t count, shared;
    uint32_t out; /* departures */
};

/* The end of pthread_cond_t; what precedes it differs between versions. Waiters alternate between
 * the two futexes, of which the first is aligned to 8 bytes. */
struct glibc_condvar_tail {
    uint32_t wrefs, g_signals[2];
};

/* The whole of it, from 2.41. The low bits of `wseq` and `g1_orig_size` are flags. */
struct glibc_condvar_2_41 {
    uint64_t wseq, g1_start; /* positions in the sequence of waiters */
    uint32_t g_size[2], g1_orig_size;
    struct glibc_condvar_tail tail;
};

struct glibc_semaphore {
    uint32_t value, nwaiters, shared;
};

struct glibc_semaphore_32 {
    uint32_t value, shared, pad, nwaiters;
};
