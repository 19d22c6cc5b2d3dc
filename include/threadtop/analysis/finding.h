/* What the figures amount to, in a sentence. doc/findings.md describes each kind. */
#pragma once

#include "threadtop/base/mem.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum finding_kind {
    FINDING_NONE,
    FINDING_CRASHED,
    FINDING_DEADLOCK,
    FINDING_LOCK_ABANDONED,
    FINDING_LOCK_CONTENTION,
    FINDING_BARRIER_WAIT,
    FINDING_MMAP_LOCK,
    FINDING_KERNEL_LOCK,
    FINDING_FILE_LOCK,
    FINDING_CPU_QUOTA,
    FINDING_CPU_AFFINITY,
    FINDING_CPU_SATURATED,
    FINDING_DISK_IO,
    FINDING_MEMORY_PRESSURE,
    FINDING_PIPE_FULL,
    FINDING_INPUT_WAIT,
    FINDING_NETWORK_WAIT,
    FINDING_KERNEL_CPU,
    FINDING_STOPPED,
    /* From here on nothing is known to be held up. */
    FINDING_SERIAL,
    FINDING_FUTEX_WAIT,
    FINDING_UNKNOWN_WAIT,
    FINDING_TOO_SHORT,
    FINDING_IDLE,
    FINDING_HEALTHY,
    FINDING_KINDS,
};

struct finding {
    enum finding_kind kind;
    uint64_t key;        /* equal for the same finding in two summaries */
    double mean_threads; /* that it holds up, or is about */
    VEC(pid_t) tids;
    const char *summary, *evidence, *advice;
    const char *subject; /* in a word or two: a lock, file, peer or function; may be NULL */
    uint64_t lock, wait; /* the key of the row that has the details, or 0 */
    double rank;         /* for ordering alone */
};

const char *finding_name(enum finding_kind kind);

static inline bool finding_is_warning(const struct finding *finding)
{
    return finding->kind < FINDING_SERIAL;
}
