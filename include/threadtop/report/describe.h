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
/* "worker-1", "thread 123", or "worker (123)" if another thread has that name too. */
const char *describe_holder(const struct holder_row *holder, struct arena *arena);
/* "is blocked in fsync on /srv/db/wal". */
const char *describe_activity(const struct holder_activity *activity, struct arena *arena);
/* Likewise, or its process's title and id. */
const char *describe_thread(const struct thread_row *row, struct arena *arena);
/* The function in which it waits, or if it is not blocked mostly runs; NULL if not known. */
const char *describe_thread_place(const struct thread_row *row, struct arena *arena);
/* What the threads of a wait do, in the plural: "are asleep", "wait on a condvar". */
const char *describe_waiting(const struct wait_row *wait, struct arena *arena);

/* "thread", "process", "timer" or "interrupt". */
const char *describe_waker_kind(const struct waker_row *waker);
/* "worker-1", "psql (pid 12)", "a timer". */
const char *describe_waker(const struct waker_row *waker, struct arena *arena);
/* "reader, which is asleep in poll_feed, sets the pace of 4 threads"; NULL if none is seen to. */
const char *describe_pacer(const struct summary *summary, struct arena *arena);

/* The evidence for a wait's idleness, in a few words. */
const char *describe_because(const struct wait_row *wait, struct arena *arena);
/* "idle", "held up" or "unclear". */
const char *describe_idleness(enum idleness idleness);
/* The idleness and its evidence, short enough for a column: "idle: its name". */
const char *describe_because_briefly(const struct wait_row *wait, struct arena *arena);
/* "--idle-in take_job", quoted for a shell if need be. */
const char *describe_user_rule(const struct user_rule *rule, struct arena *arena);
/* "50 requests wait for an answer from 10.0.0.7:80, for up to 2.0 s". Not for rows of listening
 * sockets or quiet connections. */
const char *describe_demand(const struct demand_row *row, struct arena *arena);

/* A function's name, shortened if it is very long. */
const char *describe_name(const char *name, struct arena *arena);
/* "post_entry (ledger.c:88)", with a very long name shortened. */
const char *describe_frame(const struct frame *frame, struct arena *arena);
/* " in post_entry (ledger.c:88)", or "" for NULL. */
const char *describe_in_frame(const struct frame *frame, struct arena *arena);
/* Likewise, or " in postgres+0x45d95c, under LockAcquire". */
const char *describe_in_site(const struct call_site *site, struct arena *arena);
/* "mutex pool_lock in acquire (pool.cc:41)". */
const char *describe_wait_at(const struct wait_row *wait, const struct call_site *site,
                             struct arena *arena);
/* The same at the wait's own site, with " and elsewhere" if that varies. */
const char *describe_wait_and_site(const struct wait_row *wait, struct arena *arena);
/* Where a lock's waiters are: " in acquire (pool.cc:41)", likewise; "" if that is not known. */
const char *describe_lock_site(const struct lock_row *lock, struct arena *arena);
/* "post_entry"; NULL if the site has no frame. */
const char *describe_site_name(const struct call_site *site, struct arena *arena);
/* A hot function's name, or "the kernel"; NULL for a site of all zeros. */
const char *describe_function(struct code_site site);

/* "served by nginx (pid 12)": the process behind a local socket or a FUSE mount, whose own name
 * does not give it; "opened by" for a client. NULL for other resources. */
const char *describe_server(const struct resource *resource, struct arena *arena);
/* One step of a chain, such as "held by worker-1, which is running"; NULL for a node that the step
 * before has named already. `previous` may be NULL. `placed` adds where in the code a holder waits.
 */
const char *describe_step(const struct summary *summary, const struct wait_node *previous,
                          const struct wait_node *node, bool placed, struct arena *arena);
/* What follows the last step, if the chain is a cycle or breaks off; else NULL. */
const char *describe_chain_end(const struct wait_node *first);
/* The steps after `first`, which may be NULL, each led by a comma. The middle of the chain is left
 * out if it would make `sentence` too long. */
const char *describe_chain(const struct summary *summary, const struct wait_node *first,
                           const char *sentence, struct arena *arena);
