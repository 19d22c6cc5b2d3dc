/* The HotSpot Java virtual machine. */
#include "../runtime_ops.h"
#include "read_thread.h"
#include "reader.h"
#include "threadtop/evidence/sample.h"

/* Monitors, parking and sleeping all end in a condition variable. */
static bool needs_stack(const struct resource *resource)
{
    return resource->kind == RESOURCE_CONDVAR;
}

static const struct language_ops java_ops = {
    .attach = hotspot_attach,
    .detach = hotspot_detach,
    .read_thread = hotspot_read_thread,
    .read_process = hotspot_read_process,
    .missing_sources = MISSING_JAVA,
};

const struct runtime_ops hotspot_ops = {
    .modules = JVM_MODULES,
    .needs_stack = needs_stack,
    .language = &java_ops,
};
