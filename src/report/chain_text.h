/* Words for the steps of a tree of waits. Results are constants, or belong to `arena`. */
#pragma once

#include "chain_tree.h"

/* "req-* threads wait for mutex pool_lock in acquire (pool.cc:41)". */
const char *chain_text_of_head(const struct branch *branch, struct arena *arena);
/* Of their blocker: "held by writer, which is asleep in flush (log.c:7)". */
const char *chain_text_of_blocker(const struct summary *summary, const struct waiters *waiters,
                                  struct arena *arena);
/* What follows the last blocker, if the branch is a cycle or breaks off; else NULL. */
const char *chain_text_of_end(const struct summary *summary, const struct branch *branch,
                              struct arena *arena);
