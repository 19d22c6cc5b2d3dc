/* Says what a thread in a futex waits for: a lock and its owner, a condition, a queue or a thread.
 */
#pragma once

#include "chain.h"
#include "threads.h"

/* How many frames it needs of the chain. */
enum { PY_LOCK_FRAMES = 2 };

/* Sets the reading's resource and what goes with it, if an object is found. The chain has been
 * described. */
void py_read_resource(struct py_reader *reader, const struct py_interpreters *interpreters,
                      const struct thread_query *query, const struct py_chain *chain,
                      struct thread_reading *reading);
