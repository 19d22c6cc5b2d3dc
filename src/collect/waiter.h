/* A thread's current wait, as the look-up scheduler tracks it. */
#pragma once

#include "busy_threads.h"
#include "cached_lookup.h"

/* A wait's use of a cached look-up. */
struct lookup_use {
    struct cached_lookup *lookup; /* may be NULL */
    unsigned reported_version;    /* of the result that was last put in a sample */
};

struct waiter {
    struct lookup_process *process;
    pid_t tid;
    uint64_t switches;
    nanos since; /* the first sample of its current wait */
    struct lookup_use resource, stack;
    bool only_sleeps; /* it is in a select or a poll with no descriptors */
    struct usage usage;
    uint64_t name_hash;    /* of its name in the runtime */
    bool reported_assumed; /* as in struct resource */
    uint64_t last_futex;   /* the key of its last futex look-up */
    bool pending;          /* it is in the scheduler's `pending` list */
    nanos recheck_at;
    unsigned rechecks; /* in this wait */
    bool rechecked;    /* it is in the `rechecked` list */
    bool gone;         /* it is freed when it has left both lists */
};

void waiter_free_if_unlisted(struct waiter *waiter);
/* Whether its detail has changed since it was last reported. */
bool waiter_has_unreported_detail(const struct waiter *waiter);
/* The wait's current detail, which is then marked as reported. */
struct wait_detail waiter_report_detail(struct waiter *waiter);
