/* The locks that threads have been seen waiting for. */
#pragma once

#include "threadtop/evidence/wait_evidence.h"
#include "threadtop/history/time_series.h"

/* A thread that has held a lock, and what it did meanwhile. */
struct holding {
    uint64_t key;
    uint64_t thread; /* its serial; 0 if it is not watched */
    pid_t tid;
    const char *name; /* may be NULL */
    bool gone;
    enum state state;
    const struct wait_kind *kind; /* NULL unless it was seen blocked */
    struct resource resource;     /* that it was blocked on, if that has a label */
    uint64_t wait;                /* the `evidence` of its wait, or 0 */
    uint64_t next_lock;           /* the key of the lock that it was waiting for, or 0 */
};

struct long_wait {
    nanos ended, lasted;
};

struct lock {
    uint64_t key;
    pid_t pid;         /* of its first waiter; a lock in shared memory has waiters in others too */
    uint64_t address;  /* in that process; 0 if its waiters share none */
    uint64_t identity; /* with no address: the hash of the resource that names its owner, or 0 */
    const struct wait_kind *kind;
    char *name; /* of its symbol; may be NULL */
    bool on_heap;
    bool shared;  /* it is in memory that other processes may map */
    size_t users; /* waits that point here */

    size_t waiters;            /* now */
    bool listed;               /* in `contended` */
    struct related_task owner; /* without a name; no task, if its role is ROLE_READS */
    nanos owner_since;         /* when the first reading that gave this owner was asked for */
    nanos read_at;             /* and the last */

    struct time_series waiter_histogram; /* seconds, by the number of waiters */
    struct time_series holders;          /* seconds, by index in `holdings` */
    struct time_series read_held;        /* seconds in which readers held it, under key 0 */
    VEC(struct holding) holdings;
    struct arena holding_text;
    VEC(struct long_wait) longest; /* each is later and shorter than the one before */
};

/* All zeros is empty. */
struct locks {
    struct map by_key;
    VEC(struct lock *) contended; /* all that have waiters now, and some that just had */
};

/* For a waiter in process `pid`. It is the hash of the resource's identity, if it has one. */
uint64_t lock_key(pid_t pid, const struct resource *resource, const struct wait_kind *kind);
struct lock *locks_use(struct locks *locks, pid_t pid, const struct resource *resource,
                       const struct wait_kind *kind);
/* The lock that a relation is about; NULL if there is none. */
struct lock *locks_find(const struct locks *locks, struct resource_id id);
void locks_release(struct locks *locks, struct lock *lock);
void locks_free(struct locks *locks);

/* Updates the lock's kind and name from one waiter's evidence. */
void lock_describe(struct lock *lock, const struct wait_kind *kind,
                   const struct resource *resource);
void lock_add_waiters(struct locks *locks, struct lock *lock, size_t count);
void lock_add_long_wait(struct lock *lock, struct long_wait wait);
void lock_add_holding(struct lock *lock, struct range span, struct holding holding);

static inline bool lock_names_owner(const struct lock *lock)
{
    return lock->owner.task.kind != TASK_NONE || lock->owner.gone;
}
