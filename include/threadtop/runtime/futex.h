/* Says what a futex is part of, from a waiter's arguments and the memory around it. */
#pragma once

#include "threadtop/evidence/resource.h"
#include "threadtop/evidence/syscalls.h"
#include "threadtop/os/memory.h"
#include "threadtop/runtime/detect.h"

/* Thread ids are those of the process's own PID namespace, and are not checked. */
struct futex_object {
    struct resource resource;
    pid_t joined;     /* 0 for none */
    pid_t owner;      /* 0 for none, or not known */
    bool owner_died;  /* as the lock itself records */
    bool read_locked; /* it is an rwlock that readers hold, who are not recorded */
    bool shared;      /* the call is not FUTEX_PRIVATE, so other processes may use the futex */
};

/* `repeated` says that the thread has been woken, and has come back to wait for the same value. The
 * resource's kind is RESOURCE_NONE if the futex cannot be read. */
struct futex_object futex_decode(struct runtime_set runtimes, const struct memory *memory,
                                 const struct call *call, bool repeated);
/* Equal for waits that futex_decode() would not tell apart by their arguments. */
uint64_t futex_signature(const struct call *call);
