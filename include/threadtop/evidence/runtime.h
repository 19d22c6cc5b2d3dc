/* What a language's runtime says of its process: thread names, collections and goroutines. */
#pragma once

#include "threadtop/evidence/wait_detail.h"

enum { MAX_THREAD_NAME = 200 }; /* bytes; a longer one is cut */

/* The name that a runtime has for a thread. It stands in for the kernel's from then on. */
struct thread_name {
    pid_t tid;
    const char *name;
};

/* One reading of a process's runtime. */
struct runtime_sample {
    pid_t pid;
    nanos gc_pause;      /* the time so far in pauses of the garbage collector; -1 if not known */
    int goroutines;      /* that exist; 0 if they were not read */
    int goroutines_read; /* fewer than that if the groups' counts are estimated from a sample */
};

enum goroutine_state {
    GOROUTINE_WAITING,
    GOROUTINE_RUNNABLE,
    GOROUTINE_RUNNING,
    GOROUTINE_IN_SYSCALL, /* or in a call to C; its thread shows the wait */
    GOROUTINE_STATES,
};

extern const char *const goroutine_state_names[GOROUTINE_STATES];

enum { MAX_GOROUTINE_GROUPS = 1000 }; /* in one reading */

/* Goroutines with one state, wait reason, stack and resource. A reading lists all the groups of its
 * process, and they stand until the next. */
struct goroutine_group {
    pid_t pid;
    enum goroutine_state state;
    const char *reason; /* the runtime's own words, such as "chan receive"; NULL unless waiting */
    /* The stack is NULL for one that runs. The resource has only its kind where the group's
     * goroutines wait on many different ones. */
    struct wait_detail detail;
    bool system; /* the runtime has started them for itself */
    int count;
    int parked;       /* of those, the ones that have not run since they were last read */
    nanos longest;    /* for which one of them is known not to have run */
    uint64_t example; /* the id of one of them */
};
typedef VEC(struct goroutine_group) goroutine_group_list;
