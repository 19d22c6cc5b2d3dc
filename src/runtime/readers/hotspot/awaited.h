/* The object that a blocked Java thread waits on. */
#pragma once

#include "threads.h"

enum await_kind {
    AWAIT_NOTHING,
    AWAIT_MONITOR,      /* to enter it, or to enter it again after Object.wait */
    AWAIT_NOTIFICATION, /* in Object.wait */
    AWAIT_UNPARK,       /* in LockSupport.park, with the object as its blocker */
};

struct awaited {
    enum await_kind kind;
    uint64_t object;
    uint64_t monitor; /* the object's ObjectMonitor; 0 for AWAIT_UNPARK */
};

/* It reads the Java heap. */
struct awaited awaited_by(struct threads *threads, const struct java_thread *thread);
/* Whether it is in a monitor's queue or wait set. This does not read the heap. */
bool awaits_monitor(struct jvm *jvm, const struct java_thread *thread);
