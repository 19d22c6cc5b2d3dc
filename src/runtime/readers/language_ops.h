/* The part of a runtime's reader that reads its language's frames, locks and tasks.
 *
 * The process runs on while it is read, and is not trusted. So a reader bounds every length and
 * chain, checks what it reads, and gives up rather than guess. It copies no value of the program's:
 * only names of code, of types and of threads. It does no I/O except through its host, so tests and
 * fuzzers can run it on fake memory. */
#pragma once

#include "threadtop/runtime/language.h"

struct descriptor_info; /* see os/descriptor.h */

/* Part of a binary, at its address in the process. */
struct region {
    uint64_t address, size;
    bool writable;
    /* Its first `file_size` bytes as the file has them, before relocation; NULL if there are none.
     * They stay valid until the reader is detached. */
    const uint8_t *bytes;
    size_t file_size;
};

/* A reader's view of one process. It lasts as long as the reader is attached.
 *
 * `modules` is a list of base names for text_listed(), and stands for the first mapped file that
 * matches. NULL stands for the executable. Searches by name are slow, so keep their results. */
struct language_host {
    struct memory memory;
    struct shared_stacks *stacks;
    void *context;

    /* These return 0, NULL or false if there is none. Names are mangled. */
    const char *(*path)(void *context, const char *modules);
    enum abi (*abi)(void *context, const char *modules); /* ABI_OTHER unless it has 64 bits */
    uint64_t (*symbol)(void *context, const char *modules, const char *name);
    const char *(*symbol_at)(void *context, uint64_t address);
    bool (*section)(void *context, const char *modules, const char *name, struct region *region);
    /* The loaded segments, from index 0. */
    bool (*segment)(void *context, const char *modules, size_t index, struct region *region);

    /* Interns a frame, and adds its source line if it is the program's own code and `file` is an
     * absolute path. That reads the file, so keep the result. NULL if the store is full. */
    const struct frame *(*keep_frame)(void *context, struct frame frame);
    /* Unwinds native code, as from a call into C. NULL if not even the first frame is known. */
    const struct stack *(*unwind)(void *context, const struct snapshot *snapshot);
    /* The frame at which that ends. */
    struct frame_registers (*last_frame)(void *context, const struct snapshot *snapshot);
    /* What one of the process's descriptors leads to. It takes several system calls. */
    void (*describe_descriptor)(void *context, int fd, bool writing, struct descriptor_info *info);
    /* What a thread of the process is doing now; false if that cannot be read. */
    bool (*current_call)(void *context, pid_t tid, struct call *call);
    nanos (*now)(void *context);
    pid_t pid; /* in its own PID namespace */
};

enum attach_result {
    ATTACH_OK,
    ATTACH_NOT_YET,     /* the runtime is still starting; it is tried again */
    ATTACH_UNSUPPORTED, /* its version, build or architecture is not known */
    ATTACH_ABSENT,      /* only a file's name was like the runtime's */
};

struct language_ops {
    /* Sets `reader` only with ATTACH_OK. */
    enum attach_result (*attach)(const struct language_host *host, void **reader);
    void (*detach)(void *reader);
    /* `reading` starts as all zeros. */
    enum reading_result (*read_thread)(void *reader, const struct thread_query *query,
                                       struct thread_reading *reading);
    /* Optional. It is called a few times a second while the process runs, and less often if it is
     * slow. `reading` starts empty, with a `gc_pause` of -1. Returns false if it is torn. */
    bool (*read_process)(void *reader, struct process_reading *reading);

    unsigned missing_sources; /* enum missing_source: what is hidden unless it is attached */
};
