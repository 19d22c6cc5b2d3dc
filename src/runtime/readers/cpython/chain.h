/* The chain of a thread's Python frames, as the interpreter keeps it. */
#pragma once

#include "reader.h"

struct py_link {
    uint64_t address, code;
    int32_t offset;    /* of its instruction, in bytes; negative before the first */
    bool is_entry;     /* C code has called it: it is the outermost of one evaluation loop */
    bool in_generator; /* or in a coroutine */
    const struct frame *frame; /* set by py_chain_describe() */
};

struct py_chain {
    size_t depth;
    uint64_t beyond;                       /* the next frame, if the chain is cut; otherwise 0 */
    struct py_link links[MAX_STACK_DEPTH]; /* innermost first */
};

/* The innermost frame of a thread state; 0 if it has none. */
uint64_t py_current_frame(struct py_reader *reader, uint64_t state);

/* Appends the frames from `frame` outwards, up to a depth of `limit`. Returns false if it is torn.
 */
bool py_chain_walk(struct py_reader *reader, uint64_t frame, size_t limit, struct py_chain *chain);
/* Follows a chain past its cut, if it has one. The address is 0 if the end is not found. */
struct py_link py_chain_outermost(struct py_reader *reader, const struct py_chain *chain);

/* Reads the frames of a thread state again, and drops the inner links that have changed. Returns
 * false, and leaves the chain alone, if this read is torn or has nothing in common with it. */
bool py_chain_confirm(struct py_reader *reader, uint64_t state, struct py_chain *chain);

/* An argument or a local variable of a frame. */
uint64_t py_local(struct py_reader *reader, const struct py_link *link, size_t index);
