/* Chooses the process at the other end of a pipe, a local socket or a FUSE mount. */
#pragma once

#include "fd_index.h"
#include "threadtop/evidence/resource.h"

/* `near` in a query is the waiter's process. */

/* The process that has the queried end of a pipe or socket open. It is certain if no other has,
 * apart from a single-threaded waiter, which cannot use that end while it waits. It is the waiter's
 * own process only if there is no other. The role is left to the caller. */
struct related_task peer_find(struct fd_index *index, const struct fd_query *query, bool *complete);
/* A process whose descriptor for the queried file carries the flock lock that `taker` took. That is
 * 0 if it has no id in our PID namespace. The answer is certain if there is only one. */
struct related_task peer_find_lock_heir(struct fd_index *index, struct fd_query query, pid_t taker);
/* The daemon that serves the FUSE mount with this device number; 0 if it cannot be told. */
pid_t peer_find_fuse_daemon(struct fd_index *index, struct fd_query query, dev_t device);
