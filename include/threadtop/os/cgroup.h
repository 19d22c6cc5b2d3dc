/* Reads a process's CPU quota and whether it is frozen, under cgroup v1, v2 or both. */
#pragma once

#include "threadtop/evidence/sample.h"

struct cgroup;

/* `root` is the prefix of every path, and is "" except in tests. It must outlive the result. */
struct cgroup *cgroup_new(const char *root, pid_t pid);
void cgroup_free(struct cgroup *cgroup);

/* Reads the quota of this thread's cgroup, which may change between calls. Leaves `quota` alone if
 * the thread is gone. */
void cgroup_read(struct cgroup *cgroup, pid_t tid, struct quota *quota);
/* Of the groups that the last cgroup_read() found. */
enum freezer cgroup_read_freezer(const struct cgroup *cgroup);
