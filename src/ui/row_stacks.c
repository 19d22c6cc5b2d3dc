#include "row_stacks.h"

static int compare_keys(const void *a, const void *b)
{
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool is_of_thread(const void *subject, const struct thread_row *row,
                         const struct stack_time *stack_time)
{
    const struct thread_row *wanted = subject;
    return wanted->member_keys ? bsearch(&row->key, wanted->member_keys, wanted->members,
                                         sizeof row->key, compare_keys) != NULL
                               : row->key == wanted->key;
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
