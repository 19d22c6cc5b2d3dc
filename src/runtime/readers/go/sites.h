/* A cache of what pclntab says of each code address: its frames, and how to unwind it. */
#pragma once

#include "program.h"

/* Functions of the runtime that need special handling. */
enum go_role {
    GO_ORDINARY,
    GO_EXIT,          /* the return address of every goroutine's first function */
    GO_INJECTED,      /* called by a signal handler, as if from the interrupted instruction */
    GO_SIGNAL_ENTRY,  /* called by the kernel */
    GO_SYSTEM_STACK,  /* runs a function on the thread's own stack, for the current goroutine */
    GO_SWITCH_MARKER, /* stands for that call at the top of the goroutine's stack */
    GO_SCHEDULER,     /* leaves the goroutine for the thread's own stack, and does not return */
    GO_CALLBACK,      /* a call from C */
    GO_SEMAPHORE_WAIT,
    GO_COND_WAIT,
    GO_POLL_WAIT,
};

struct go_site_frame {
    const struct frame *frame;
    bool wrapper;
};

struct go_site {
    uint64_t entry;     /* of the function */
    int32_t frame_size; /* see pclntab_frame_size() */
    uint8_t flags;      /* enum go_function_flag */
    enum go_role role;
    size_t count;
    struct go_site_frame frames[]; /* innermost first */
};

/* Zeros, apart from `program`, are an empty cache. */
struct go_sites {
    const struct go_program *program;
    struct map by_address;
    struct arena arena;
};

/* NULL if the address is not in Go code. With `sampled`, the innermost frame has no line, so that
 * CPU samples group by function. The result is valid until the next call. */
const struct go_site *go_site_at(struct go_sites *sites, uint64_t pc, bool sampled);
void go_sites_free(struct go_sites *sites);

/* Interns a frame for a function as pclntab names it. NULL if the store is full. */
const struct frame *go_keep_frame(const struct language_host *host,
                                  const struct go_source_frame *source, bool inlined);
