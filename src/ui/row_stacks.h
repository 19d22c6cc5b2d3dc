/* The stacks of one row, as stacks_merge() returns them. The caller frees each list. */
#pragma once

#include "threadtop/report/stacks.h"

/* `row` may be a folded pool. */
merged_list stacks_of_thread(const struct summary *summary, const struct thread_row *row);
merged_list stacks_of_wait(const struct summary *summary, const struct wait_row *wait);
/* Those of its waiters. */
merged_list stacks_of_lock(const struct summary *summary, const struct lock_row *lock);
/* Those in which a probable holder does what it mostly does. */
merged_list stacks_of_inferred(const struct summary *summary, const struct inferred *inferred);
