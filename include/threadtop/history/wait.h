/* The distinct waits that have been seen, each classified once and given a small number. */
#pragma once

#include "threadtop/history/lock.h"

struct wait {
    uint32_t id;
    uint64_t evidence; /* a hash of all that tells it from other waits */
    uint64_t key;      /* equal for waits that share a row in a list: they differ in stack alone */
    const struct wait_kind *kind;
    char letter;
    struct condition condition;
    const char *call;            /* as in struct wait_evidence */
    const char *wchan, *syscall; /* each may be NULL */
    bool unreadable;             /* nothing but the state letter could be read */
    bool brief;                  /* it ended while it was being read */

    /* Details. Their number has no bound, so retention.c drops the least important. */
    const struct wait *general; /* the same wait without them; NULL if it is never dropped */
    struct resource resource;   /* set if it has a label; the wait owns its strings */
    struct lock *lock;
    const struct stack *stack;
    bool aggregate;         /* of waits whose resources were dropped; `resource` is one of them */
    uint64_t aggregate_key; /* the `key` of the aggregate that it would be part of */
};

/* The ids of waits that no sample shows, for time that the counters leave over. */
enum {
    WAIT_ID_TOO_BRIEF, /* too brief for any sample to catch */
    WAIT_ID_CPU_TAKEN, /* lost to a hypervisor or to interrupts */
    WAIT_ID_GAP,       /* while no samples were taken */
};

struct waits {
    struct classifier classifier;
    struct map by_evidence;
    struct map by_detail;     /* a cache: the general wait that a detail was classified as */
    VEC(struct wait *) by_id; /* NULL for a number that is free */
    VEC(uint32_t) free_ids;
    struct strings strings;
    struct locks locks;
};

void waits_init(struct waits *waits, struct classifier classifier);
void waits_free(struct waits *waits);
/* The wait that a blocked thread is in. It belongs to `waits`. */
const struct wait *waits_intern(struct waits *waits, const struct thread_sample *thread);
/* The same for goroutines. */
const struct wait *waits_intern_goroutines(struct waits *waits,
                                           const struct goroutine_group *group);
/* The same wait with another detail. */
const struct wait *waits_annotate(struct waits *waits, const struct wait *wait, pid_t pid,
                                  const struct wait_detail *detail);
/* What to count a detailed wait as, once it is dropped: first it loses its resource, and then its
 * stack. */
const struct wait *waits_coarsen(struct waits *waits, const struct wait *wait);
/* Frees a detailed wait, once nothing refers to it. */
void waits_drop(struct waits *waits, uint32_t id);
