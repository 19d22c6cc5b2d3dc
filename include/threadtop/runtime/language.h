/* Reads a language's own frames, locks and tasks from a live process, without stopping it. */
#pragma once

#include "threadtop/evidence/runtime.h"
#include "threadtop/symbols/unwind.h"

/* A thread to be read. Thread ids here are those of the process's own PID namespace. */
struct thread_query {
    pid_t tid;
    /* The call that it is blocked in. The caller drops the reading if the thread runs meanwhile.
     * NULL for a CPU sample, which was taken up to some 100 ms ago. */
    const struct call *call;
    /* Its registers and the top of its stack, and the native frames in those; `native` may be NULL.
     * Both are NULL if only the resource and its owner are wanted. */
    const struct snapshot *snapshot;
    const struct stack *native;
};

enum reading_result {
    READING_NATIVE, /* it has no frame of the language now; only `name` may be set */
    READING_OK,
    READING_TORN, /* a check has failed, as when memory changes during a read; nothing is set */
};

struct thread_reading {
    const struct stack *stack; /* the language's frames, merged with the native ones */
    /* The language's object that it waits on: `kind`, `address` and `on_heap`. RESOURCE_NONE if it
     * waits on none. All waiters of one object must get one address, even if the object moves. */
    struct resource resource;
    char resource_name[NAME_SIZE];  /* such as "Account@5f3a"; may be "" */
    pid_t owner;                    /* 0 for none, or not known */
    bool owner_gone;                /* it has exited; `owner` may then be 0 */
    bool read_locked;               /* readers hold it, who are not recorded */
    pid_t joined;                   /* for RESOURCE_JOIN */
    char name[MAX_THREAD_NAME + 1]; /* "" if not known */
};

/* What holds for the whole process. All zeros is an empty one. */
struct process_reading {
    bool thorough;                /* set by the caller: read every goroutine, and not a sample */
    struct runtime_sample sample; /* the reader leaves each `pid` 0, here and in the groups */
    goroutine_group_list groups;
    struct arena arena;       /* for the groups' strings */
    unsigned missing_sources; /* enum missing_source */
    bool unfinished; /* the next reading would tell more, even if the process has not run */
};

/* The readers of the processes that one worker has met. Zeros, apart from `unwinder`, are an empty
 * set. It is for one thread's use. */
struct language_readers {
    struct unwinder *unwinder;
    struct map processes; /* by id */
    nanos swept_at;
    struct descriptor_cache *descriptors;
    unsigned recoveries; /* of the unwinder's modules, when the readers were attached */
};

/* What is known of the languages of one process. */
struct language_status {
    bool attached;            /* a reader is */
    bool starting;            /* one may be soon */
    bool reads_process;       /* languages_read_process() has something to read */
    unsigned missing_sources; /* enum missing_source */
};

/* Attaches readers when that is due. Call it for each job, before the functions below. */
struct language_status languages_attach(struct language_readers *readers, struct target *target);
/* As in struct language_ops. Thread ids are still those of the process's own namespace. */
enum reading_result languages_read_thread(struct language_readers *readers,
                                          const struct target *target,
                                          const struct thread_query *query,
                                          struct thread_reading *reading);
/* NULL if it is torn. Free the result with process_reading_free(). */
struct process_reading *languages_read_process(struct language_readers *readers,
                                               const struct target *target, bool thorough);
void process_reading_free(struct process_reading *reading);
void language_readers_free(struct language_readers *readers);
