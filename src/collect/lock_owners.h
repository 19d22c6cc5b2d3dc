/* Reads the owners of the locks that have waiters, again and again. */
#pragma once

#include "budgeted_worker.h"
#include "cached_lookup.h"

/* All zeros is empty. The user frees `locks`. */
struct lock_owners {
    VEC(struct cached_lookup *) locks; /* that have waiters and an owner to read */
    nanos next_pass;                   /* over those of languages */
    size_t turn;                       /* the place in the list where the last pass ended */
};

/* Adds the look-up if it is about such a lock. */
void lock_owners_track(struct lock_owners *owners, struct cached_lookup *lookup);
/* These add the readings that are due to the worker's batch: those of futexes, and those of
 * languages' locks. Call the first before the second. */
void lock_owners_request(struct lock_owners *owners, struct budgeted_worker *resources);
void lock_owners_request_languages(struct lock_owners *owners, struct budgeted_worker *code);
/* What a finished job says of the lock's owner. */
struct relation lock_owner_relation(const struct resource *lock, const struct job *job);
