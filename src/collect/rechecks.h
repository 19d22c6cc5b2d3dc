/* Repeats the look-ups of descriptors, paths and children while their waits last. */
#pragma once

#include "budgeted_worker.h"
#include "waiter.h"

struct rechecks {
    VEC(struct waiter *) waiters; /* whose look-up may have to be repeated */
    nanos next_pass;
    size_t turn; /* the place in the list where the limit was last reached */
    struct token_bucket budget;
};

struct rechecks rechecks_new(void);
void rechecks_free(struct rechecks *rechecks);
/* For a wait that has just begun. */
void rechecks_begin(struct rechecks *rechecks, struct waiter *waiter, nanos now);
/* Adds those that are due to the worker's batch. */
void rechecks_request(struct rechecks *rechecks, struct budgeted_worker *worker);
