/* Describes the object that a blocked thread waits on: its kind, name and owner. */
#pragma once

#include "awaited.h"
#include "stack_walk.h"

/* Fills in all but the resource's address. Its kind stays RESOURCE_NONE if the object is of no
 * known use. `stack` may be NULL; a join or a barrier is then not told from another condition. */
void describe_awaited(struct threads *threads, struct java_thread *thread, const struct call *call,
                      const struct awaited *awaited, const struct java_stack *stack,
                      struct thread_reading *reading);
/* Gives the resource its address, and adds that to a lock's name. */
void identify_resource(struct thread_reading *reading, uint64_t id);
