/* Finds out which C library and language runtimes a process uses. */
#pragma once

#include "threadtop/os/target.h"

struct runtime_ops;

/* The runtimes of one process, in the order in which they are asked about a futex. */
struct runtime_set {
    const struct runtime_ops *const *at;
    size_t len;
};

/* Empty if the process's mappings cannot be read. The result is cached in the target, and is valid
 * until the next call. */
struct runtime_set runtimes_detect(struct target *target);
