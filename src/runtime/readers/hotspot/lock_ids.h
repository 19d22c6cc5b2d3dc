/* Gives each object that threads wait on an id that outlasts the collections that move it.
 *
 * The id is the address at which the object was first seen. After a collection, the object is found
 * again through a thread that has been waiting on it all along. So threads that wait at one time
 * have one id if and only if they wait on one object. */
#pragma once

#include "awaited.h"

/* All zeros, apart from `threads`, is an empty one. */
struct lock_ids {
    struct threads *threads;
    struct map by_id;
};

void lock_ids_free(struct lock_ids *ids);

/* The id of the object that `thread` waits on in `call`. It records nothing if the heap has changed
 * since heap_begin(), and then returns 0. `site` is a hash of the code that waits; 0 if that
 * is not known. */
uint64_t lock_ids_assign(struct lock_ids *ids, struct java_thread *thread, const struct call *call,
                         const struct awaited *awaited, uint64_t site);
