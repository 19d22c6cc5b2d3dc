/* Says what a futex is, from a waiter's arguments and the words around it. */
#pragma once

#include "threadtop/evidence/syscalls.h"
#include "threadtop/evidence/wait_detail.h"
#include "threadtop/runtime/libc_structs.h"

enum { FUTEX_BEFORE = 4, FUTEX_WORDS = 16 };

struct futex_look {
    struct call call;
    unsigned runtime;            /* enum runtime */
    bool repeated;               /* the thread has been woken, and come back with the same value */
    uint32_t words[FUTEX_WORDS]; /* the futex itself is at FUTEX_BEFORE */
    struct memory_reader memory; /* for what lies further off */
};

struct futex_verdict {
    struct resource resource;
    pid_t joined;    /* as the process itself knows it, and not checked; 0 for none */
    pid_t owner;     /* likewise; 0 for none, or not known */
    bool owner_died; /* the lock says so itself */
    bool shared;     /* the owner may be in another process */
};

struct futex_verdict futex_decode(const struct futex_look *look);
/* Equal for waits that futex_decode() would not tell apart by their arguments. */
uint64_t futex_signature(const struct call *call);
