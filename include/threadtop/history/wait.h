/* The distinct waits that have been seen, each classified once and given a small number. */
#pragma once

#include "threadtop/analysis/classify.h"
#include "threadtop/evidence/sample.h"
#include "threadtop/history/lock.h"

struct wait {
    uint32_t id;
    uint64_t evidence; /* its identity */
    uint64_t key;      /* equal for waits that share a row in a list: they differ in stack alone */
    const struct verdict *verdict;
    char letter;
    struct condition condition;
    const char *call;            /* as in struct wait_evidence */
    const char *wchan, *syscall; /* each may be NULL */
    bool unreadable;             /* nothing but the state letter could be read */
    bool brief;                  /* it ended while it was being read */
    bool in_gap;                 /* it is WAIT_GAP */

    /* There is no end to these details, so the least important are given up in time. */
    const struct wait *general; /* the same wait without them; NULL if it is never dropped */
    char *target;
    pid_t peer;
    struct lock *lock;
    const struct stack *stack;
    bool aggregate; /* of waits whose objects were given up; `target` and `peer` are of one of them
                     */
    uint64_t aggregate_key; /* the `key` of the aggregate that it would be part of */
};

/* Waits that no sample shows, for time that the counters leave over. */
enum {
    WAIT_BRIEF, /* too brief for any sample to catch */
    WAIT_DELAY, /* none at all: time lost to a hypervisor or to interrupts */
    WAIT_GAP,   /* while no samples were taken */
};

struct waits {
    struct map by_evidence;
    struct map by_detail;     /* the general wait that a note leads to */
    VEC(struct wait *) by_id; /* NULL for a number that is free */
    VEC(uint32_t) free_ids;
    struct strings strings;
    struct locks locks;
};

void waits_init(struct waits *waits);
void waits_free(struct waits *waits);
/* The wait that a blocked thread is in. It belongs to `waits`. */
const struct wait *waits_intern(struct waits *waits, const struct thread_sample *thread);
/* The same wait with another note. */
const struct wait *waits_annotate(struct waits *waits, const struct wait *wait, pid_t pid,
                                  const struct wait_detail *detail);
/* What to count a wait that has a general one as, once it is dropped: first it loses its object,
 * and then its stack. */
const struct wait *waits_coarsen(struct waits *waits, const struct wait *wait);
/* Frees a wait that has a general one, once nothing refers to it. */
void waits_drop(struct waits *waits, uint32_t id);
