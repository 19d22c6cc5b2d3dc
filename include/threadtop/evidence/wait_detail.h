/* What a closer look at the target adds to a sample. These are facts, never copies of its memory.
 */
#pragma once

#include "threadtop/base/clock.h"
#include "threadtop/evidence/stack.h"

#include <sys/types.h>

enum resource_kind {
    RESOURCE_NONE, /* not looked at yet, or gone */

    RESOURCE_FUTEX,       /* of no known layout */
    RESOURCE_LOCK_WORD,   /* the same, but waited on as most locks are; so are some other things */
    RESOURCE_LOCK,        /* a lock with no more known about it */
    RESOURCE_MALLOC_LOCK, /* of a glibc arena */
    RESOURCE_MUTEX,
    RESOURCE_RWLOCK,
    RESOURCE_BARRIER,
    RESOURCE_CONDVAR,
    RESOURCE_SEMAPHORE,
    RESOURCE_JOIN,
    RESOURCE_PARK, /* a runtime's own way to put a thread to rest */

    RESOURCE_FILE,
    RESOURCE_TERMINAL,
    RESOURCE_EVENT,    /* eventfd, timerfd, signalfd, inotify */
    RESOURCE_PIPE,     /* with another process, or none that can be seen, at the other end */
    RESOURCE_STDIN,    /* the same, as standard input */
    RESOURCE_OWN_PIPE, /* with only this process at the other end */
    RESOURCE_OUTBOUND, /* a connection that the process made */
    RESOURCE_ACCEPTED,
    RESOURCE_BOUND,  /* a datagram socket that anyone may send to */
    RESOURCE_SOCKET, /* any other */
    RESOURCE_KINDS,
};

/* What a thread is waiting on. */
struct resource {
    enum resource_kind kind;
    bool timed;       /* the wait has a timeout */
    bool writing;     /* it is a poll for room to write, and for no input */
    bool needs_stack; /* this runtime builds its locks from such objects: only a stack can tell */
    uint64_t address; /* of what a futex belongs to */
    pid_t peer; /* the thread being joined; the process that holds the other end or the lock */
    const char *name; /* a symbol, path or address; may be NULL */
};

struct wait_detail {
    struct resource resource;
    const struct stack *stack; /* may be NULL */
};

/* A look-up that came back after its sample, about a wait that the thread was in at the previous
 * sample. It replaces that wait's note. */
struct late_detail {
    pid_t tid;
    struct wait_detail detail;
};

/* Who held a lock that had waiters. */
struct lock_reading {
    pid_t pid;
    uint64_t address;
    nanos asked;     /* it was read after the sample of this time, and before the one that has it */
    pid_t owner;     /* 0 for nobody, or not known */
    bool owner_gone; /* no thread of the process has that id, or the lock says that it has exited */
};

/* A thread was caught running in user space. */
struct cpu_sample {
    pid_t tid;
    const struct stack *stack;
};
