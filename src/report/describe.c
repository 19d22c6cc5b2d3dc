#include "threadtop/report/describe.h"

#include "hot_code.h"
#include "wait_wording.h"

#include <inttypes.h>
#include <string.h>

static const char *describe_peer(const struct related_task *peer, struct arena *arena)
{
    return arena_printf(arena, "%s (pid %d)", peer->name ? peer->name : "process", peer->task.pid);
}

const char *describe_resource(const struct resource *resource, struct arena *arena)
{
    const struct related_task *peer = &resource->peer;
    if (!resource_has_label(resource))
        return NULL;
    if (resource->kind == RESOURCE_OWN_PIPE)
        return "this process";
    if (!resource->name)
        return describe_peer(peer, arena);
    if (peer->role == ROLE_HOLDS)
        return arena_printf(arena, peer->gone ? "%s, taken by %s and inherited" : "%s, held by %s",
                            resource->name, describe_peer(peer, arena));
    if (resource->port)
        return arena_printf(arena, "%s on port %d", resource->name, resource->port);
    return resource->name;
}

const char *describe_resource_id(struct resource_id id, struct arena *arena)
{
    switch (id.scope) {
    case SCOPE_PRIVATE_MEMORY:
        return arena_printf(arena, "memory:%" PRIu64 ":0x%" PRIx64, id.space, id.id);
    case SCOPE_SHARED_MEMORY:
        return arena_printf(arena, "shared:%" PRIx64 ":0x%" PRIx64, id.space, id.id);
    case SCOPE_INODE:
        return arena_printf(arena, "inode:%" PRIu64 ":%" PRIu64, id.space, id.id);
    case SCOPE_NONE:
        break;
    }
    return NULL;
}

const char *describe_lock_name(const struct lock_row *lock, struct arena *arena)
{
    if (lock->name || !lock->on_heap)
        return lock->name;
    return lock->sites.len ? arena_printf(arena, "heap, in %s", lock->sites.at->name) : "heap";
}

const char *describe_lock(const struct lock_row *lock, struct arena *arena)
{
    const char *kind = lock->kind->label;
    size_t len = strlen(kind);
    if (lock->name && strncmp(lock->name, kind, len) == 0 && lock->name[len] == '@')
        return lock->name; /* it is named by its class, as in "RLock@9ea4" */
    if (lock->name)
        return arena_printf(arena, "%s %s", kind, describe_name(lock->name, arena));
    if (lock->address)
        return arena_printf(arena, "%s 0x%" PRIx64, kind, lock->address);
    if (wait_wording_of(lock->kind)->noun)
        return wait_wording_of(lock->kind)->noun;
    return arena_printf(arena, "%s %s", wait_wording_of(lock->kind)->unique ? "the" : "a", kind);
}

const char *describe_wait_target(const struct wait_row *wait, struct arena *arena)
{
    if (wait->aggregate)
        return NULL;
    if (!wait->lock || !wait->lock->address)
        return describe_resource(&wait->resource, arena);
    const char *name = describe_lock_name(wait->lock, arena);
    return name ? name : arena_printf(arena, "0x%" PRIx64, wait->lock->address);
}

uint64_t hash_wait_target(const struct wait_row *wait)
{
    const struct lock_row *lock = wait->lock;
    if (wait->aggregate)
        return 0;
    if (!lock || !lock->address)
        return resource_label_hash(&wait->resource);
    if (lock->name)
        return hash_text(0, lock->name);
    return lock->on_heap ? hash_text(1, lock->sites.len ? lock->sites.at->name : NULL)
                         : lock->address;
}

const char *describe_wait(const struct wait_row *wait, struct arena *arena)
{
    const char *target = wait->aggregate ? "(various)" : describe_wait_target(wait, arena);
    return arena_printf(arena, "%s%s%s%s", wait->kind->label,
                        wait_row_is_idle(wait) ? " (idle)" : "", target ? " " : "",
                        target ? target : "");
}

const char *describe_wait_at(const struct wait_row *wait, const struct call_site *site,
                             struct arena *arena)
{
    const char *text = describe_wait(wait, arena);
    /* describe_lock_name() calls such a lock after its site, which would be said twice. */
    if (site->frame && wait->lock && wait->lock->on_heap && !wait->lock->name)
        text = arena_printf(arena, "%s%s", describe_lock(wait->lock, arena),
                            wait_row_is_idle(wait) ? " (idle)" : "");
    return arena_printf(arena, "%s%s", text, describe_in_site(site, arena));
}

const char *describe_wait_and_site(const struct wait_row *wait, struct arena *arena)
{
    return arena_printf(arena, "%s%s", describe_wait_at(wait, &wait->site, arena),
                        wait->site_varies ? " and elsewhere" : "");
}

const char *describe_lock_site(const struct lock_row *lock, struct arena *arena)
{
    return arena_printf(arena, "%s%s", describe_in_site(&lock->site, arena),
                        lock->site_varies ? " and elsewhere" : "");
}

const char *describe_holder(const struct holder_row *holder, struct arena *arena)
{
    if (holder->name)
        return holder->name_shared ? arena_printf(arena, "%s (%d)", holder->name, holder->tid)
                                   : holder->name;
    return holder->tid ? arena_printf(arena, "thread %d", holder->tid) : "a thread";
}

const char *describe_thread(const struct thread_row *row, struct arena *arena)
{
    if (thread_row_title(row))
        return arena_printf(arena, "%s (pid %d)", thread_row_title(row), row->pid);
    return row->name_shared ? arena_printf(arena, "%s (%d)", row->name, row->tid) : row->name;
}

const char *describe_waiting(const struct wait_row *wait, struct arena *arena)
{
    if (wait_kind_is_sleep(wait->kind))
        return "are asleep";
    const char *target = describe_wait_target(wait, arena);
    const struct wait_wording *words = wait_wording_of(wait->kind);
    if (words->verb && target && words->before_target)
        return arena_printf(arena, "%s%s%s,", words->verb, words->before_target, target);
    if (words->verb)
        return words->verb;
    if (wait->kind->state == STATE_FUTEX && target)
        return arena_printf(arena, "wait on %s %s", wait->kind->label, target);
    if (wait->kind->state == STATE_FUTEX)
        return arena_printf(arena, "wait on %s %s",
                            strchr("aeiouAEIOU", *wait->kind->label) ? "an" : "a",
                            wait->kind->label);
    return arena_printf(arena, "are blocked (%s%s%s)", wait->kind->label, target ? " " : "",
                        target ? target : "");
}

const char *describe_activity(const struct holder_activity *activity, struct arena *arena)
{
    if (activity->gone)
        return "has exited";
    if (!activity->watched)
        return "is not under watch";
    if (activity->waits_for)
        return arena_printf(arena, "waits for %s", describe_lock(activity->waits_for, arena));
    if (activity->unseen)
        return "keeps it too briefly to be seen";
    if (activity->function.name)
        return arena_printf(arena, "is busy in %s", describe_hot_code(activity->function, arena));
    if (!activity->kind)
        return activity->state == STATE_RUNNING ? "is running" : "is waiting for a CPU";
    const char *label = activity->kind->label;
    if (activity->state == STATE_STOPPED)
        return arena_printf(arena, "is %s", label);
    bool in_memory = resource_kind_is(activity->resource.kind, RESOURCE_IN_MEMORY);
    const char *target = in_memory ? NULL : describe_resource(&activity->resource, arena);
    const char *site = describe_in_site(&activity->site, arena);
    if (wait_kind_is_sleep(activity->kind))
        return arena_printf(arena, "is asleep%s", site);
    if (activity->kind->id == WAIT_CHILD_PROCESS && target)
        return arena_printf(arena, "waits for its child %s", target);
    if (activity->kind->flags & KIND_AWAITS_REPLY && target)
        return arena_printf(arena, "waits for an answer from %s", target);
    if (target)
        return arena_printf(arena, "is blocked in %s on %s", label, target);
    return arena_printf(arena,
                        activity->state == STATE_SLEEP ? "is asleep (%s)%s" : "is blocked in %s%s",
                        label, site);
}
