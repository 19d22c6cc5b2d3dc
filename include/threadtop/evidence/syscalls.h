/* System calls: what /proc/PID/task/TID/syscall says, and the table of their names and classes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum abi { ABI_OTHER, ABI_X86_64, ABI_I386, ABI_AARCH64 };

enum call_status {
    CALL_UNREAD,  /* the thread was running, or the file is denied */
    CALL_OUTSIDE, /* blocked outside any system call: a page fault, or a stop */
    CALL_INSIDE,
};

enum { CALL_ARGS = 5 }; /* no wait is told apart by a later argument */

struct call {
    enum call_status status;
    enum abi abi;
    int number;
    uint64_t args[CALL_ARGS]; /* those that the call does not use hold junk */
    uint64_t sp, pc;
};

/* The classes that src/evidence/syscalls.def puts calls in. A set of them is a uint64_t. */
enum syscall_flag {
    SYSCALL_READS = 1 << 0,    /* from any kind of descriptor */
    SYSCALL_WRITES = 1 << 1,   /* likewise */
    SYSCALL_RECEIVES = 1 << 2, /* from a socket */
    SYSCALL_SENDS = 1 << 3,    /* likewise */
    SYSCALL_COPIES = 1 << 4, /* within the kernel; it may block on the source or the destination */
    SYSCALL_COPIES_TO_FD = 1 << 5, /* and its first argument is the destination */
    SYSCALL_ACCEPTS = 1 << 6,
    SYSCALL_CONNECTS = 1 << 7,
    SYSCALL_SYNCS = 1 << 8,
    SYSCALL_OPENS = 1 << 9,
    SYSCALL_FILE_SYSTEM = 1 << 10, /* takes a path, or works on a file's metadata or page cache */
    SYSCALL_MAPS_MEMORY = 1 << 11, /* changes mappings, and so takes mmap_lock */
    SYSCALL_FUTEX = 1 << 12,       /* can wait on futexes */
    SYSCALL_FUTEX_ARGS = 1 << 13,  /* and its arguments are those of futex(2) */
    SYSCALL_FILE_LOCK = 1 << 14,   /* its first argument is the file's descriptor */
    SYSCALL_SEMAPHORE = 1 << 15,   /* of System V */
    SYSCALL_POLLS = 1 << 16,       /* its arguments are an array of struct pollfd and its length */
    SYSCALL_SELECTS = 1 << 17,
    SYSCALL_EPOLL = 1 << 18, /* this and the next two wait for events of that interface */
    SYSCALL_IO_URING = 1 << 19,
    SYSCALL_AIO = 1 << 20,
    SYSCALL_SLEEPS = 1 << 21,
    SYSCALL_RESTARTS = 1 << 22, /* resumes a timed wait after a stop, with its old arguments */
    SYSCALL_AWAITS_SIGNAL = 1 << 23,
    SYSCALL_AWAITS_CHILD = 1 << 24,
    SYSCALL_VFORKS = 1 << 25,
    SYSCALL_DEQUEUES = 1 << 26, /* from a System V or POSIX message queue */
    SYSCALL_ENQUEUES = 1 << 27,
    SYSCALL_ON_FD = 1 << 28, /* its first argument is a descriptor, which is looked up and shown */
    SYSCALL_ON_PATH = 1 << 29,    /* likewise, a path */
    SYSCALL_ON_PATH_AT = 1 << 30, /* its first two are a directory's descriptor and a path */
};

/* The call's name, with i386's socketcall and ipc resolved to what they stand for. NULL if the
 * number is not known or the thread is not in a call. */
const char *call_name(const struct call *call);
/* Its enum syscall_flag; 0 where call_name() gives NULL. */
uint64_t call_flags(const struct call *call);
/* The same by name, with a binary search. 0 for NULL, and for a name that is not a call's. */
uint64_t call_flags_by_name(const char *name);
/* Whether it is i386's socketcall or ipc, whose first argument says which call it is. */
bool call_is_multiplexed(const struct call *call);
