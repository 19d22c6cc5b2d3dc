/* Who has woken a thread. */
#pragma once

#include "threadtop/base/clock.h"

#include <sys/types.h>

/* An interrupt runs on whichever thread has the CPU, so it has no waker to name. Timers fire in
 * hard interrupts; the network and most disks complete in soft ones. */
enum waker_kind { WAKER_THREAD, WAKER_HARD_INTERRUPT, WAKER_SOFT_INTERRUPT, WAKER_KINDS };

/* The wake-ups of one thread by one waker, in one turn of tracing. */
struct wake_sample {
    pid_t tid;
    enum waker_kind kind;
    pid_t waker, waker_pid; /* 0 for an interrupt, and for a thread in another PID namespace */
    const char *name;       /* of the waker's process, if that is not watched; else NULL */
    int count;
    nanos waited; /* the sum of the times since the thread's wake-up before each */
    nanos age;    /* of the last one, at the time of the sample */
};
