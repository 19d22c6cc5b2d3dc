/* The kinds of wait that threadtop tells apart. wait_kinds.def lists them. */
#pragma once

#include "threadtop/evidence/state.h"

/* Whether a wait is for work to arrive, or holds up work that is there. */
enum idleness { IDLENESS_UNCLEAR, IDLENESS_HELD_UP, IDLENESS_IDLE };

/* What a wait is held up by, if it is. Detectors sum waits by this: most causes are in
 * analysis/detectors/slow_waits.c. */
enum wait_cause {
    CAUSE_NONE, /* unless the wait is idle, it counts towards unknown_wait */
    CAUSE_LOCK,
    CAUSE_BARRIER,
    CAUSE_MMAP_LOCK,
    CAUSE_KERNEL_LOCK,
    CAUSE_FILE_LOCK,
    CAUSE_STORAGE,
    CAUSE_MEMORY,
    CAUSE_SLOW_READER,
    CAUSE_SLOW_WRITER,
    CAUSE_NETWORK,
    CAUSE_STOP,
    CAUSE_CRASH,
    CAUSE_UNKNOWN_FUTEX,
    CAUSE_FULL_QUEUE, /* a producer waits for room in a queue or channel */
    CAUSE_RESOURCE,   /* a task waits for a connection, permit, future, leader or throttle */
    CAUSE_BACKLOG,    /* no more is known than that clients wait meanwhile */
    CAUSE_GC,         /* it waits for the garbage collector, whose finding it is */
    CAUSE_OWN_TASK,   /* others wait for its thread meanwhile, and the finding is theirs */
    WAIT_CAUSES,
};

enum wait_kind_flag {
    KIND_AWAITS_EVENTS = 1 << 0, /* as an event loop does */
    /* A lock whose waiters each sleep on an address of their own, which identifies nothing. All
     * such waits count as one lock: within their process, or over all the watched processes. */
    KIND_ONE_LOCK_A_PROCESS = 1 << 1,
    KIND_ONE_LOCK_FOR_ALL = 1 << 2,
    /* Programs use it both to wait for work and in the middle of a task, so its idleness is only a
     * convention, which other evidence overrules. */
    KIND_AMBIGUOUS = 1 << 3,
    /* For inferring a lock's holder. It is released before any wait, as an interpreter's lock is;
     * it belongs to a transaction, whose thread may be at rest; or it has no holder. */
    KIND_HOLDER_RUNS = 1 << 4,
    KIND_HELD_BY_SESSION = 1 << 5,
    KIND_NO_HOLDER = 1 << 6,
    KIND_AWAITS_REPLY = 1 << 7, /* to a request of its own */
};

enum wait_kind_id {
    WAIT_NONE,
#define WAIT_KIND(id, label, state, idleness, cause, flags) WAIT_##id,
#include "threadtop/evidence/wait_kinds.def"
#undef WAIT_KIND
    WAIT_KINDS,
};

struct wait_kind {
    enum wait_kind_id id;
    const char
        *name; /* of its id. Keys hash this, so that ties keep their order as kinds are added */
    const char *label;
    enum state state;
    enum idleness idleness;
    enum wait_cause cause;
    unsigned flags; /* enum wait_kind_flag */
};

/* Kinds are compared by their address in this table, or by id. */
extern const struct wait_kind wait_kinds[WAIT_KINDS];

static inline bool wait_kind_has_no_address(const struct wait_kind *kind)
{
    return kind->flags & (KIND_ONE_LOCK_A_PROCESS | KIND_ONE_LOCK_FOR_ALL);
}

/* Whether it is only a wait for time to pass. A JVM sleeps in a futex. */
static inline bool wait_kind_is_sleep(const struct wait_kind *kind)
{
    return kind->id == WAIT_TIMER || kind->id == WAIT_JAVA_THREAD_SLEEP;
}
