/* Finds the directory of a thread's cgroup among the mounts. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct cgroup_dir {
    char *path;       /* NULL if no usable mount holds the group; the caller frees it */
    size_t mount_len; /* the part of `path` that is the mount point */
};

struct cgroup_query {
    const char *root; /* the prefix of every path; "" except in tests */
    pid_t pid, tid;
    const char *membership; /* the text of its cgroup file in /proc */
};

/* Whether the controller is on a v1 hierarchy. If not, it can only be on v2. */
bool cgroup_is_on_v1(const struct cgroup_query *query, const char *controller);
/* On the v1 hierarchy that has this controller, or with NULL on v2. */
struct cgroup_dir cgroup_find_dir(const struct cgroup_query *query, const char *controller);
