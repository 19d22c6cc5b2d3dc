/* The HotSpot Java virtual machine. */
#include "runtime_ops.h"

/* Monitors, parking and sleeping all end in a condition variable. */
static bool needs_stack(const struct resource *resource)
{
    return resource->kind == RESOURCE_CONDVAR;
}

const struct runtime_ops hotspot_ops = {
    .modules = "libjvm.so*",
    .needs_stack = needs_stack,
};
