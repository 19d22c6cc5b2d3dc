/* Reads a process's CPU quota and whether it is frozen, under cgroup v1, v2 or both. */
#pragma once

#include "threadtop/evidence/sample.h"

struct cgroup;

/* `root` stands before every path, and is "" except in tests. It must outlive the result. */
struct cgroup *cgroup_new(const char *root, pid_t pid);
void cgroup_free(struct cgroup *cgroup);

/* Goes by one thread, and follows it if it moves. Leaves `quota` alone once it is gone. */
void cgroup_read(struct cgroup *cgroup, pid_t tid, struct quota *quota);
/* Of the groups that the last cgroup_read() found. */
enum freezer cgroup_read_freezer(const struct cgroup *cgroup);
