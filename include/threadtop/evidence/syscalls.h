/* System calls: what /proc/PID/task/TID/syscall says, and the names behind the numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum abi { ABI_OTHER, ABI_X86_64, ABI_I386, ABI_AARCH64 };

enum call_status {
    CALL_UNREAD,  /* the thread was running, or the file is denied */
    CALL_OUTSIDE, /* blocked outside any system call: a page fault, or a stop */
    CALL_INSIDE,
};

enum { CALL_ARGS = 4 }; /* no wait is told apart by a later argument */

struct call {
    enum call_status status;
    enum abi abi;
    int number;
    uint64_t args[CALL_ARGS]; /* those that the call does not use hold junk */
    uint64_t sp, pc;
};

/* The call's name, with i386's socketcall and ipc resolved to what they stand for. NULL if the
 * number is not known or the thread is not in a call. */
const char *call_name(const struct call *call);
/* Whether it is i386's socketcall or ipc, whose first argument says which call it is. */
bool call_is_multiplexed(const struct call *call);
