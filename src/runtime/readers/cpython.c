/* The CPython interpreter. */
#include "runtime_ops.h"

/* A wait for the GIL is a timed wait on a condition variable. */
static bool needs_stack(const struct resource *resource)
{
    return resource->kind == RESOURCE_CONDVAR && resource->timed;
}

const struct runtime_ops cpython_ops = {
    .modules = "python* libpython*",
    .sections = ".PyRuntime",
    .needs_stack = needs_stack,
};
