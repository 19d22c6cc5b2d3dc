/* Merges a thread's Python frames with its native ones. */
#pragma once

#include "chain.h"

struct py_merge {
    const struct py_chain *chain; /* described */
    const struct stack *native;   /* NULL for the Python frames alone */
    /* Keep the interpreter's named functions inside the innermost Python frame, such as
     * time_sleep. In a profile they would hide the Python function. */
    bool with_builtins;
    bool collecting; /* add the cycle collector's frame */
};

const struct stack *py_merge(struct py_reader *reader, const struct py_merge *merge);
/* For a CPU sample whose Python frames are gone: the frames of libraries that it has caught, and
 * then one that stands for the rest. */
const struct stack *py_stack_without_chain(struct py_reader *reader, const struct stack *native);

/* The index of the innermost evaluation loop; the stack's depth if it has none. */
size_t py_innermost_loop(const struct stack *native);
/* Whether the innermost Python frame has called a library or an extension module. */
bool py_calls_library(const struct py_reader *reader, const struct stack *native);
/* Whether the stack has an evaluation loop for each call from C in the chain, as far as both go. */
bool py_stacks_agree(const struct py_chain *chain, const struct stack *native);
