/* The stack for a CPU sample. The sample has no Python frames, and the thread has moved on since
 * it was taken. */
#pragma once

#include "chain.h"

/* `chain` is a first read of the state's frames. Returns NULL if the frames that the thread has
 * now cannot stand for the sample, or cannot be confirmed. */
const struct stack *py_running_stack(struct py_reader *reader, const struct thread_query *query,
                                     uint64_t state, struct py_chain *chain);
