/* Who waits for whose file lock, from /proc/locks. */
#pragma once

#include "threadtop/evidence/resource.h"

/* All zeros is an empty table. */
struct file_locks {
    VEC(struct lock_request) blocked;
};

/* Replaces the table's contents. Reading the file holds up all file locking on the machine for a
 * moment, so one reading should serve many waiters. */
void file_locks_read(struct file_locks *locks, const char *path);
/* The process that holds the lock for which `waiter` waits; no task if it is not known. It is not
 * certain if the process's threads wait for several holders of this file. */
struct related_task file_locks_holder(const struct file_locks *locks, pid_t waiter, uint64_t inode);
/* Whether the process's descriptor carries a flock lock that `taker` took. The kernel shows 0 for a
 * taker that has no id in our PID namespace. */
bool file_locks_carries_flock(pid_t pid, int fd, pid_t taker);
void file_locks_free(struct file_locks *locks);
