/* The JVM's Java threads, by their ids in the kernel. */
#pragma once

#include "heap.h"

/* Values of Thread.threadStatus. */
enum thread_status {
    STATUS_TERMINATED = 0x2,
    STATUS_PARKED = 0x200, /* a bit */
    STATUS_BLOCKED_ON_MONITOR = 0x401,
};

struct java_thread {
    pid_t tid;
    uint64_t address; /* of its JavaThread */
    uint64_t stack_start, stack_end;
    uint64_t owner_id; /* by which version 25 knows it in a monitor, as it was last read */
    uint64_t scan;     /* the last one that saw it */
    nanos name_due;    /* when its name is next to be read */
    char name[MAX_THREAD_NAME + 1];

    /* For a monitor that does not name its owner: who it was, and when to search again for one. */
    pid_t last_owner;
    nanos owner_search_due;

    /* Its last wait on an object, for lock_ids.c. */
    uint64_t lock_id;
    uint64_t wait_futex, wait_token;
};

/* All zeros, apart from `heap`, is an empty one. */
struct threads {
    struct heap *heap;
    struct map by_tid;
    uint64_t scans;
    nanos full_scan_due;
};

void threads_free(struct threads *threads);

/* Reads the whole list if that is due, and frees the threads that have ended. Nothing else
 * invalidates a pointer to a thread. */
void threads_prune(struct threads *threads);
/* Adds the threads that have started since the list was last read. */
void threads_add_new(struct threads *threads);

/* NULL if it is no Java thread, as a collector's worker is not. */
struct java_thread *threads_find(struct threads *threads, pid_t tid);
/* Whether its JavaThread is still its own. */
bool thread_is_alive(struct threads *threads, const struct java_thread *thread);
/* The id of the live JavaThread at an address; 0 if there is none. */
pid_t threads_tid_at(struct threads *threads, uint64_t address);

/* These read the Java heap. The second is the virtual thread that it carries, if any. */
uint64_t thread_object(struct threads *threads, const struct java_thread *thread);
uint64_t thread_current_object(struct threads *threads, const struct java_thread *thread);
uint32_t thread_object_status(struct heap *heap, uint64_t object);
