/* Words for the things in a summary. Results are constants, or belong to the summary or to `arena`.
 */
#pragma once

#include "threadtop/analysis/summary.h"

/* "/srv/db/wal", "gzip (pid 12)", "10.0.0.7 on port 80"; NULL if it has no label. */
const char *describe_resource(const struct resource *resource, struct arena *arena);
/* "inode:8:1234", the same in every process; NULL for no identity. */
const char *describe_resource_id(struct resource_id id, struct arena *arena);
/* The lock or resource that a wait is for; NULL if it has none or is an aggregate. */
const char *describe_wait_target(const struct wait_row *wait, struct arena *arena);
/* Equal for waits whose targets read the same. */
uint64_t hash_wait_target(const struct wait_row *wait);
/* "mutex pool_lock", "fsync /srv/db/wal", "epoll (idle)". */
const char *describe_wait(const struct wait_row *wait, struct arena *arena);

/* "pool_lock", "heap, in post_entry"; NULL if nothing names it. */
const char *describe_lock_name(const struct lock_row *lock, struct arena *arena);
/* "mutex pool_lock", "the Python GIL". */
const char *describe_lock(const struct lock_row *lock, struct arena *arena);
/* "worker-1", "thread 123". */
const char *describe_holder(const struct holder_row *holder, struct arena *arena);
/* "is blocked in fsync on /srv/db/wal". */
const char *describe_activity(const struct holder_activity *activity, struct arena *arena);
/* " in post_entry (ledger.c:88)", or "" for NULL. */
const char *describe_in_frame(const struct frame *frame, struct arena *arena);
/* A hot function's name, or "the kernel"; NULL for a site of all zeros. */
const char *describe_function(struct code_site site);

/* "held by worker-1, which", to be followed by an activity. The lock must have a holder. */
const char *describe_held_by(const struct lock_row *lock, struct arena *arena);
/* One step of a chain, such as "held by worker-1, which is running"; NULL for a node that the step
 * before has named already. `previous` may be NULL. */
const char *describe_step(const struct summary *summary, const struct wait_node *previous,
                          const struct wait_node *node, struct arena *arena);
/* What follows the last step, if the chain is a cycle or breaks off; else NULL. */
const char *describe_chain_end(const struct wait_node *first);
/* The steps after `first`, each led by a comma; the middle of a long chain is left out. */
const char *describe_chain(const struct summary *summary, const struct wait_node *first,
                           struct arena *arena);
/* For the chain of a lock: what its holder does, and so on to the end of the chain: "waits for
 * mutex B, held by worker-1, which is running". NULL if no holder is known. */
const char *describe_holder_chain(const struct summary *summary, const struct wait_node *chain,
                                  struct arena *arena);
