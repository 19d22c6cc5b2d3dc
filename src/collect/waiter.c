#include "waiter.h"

void waiter_free_if_unlisted(struct waiter *waiter)
{
    if (waiter->gone && !waiter->pending && !waiter->rechecked)
        free(waiter);
}

/* The language's object behind the futex that it waits on; NULL if it has none. */
static const struct resource *language_resource(const struct waiter *waiter)
{
    const struct cached_lookup *futex = waiter->resource.lookup, *stack = waiter->stack.lookup;
    if (!futex || !stack || futex->request.kind != JOB_FUTEX ||
        futex->answer.resource.kind == RESOURCE_NONE)
        return NULL;
    return stack->answer.resource.kind == RESOURCE_NONE ? NULL : &stack->answer.resource;
}

/* It matters only where the wait could be part of a deadlock. The futex itself identifies a GIL. */
static bool is_assumed(const struct waiter *waiter)
{
    const struct resource *resource = language_resource(waiter);
    return resource && resource->kind != RESOURCE_GIL &&
           (resource->kind == RESOURCE_JOIN || cached_lookup_has_owner(waiter->stack.lookup)) &&
           waiter->stack.lookup->answered_at < waiter->since;
}

static bool has_unreported_result(const struct lookup_use *use)
{
    return use->lookup && use->lookup->version != use->reported_version;
}

bool waiter_has_unreported_detail(const struct waiter *waiter)
{
    return has_unreported_result(&waiter->resource) || has_unreported_result(&waiter->stack) ||
           waiter->reported_assumed != is_assumed(waiter);
}

struct wait_detail waiter_report_detail(struct waiter *waiter)
{
    struct wait_detail detail = {.resource.kind =
                                     waiter->only_sleeps ? RESOURCE_NO_DESCRIPTORS : RESOURCE_NONE};
    if (waiter->resource.lookup) {
        detail.resource = waiter->resource.lookup->answer.resource;
        waiter->resource.reported_version = waiter->resource.lookup->version;
    }
    if (waiter->stack.lookup) {
        detail.stack = waiter->stack.lookup->answer.stack;
        waiter->stack.reported_version = waiter->stack.lookup->version;
    }
    const struct resource *object = language_resource(waiter);
    waiter->reported_assumed = is_assumed(waiter);
    if (object) {
        struct resource futex = detail.resource;
        detail.resource = *object;
        /* HotSpot has one waiter of a monitor wake now and then, but never give up. */
        detail.resource.timed = futex.timed && object->kind != RESOURCE_MONITOR;
        detail.resource.id = futex.id; /* of an object in shared memory */
        detail.resource.assumed = waiter->reported_assumed;
    }
    return detail;
}
