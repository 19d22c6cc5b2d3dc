#include "threadtop/evidence/resource.h"

#include "threadtop/base/map.h"

#define NAME_OF(id, name, flags) [RESOURCE_##id] = (name),
#define FLAGS_OF(id, name, flags) [RESOURCE_##id] = (flags),

const char *const resource_kind_names[RESOURCE_KINDS] = {RESOURCE_KIND_LIST(NAME_OF)};

bool resource_kind_is(enum resource_kind kind, enum resource_flag flag)
{
    static const unsigned flags[RESOURCE_KINDS] = {RESOURCE_KIND_LIST(FLAGS_OF)};
    return flags[kind] & flag;
}

uint64_t resource_id_hash(struct resource_id id)
{
    return id.scope == SCOPE_NONE ? 0 : hash_number(hash_number(id.scope, id.space), id.id);
}

struct resource_id resource_identity(const struct resource *resource, pid_t pid)
{
    if (resource->id.scope != SCOPE_NONE || !resource_kind_is(resource->kind, RESOURCE_IN_MEMORY))
        return resource->id;
    return (struct resource_id){
        .scope = SCOPE_PRIVATE_MEMORY, .space = (uint64_t)pid, .id = resource->address};
}

bool resource_has_label(const struct resource *resource)
{
    if (resource_kind_is(resource->kind, RESOURCE_NAMED_IF_STATIC))
        return resource->name != NULL;
    return resource_kind_is(resource->kind, RESOURCE_DESCRIPTOR) &&
           (resource->name || resource->peer.task.kind != TASK_NONE);
}

uint64_t resource_label_hash(const struct resource *resource)
{
    if (!resource_has_label(resource))
        return 0;
    /* A file or an address stays the same while its holder or its server's process changes. */
    const struct related_task *peer = &resource->peer;
    uint64_t hash = hash_text((uint64_t)resource->port, resource->name);
    if (resource->name)
        return hash;
    return hash_text(hash_number(hash_number(hash, peer->task.id), peer->gone), peer->name);
}

uint64_t resource_peer_hash(const struct resource *resource)
{
    const struct related_task *peer = &resource->peer;
    return resource_has_label(resource)
               ? hash_number(peer->task.id, (uint64_t)peer->gone << 1 | peer->certain)
               : 0;
}

pid_t resource_peer_process(const struct resource *resource)
{
    return resource->peer.gone ? 0 : task_process(resource->peer.task);
}

struct resource resource_copy(const struct resource *resource, struct arena *arena)
{
    struct resource copy = *resource;
    copy.name = arena_strdup(arena, resource->name);
    copy.peer.name = arena_strdup(arena, resource->peer.name);
    return copy;
}
