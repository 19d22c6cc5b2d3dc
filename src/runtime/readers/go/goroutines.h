/* A record for each goroutine, with its state, stack and wait as they were last read. */
#pragma once

#include "wait_object.h"

enum { GO_STACK_COPY_BYTES = 16 << 10 };

struct goroutine {
    uint64_t address; /* of its g, which the runtime reuses and never frees */
    uint64_t id;
    uint64_t signature;        /* see go_g_signature() */
    uint64_t progress;         /* a hash that changes when it runs */
    nanos since;               /* when it was first seen with that hash */
    const struct stack *stack; /* NULL if it runs, or the copy was torn */
    struct go_wait_object object;
    enum goroutine_state state;
    uint8_t reason;
    bool alive, system;
    bool parked;  /* it has not run between its last two readings */
    bool settled; /* two copies of its stack have agreed, so no more are made until it runs */
};

/* Zeros, apart from `sites`, are a new one. */
struct goroutines {
    struct go_sites *sites;
    VEC(struct goroutine) all; /* in the order of the runtime's allgs */
    bool trusts_semaphore_argument;
    struct stack_reading *readings; /* room for one batch */
    struct block_cache memory;
    uint8_t stack_copy[GO_STACK_COPY_BYTES];
};

/* Adds a record for each new g. False if the runtime's list cannot be read now. */
bool goroutines_list(struct goroutines *goroutines);
/* Reads up to GO_BATCH goroutines again. */
void goroutines_update(struct goroutines *goroutines, struct goroutine *const *batch, size_t count,
                       nanos now);
void goroutines_free(struct goroutines *goroutines);
