/* A stack store of bounded size that several threads may add to. Its lock is never held across a
 * read of a target or a file. Stacks and frames do not change, so reading them needs no lock. */
#pragma once

#include "threadtop/evidence/stack.h"

#include <pthread.h>

struct shared_stacks {
    pthread_mutex_t lock;
    struct stack_store store;
};

void shared_stacks_init(struct shared_stacks *stacks);
void shared_stacks_free(struct shared_stacks *stacks);

/* Whether more frames may be added. */
bool shared_stacks_accepts_frames(struct shared_stacks *stacks);
/* NULL if the store lacks it. */
const struct frame *shared_stacks_find_frame(struct shared_stacks *stacks, struct frame frame);
const struct frame *shared_stacks_keep_frame(struct shared_stacks *stacks, struct frame frame);
/* Once the store is full, a new stack is cut to its innermost frame. */
const struct stack *shared_stacks_keep(struct shared_stacks *stacks,
                                       const struct frame *const *frames, size_t depth, bool cut);
