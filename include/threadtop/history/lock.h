/* The locks that threads have been seen waiting for. */
#pragma once

#include "threadtop/analysis/classify.h"
#include "threadtop/evidence/sample.h"
#include "threadtop/history/time_series.h"

/* A thread that has held a lock, in one state. */
struct holding {
    uint64_t key;
    uint64_t thread; /* its serial; 0 if it is not under watch */
    pid_t tid;
    const char *name; /* may be NULL */
    bool gone;
    struct verdict verdict; /* only the state is set unless it was blocked */
    const char *target;
    uint64_t next_lock; /* that it was waiting for, or 0 */
};

struct long_wait {
    nanos ended, lasted;
};

struct lock {
    uint64_t key;
    pid_t pid;
    uint64_t address; /* 0 if its waiters share none */
    const struct verdict *verdict;
    char *name;
    size_t users;

    size_t waiters; /* now */
    bool listed;    /* in `contended` */
    pid_t owner;
    bool owner_gone;
    nanos owner_since,
        read_at; /* when the first and the last of the like readings were asked for */

    struct time_series waiter_histogram; /* seconds, by the number of waiters */
    struct time_series holders;          /* seconds, by index in `holdings` */
    VEC(struct holding) holdings;
    struct arena holding_text;
    VEC(struct long_wait) longest; /* each is later and shorter than the one before */
};

/* All zeros is empty. */
struct locks {
    struct map by_key;
    VEC(struct lock *) contended; /* all that have waiters now, and some that just had */
};

/* `verdict` may be NULL for a lock that has an address. */
uint64_t lock_key(pid_t pid, uint64_t address, const struct verdict *verdict);
struct lock *locks_use(struct locks *locks, pid_t pid, uint64_t address,
                       const struct verdict *verdict);
void locks_release(struct locks *locks, struct lock *lock);
void locks_free(struct locks *locks);

/* Takes what a waiter's note says of the lock. */
void lock_describe(struct lock *lock, const struct verdict *verdict,
                   const struct resource *resource);
void lock_add_waiter(struct locks *locks, struct lock *lock);
void lock_add_long_wait(struct lock *lock, struct long_wait wait);
void lock_add_holding(struct lock *lock, struct range span, struct holding holding);
