/* Walks the Java frames of a thread's stack, on x86-64 and aarch64. */
#pragma once

#include "code_cache.h"

enum walk_result {
    WALK_COMPLETE, /* it has reached the thread's start */
    WALK_CUT,      /* the frames are good, and the outer ones are not known */
    WALK_FAILED,
};

struct java_stack {
    const struct frame *frames[MAX_STACK_DEPTH]; /* innermost first */
    size_t depth;
    enum walk_result result;
};

/* For a blocked thread, from the JavaFrameAnchor at that address. What `snapshot` lacks is read
 * from memory; it may be NULL. A thread that is in no Java method has a complete, empty stack. */
void walk_from_anchor(struct code_cache *code, uint64_t anchor, const struct snapshot *snapshot,
                      struct java_stack *stack);
/* For a thread that has run on since its snapshot, whose pc is in generated code. */
void walk_from_java(struct code_cache *code, const struct snapshot *snapshot,
                    struct java_stack *stack);
/* The same, if its pc is in native code that generated code has called. `native` has those frames.
 */
void walk_from_native(struct code_cache *code, const struct snapshot *snapshot,
                      const struct stack *native, struct java_stack *stack);
