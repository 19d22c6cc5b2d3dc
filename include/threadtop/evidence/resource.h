/* Tasks, the resources that they wait on, and the relations between the two. */
#pragma once

#include "threadtop/base/clock.h"
#include "threadtop/base/mem.h"

#include <stdbool.h>
#include <sys/types.h>

enum task_kind { TASK_NONE, TASK_THREAD, TASK_PROCESS };

/* Ids are those of threadtop's own PID namespace. All zeros is no task. */
struct task_id {
    enum task_kind kind;
    pid_t pid; /* 0 for a thread whose process is not known */
    uint64_t id;
};

static inline struct task_id task_of_thread(pid_t pid, pid_t tid)
{
    return tid ? (struct task_id){.kind = TASK_THREAD, .pid = pid, .id = (uint64_t)tid}
               : (struct task_id){0};
}

static inline struct task_id task_of_process(pid_t pid)
{
    return pid ? (struct task_id){.kind = TASK_PROCESS, .pid = pid, .id = (uint64_t)pid}
               : (struct task_id){0};
}

/* Each is 0 for a task of another kind. */
static inline pid_t task_thread(struct task_id task)
{
    return task.kind == TASK_THREAD ? (pid_t)task.id : 0;
}

static inline pid_t task_process(struct task_id task)
{
    return task.kind == TASK_PROCESS ? task.pid : 0;
}

/* What the two numbers of a resource's identity are. */
enum resource_scope {
    SCOPE_NONE,
    SCOPE_PRIVATE_MEMORY, /* a process id and an address */
    SCOPE_SHARED_MEMORY,  /* a hash of the mapped file's device and inode, and an offset in it */
    SCOPE_INODE,          /* a device and an inode: a file, a pipe or one end of a socket */
};

/* Equal in every process that uses the resource. All zeros is no identity. */
struct resource_id {
    enum resource_scope scope;
    uint64_t space, id;
};

/* 0 for no identity. */
uint64_t resource_id_hash(struct resource_id id);

enum resource_flag {
    RESOURCE_IN_MEMORY = 1 << 0,    /* a futex */
    RESOURCE_DESCRIPTOR = 1 << 1,   /* reached through a file descriptor */
    RESOURCE_UNIDENTIFIED = 1 << 2, /* the look-up has not recognised it */
    RESOURCE_MAY_BE_LOCK = 1 << 3,  /* worth naming by its symbol */
    RESOURCE_HAS_OWNER = 1 << 4,    /* its memory names the thread that holds it */
    RESOURCE_IS_PIPE = 1 << 5,
    RESOURCE_IS_SOCKET = 1 << 6,
    RESOURCE_IS_FILE = 1 << 7,
    RESOURCE_NAMED_IF_STATIC = 1 << 8, /* named by its symbol too, but not looked up on the heap */
};

/* X(id, name in recordings, flags) */
/* clang-format off */
#define RESOURCE_KIND_LIST(X)                                                                      \
    X(NONE, "none", RESOURCE_UNIDENTIFIED) /* not looked at yet, or gone */                        \
    /* A futex of no known layout; and one that is waited on as most locks are. */                 \
    X(FUTEX, "futex", RESOURCE_IN_MEMORY | RESOURCE_UNIDENTIFIED | RESOURCE_MAY_BE_LOCK)           \
    X(LOCK_WORD, "lock_word", RESOURCE_IN_MEMORY | RESOURCE_UNIDENTIFIED | RESOURCE_MAY_BE_LOCK)   \
    X(LOCK, "lock", RESOURCE_IN_MEMORY | RESOURCE_MAY_BE_LOCK) /* of no more exact kind */         \
    X(MALLOC_LOCK, "malloc_lock", RESOURCE_IN_MEMORY | RESOURCE_MAY_BE_LOCK)                       \
    X(MUTEX, "mutex", RESOURCE_IN_MEMORY | RESOURCE_MAY_BE_LOCK | RESOURCE_HAS_OWNER)              \
    X(RWLOCK, "rwlock", RESOURCE_IN_MEMORY | RESOURCE_MAY_BE_LOCK | RESOURCE_HAS_OWNER)            \
    X(BARRIER, "barrier", RESOURCE_IN_MEMORY | RESOURCE_MAY_BE_LOCK)                               \
    X(CONDVAR, "condvar", RESOURCE_IN_MEMORY | RESOURCE_NAMED_IF_STATIC)                           \
    X(SEMAPHORE, "semaphore", RESOURCE_IN_MEMORY | RESOURCE_NAMED_IF_STATIC)                       \
    X(JOIN, "join", RESOURCE_IN_MEMORY)                                                            \
    X(PARK, "park", RESOURCE_IN_MEMORY) /* a runtime's own way to suspend a thread */              \
    /* Objects of a language, which its runtime's reader has found: a Java monitor; another */     \
    /* exclusive lock; a read-write lock; a class that is being initialised; Python's GIL. */      \
    X(MONITOR, "monitor", RESOURCE_IN_MEMORY | RESOURCE_HAS_OWNER)                                 \
    X(OBJECT_LOCK, "object_lock", RESOURCE_IN_MEMORY | RESOURCE_HAS_OWNER)                         \
    X(OBJECT_RWLOCK, "object_rwlock", RESOURCE_IN_MEMORY | RESOURCE_HAS_OWNER)                     \
    X(CLASS_INIT, "class_init", RESOURCE_IN_MEMORY | RESOURCE_HAS_OWNER)                           \
    X(GIL, "gil", RESOURCE_IN_MEMORY | RESOURCE_HAS_OWNER)                                         \
    X(PLAIN_LOCK, "plain_lock", RESOURCE_IN_MEMORY) /* that records no owner */                    \
    X(LATCH, "latch", RESOURCE_IN_MEMORY)                                                          \
    X(FUTURE, "future", RESOURCE_IN_MEMORY)                                                        \
    X(CHANNEL, "channel", RESOURCE_IN_MEMORY | RESOURCE_NAMED_IF_STATIC)                           \
    /* By descriptor, by path or by a mapping; and the same on FUSE, and on NFS. */                \
    X(FILE, "file", RESOURCE_DESCRIPTOR | RESOURCE_IS_FILE)                                        \
    X(FUSE_FILE, "fuse_file", RESOURCE_DESCRIPTOR | RESOURCE_IS_FILE)                              \
    X(NFS_FILE, "nfs_file", RESOURCE_DESCRIPTOR | RESOURCE_IS_FILE)                                \
    X(TERMINAL, "terminal", RESOURCE_DESCRIPTOR)                                                   \
    X(EVENT, "event", RESOURCE_DESCRIPTOR) /* eventfd, timerfd, signalfd, inotify */               \
    /* A pipe to another process or to none in sight; the same as standard input; and one that */  \
    /* has only the waiter's own process at its other end. */                                      \
    X(PIPE, "pipe", RESOURCE_DESCRIPTOR | RESOURCE_IS_PIPE)                                        \
    X(STDIN, "stdin", RESOURCE_DESCRIPTOR | RESOURCE_IS_PIPE)                                      \
    X(OWN_PIPE, "own_pipe", RESOURCE_DESCRIPTOR | RESOURCE_IS_PIPE)                                \
    X(CHILD, "child", RESOURCE_DESCRIPTOR) /* the end of a child process, or of its vfork */       \
    /* A connection that the process made, or accepted; an unconnected datagram socket; other. */  \
    X(OUTBOUND, "outbound", RESOURCE_DESCRIPTOR | RESOURCE_IS_SOCKET)                              \
    X(ACCEPTED, "accepted", RESOURCE_DESCRIPTOR | RESOURCE_IS_SOCKET)                              \
    X(BOUND, "bound", RESOURCE_DESCRIPTOR | RESOURCE_IS_SOCKET)                                    \
    X(SOCKET, "socket", RESOURCE_DESCRIPTOR | RESOURCE_IS_SOCKET)                                  \
    X(UNIX_SOCKET, "unix_socket", RESOURCE_DESCRIPTOR | RESOURCE_IS_SOCKET) /* not looked up */    \
    X(SWAP, "swap", 0) /* the page that a fault waits for has been swapped out */                  \
    X(NO_DESCRIPTORS, "no_descriptors", 0) /* a select or a poll that only sleeps */
/* clang-format on */

#define RESOURCE_ENUMERATOR(id, name, flags) RESOURCE_##id,
enum resource_kind { RESOURCE_KIND_LIST(RESOURCE_ENUMERATOR) RESOURCE_KINDS };

extern const char *const resource_kind_names[RESOURCE_KINDS];
bool resource_kind_is(enum resource_kind kind, enum resource_flag flag);

/* What a task does to a resource, that its waiters depend on. */
enum role {
    ROLE_NONE,
    ROLE_HOLDS,
    ROLE_READS,
    ROLE_WRITES,
    ROLE_EXITS, /* the resource is the end of this task, as in a join */
};

struct related_task {
    struct task_id task; /* none if nobody has the role, or it is not known who */
    enum role role;
    bool certain;     /* read from the resource or the kernel, and not inferred */
    bool gone;        /* the task has exited, and kept the role */
    const char *name; /* of a process; may be NULL */
};

/* A resource as one waiter sees it. These are facts about the target, never copies of its memory.
 */
struct resource {
    enum resource_kind kind;
    bool timed;       /* the wait has a timeout, or is on other futexes too */
    bool writing;     /* the wait is a poll for room to write, and for no input */
    bool needs_stack; /* the runtime builds its locks from this kind, so only a stack can tell */
    bool on_heap;     /* it is in memory that no file or symbol names */
    /* It is that of an earlier wait at the same place, and has not been read for this one. Only
     * for a language's lock, which the system call does not identify. */
    bool assumed;
    int port;              /* of our own end of an accepted connection; else 0 */
    uint64_t address;      /* in the waiter's process, of the structure that a futex is part of */
    struct resource_id id; /* none for private memory; see resource_identity() */
    const char *name;      /* a symbol, a path or a peer's address; may be NULL */
    struct related_task
        peer; /* the awaited thread or child, the other end, a file lock's holder, a FUSE daemon */
};

/* `pid` is the waiter's process. */
struct resource_id resource_identity(const struct resource *resource, pid_t pid);
/* Whether it has a name or a peer to show, and is no lock. */
bool resource_has_label(const struct resource *resource);
/* Equal for resources with one name, or with none and one peer; 0 for one without a label. */
uint64_t resource_label_hash(const struct resource *resource);
/* Tells resources with one label apart by their peer, and by whether that is certain. */
uint64_t resource_peer_hash(const struct resource *resource);
/* The live process at its other end, or that holds it; 0 if there is none. */
pid_t resource_peer_process(const struct resource *resource);
/* The same resource, with its strings in `arena`. */
struct resource resource_copy(const struct resource *resource, struct arena *arena);

/* A relation that can change while the resource's waiters sleep, such as a lock's owner. */
struct relation {
    struct resource_id resource;
    struct related_task related;
    nanos asked; /* it was read after the sample of this time, and before the one that has it */
};
