#include "row_stacks.h"

#include "threadtop/report/tables.h"
#include "threadtop/runtime/rules.h"

static bool is_of_thread(const void *subject, const struct thread_row *row,
                         const struct stack_time *stack_time)
{
    return thread_row_includes(subject, row->key);
}

static bool is_in_wait(const void *wait, const struct thread_row *row,
                       const struct stack_time *stack_time)
{
    return stack_time->wait == wait;
}

static bool waits_for_lock(const void *lock, const struct thread_row *row,
                           const struct stack_time *stack_time)
{
    return stack_time->wait && stack_time->wait->lock == lock;
}

/* CPU samples do not say who holds a lock, so these go by the function that the holder runs. */
static bool is_of_inferred(const void *subject, const struct thread_row *row,
                           const struct stack_time *stack_time)
{
    const struct inferred *inferred = subject;
    const struct holder_activity *activity = &inferred->activity;
    const struct code_site *hot = &activity->function;
    const struct frame *frame = hot->caller ? hot->caller : hot->frame;
    if (stack_time->wait != activity->wait || (inferred->threads == 1 && row != inferred->thread))
        return false;
    if (activity->wait)
        return stack_time->stack == activity->site.stack;
    return frame && frame->function ? stack_has_function(stack_time->stack, frame->function)
                                    : row == inferred->thread;
}

merged_list stacks_of_inferred(const struct summary *summary, const struct inferred *inferred)
{
    return stacks_merge(summary, is_of_inferred, inferred);
}

merged_list stacks_of_thread(const struct summary *summary, const struct thread_row *row)
{
    return stacks_merge(summary, is_of_thread, row);
}

merged_list stacks_of_wait(const struct summary *summary, const struct wait_row *wait)
{
    return stacks_merge(summary, is_in_wait, wait);
}

merged_list stacks_of_lock(const struct summary *summary, const struct lock_row *lock)
{
    return stacks_merge(summary, waits_for_lock, lock);
}
