#include "threadtop/symbols/shared_stacks.h"

/* Sizes of the store, in bytes, at which it stops taking whole stacks, and new frames. */
enum { STACKS_LIMIT = 24 << 20, FRAMES_LIMIT = 48 << 20 };

void shared_stacks_init(struct shared_stacks *stacks)
{
    stacks->store = (struct stack_store){0};
    pthread_mutex_init(&stacks->lock, NULL);
}

void shared_stacks_free(struct shared_stacks *stacks)
{
    stack_store_free(&stacks->store);
    pthread_mutex_destroy(&stacks->lock);
}

bool shared_stacks_accepts_frames(struct shared_stacks *stacks)
{
    pthread_mutex_lock(&stacks->lock);
    bool accepts = stacks->store.bytes < FRAMES_LIMIT;
    pthread_mutex_unlock(&stacks->lock);
    return accepts;
}

const struct frame *shared_stacks_find_frame(struct shared_stacks *stacks, struct frame frame)
{
    pthread_mutex_lock(&stacks->lock);
    const struct frame *found = stack_find_frame(&stacks->store, frame);
    pthread_mutex_unlock(&stacks->lock);
    return found;
}

const struct frame *shared_stacks_keep_frame(struct shared_stacks *stacks, struct frame frame)
{
    pthread_mutex_lock(&stacks->lock);
    const struct frame *kept = stack_keep_frame(&stacks->store, frame);
    pthread_mutex_unlock(&stacks->lock);
    return kept;
}

static const struct stack *keep_within_limit(struct stack_store *store,
                                             const struct frame *const *frames, size_t depth,
                                             bool cut)
{
    if (store->bytes < STACKS_LIMIT)
        return stack_keep(store, frames, depth, cut);
    const struct stack *known = stack_find(store, frames, depth, cut);
    return known ? known : stack_keep(store, frames, 1, true);
}

const struct stack *shared_stacks_keep(struct shared_stacks *stacks,
                                       const struct frame *const *frames, size_t depth, bool cut)
{
    pthread_mutex_lock(&stacks->lock);
    const struct stack *kept = keep_within_limit(&stacks->store, frames, depth, cut);
    pthread_mutex_unlock(&stacks->lock);
    return kept;
}
