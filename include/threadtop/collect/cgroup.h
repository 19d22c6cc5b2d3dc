/* Finds the CPU quota that binds a process, under cgroup v1, v2 or both. */
#pragma once

#include "threadtop/sample.h"

struct cgroup;

/* `root` stands before every path, and is "" except in tests. It must outlive the result. */
struct cgroup *cgroup_new(const char *root, pid_t pid);
void cgroup_free(struct cgroup *cgroup);

/* Follows the process if it moves. Leaves `quota` alone once the process is gone. */
void cgroup_read(struct cgroup *cgroup, struct quota *quota);
