/* Unwinds Go code by the frame sizes in pclntab. It stops wherever the stack is switched. */
#pragma once

#include "../block_cache.h"
#include "sites.h"

enum go_pc_kind {
    GO_PC_RETURN,      /* just past a call or a system call */
    GO_PC_SAVED,       /* by the scheduler: the same, or the entry of a function */
    GO_PC_INTERRUPTED, /* by a signal */
    GO_PC_SAMPLED,     /* by the profiler */
};

struct go_position {
    uint64_t pc, sp;
    uint64_t lr; /* aarch64's link register; 0 if it is not known */
    enum go_pc_kind kind;
};

enum go_walk_end {
    GO_END_LOST,         /* at an address that is not Go code, or past the memory at hand */
    GO_END_FULL,         /* the stack is too deep */
    GO_END_GOROUTINE,    /* at the start of a goroutine */
    GO_END_THREAD,       /* at the start of a thread, or of its scheduler */
    GO_END_SYSTEM_STACK, /* the callers are on the stack of the thread's goroutine */
};

/* The frame of the innermost function that has the role of a wait. */
struct go_wait_frame {
    enum go_role role;
    uint64_t sp;
    uint64_t arguments; /* the address at which its first argument is saved */
};

struct go_walk {
    struct go_sites *sites;
    uint64_t copy_address;
    struct go_bytes copy;     /* of the stack */
    struct block_cache *live; /* for what is not in the copy; may be NULL */

    const struct frame *frames[MAX_STACK_DEPTH];
    size_t depth;
    struct go_wait_frame wait;
};

/* Adds the frames from `position` outwards. */
enum go_walk_end go_walk(struct go_walk *walk, struct go_position position);
/* False if the walk is full. */
bool go_walk_push(struct go_walk *walk, const struct frame *frame);
/* A word of the stack; 0 if it cannot be read. */
uint64_t go_walk_word(const struct go_walk *walk, uint64_t address);
/* Interns the frames; NULL if there are none. */
const struct stack *go_walk_stack(const struct go_walk *walk, enum go_walk_end end);
