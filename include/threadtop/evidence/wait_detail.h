/* What look-ups in the target add to a sample. */
#pragma once

#include "threadtop/evidence/resource.h"
#include "threadtop/evidence/stack.h"

struct wait_detail {
    struct resource resource;
    const struct stack *stack; /* may be NULL */
};

/* A look-up that came back after its sample, about the wait that the thread was in at the previous
 * sample. It replaces that wait's detail. */
struct late_detail {
    pid_t tid;
    struct wait_detail detail;
};

/* The profiler has caught a thread running in user space. */
struct cpu_sample {
    pid_t tid;
    const struct stack *stack;
};
