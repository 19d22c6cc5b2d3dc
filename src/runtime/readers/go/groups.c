#include "groups.h"

#include <math.h>
#include <stdio.h>

struct tally {
    uint64_t class; /* a hash of all but the resource's identity */
    uint64_t key;   /* the same with it */
    enum goroutine_state state;
    uint8_t reason;
    bool system;
    struct wait_detail detail;
    double count, parked;
    size_t members; /* that were read */
    struct run_count drawn;
    nanos longest;
    uint64_t example;
};

struct tallies {
    VEC(struct tally) all;
    struct indexes indexes;
    struct arena *arena; /* for the resources' strings */
};

/* Accepted connections are alike if they came to the same port, and outbound ones if they go to the
 * same address. */
static uint64_t resource_key(const struct resource *resource)
{
    if (resource->address)
        return resource->address;
    if (resource->port)
        return (uint64_t)resource->port;
    uint64_t label = resource_label_hash(resource);
    return label ? label : resource_id_hash(resource->id);
}

static void set_keys(struct tally *tally)
{
    const struct wait_detail *detail = &tally->detail;
    uint64_t hash = hash_number(tally->state, tally->reason);
    hash = hash_number(hash, tally->system);
    hash = hash_number(hash, detail->stack ? detail->stack->key : 0);
    hash = hash_number(hash, detail->resource.kind);
    tally->class = hash_number(hash, detail->resource.writing);
    tally->key = hash_number(tally->class, resource_key(&detail->resource));
}

/* Keeps only what is true of both. */
static void merge_resource(struct resource *into, const struct resource *other)
{
    if (resource_id_hash(into->id) != resource_id_hash(other->id))
        into->id = (struct resource_id){0};
    if (into->name && (!other->name || strcmp(into->name, other->name) != 0))
        into->name = NULL;
    if (into->peer.task.id != other->peer.task.id)
        into->peer = (struct related_task){0};
    into->peer.certain = into->peer.certain && other->peer.certain;
}

static struct tally *add(struct tallies *tallies, struct tally tally)
{
    set_keys(&tally);
    size_t index = indexes_find(&tallies->indexes, tally.key, tallies->all.len);
    if (index == tallies->all.len) {
        tally.detail.resource = resource_copy(&tally.detail.resource, tallies->arena);
        VEC_PUSH(tallies->all, tally);
        return &tallies->all.at[index];
    }
    struct tally *sum = &tallies->all.at[index];
    merge_resource(&sum->detail.resource, &tally.detail.resource);
    sum->count += tally.count;
    sum->parked += tally.parked;
    sum->members += tally.members;
    if (tally.longest > sum->longest) {
        sum->longest = tally.longest;
        sum->example = tally.example;
    }
    return sum;
}

static void free_tallies(struct tallies *tallies)
{
    VEC_FREE(tallies->all);
    indexes_free(&tallies->indexes);
}

static void add_member(struct tallies *tallies, const struct sampled_goroutine *member,
                       struct go_resources *resources)
{
    const struct goroutine *goroutine = member->goroutine;
    const struct go_wait_object *object = &goroutine->object;
    struct tally tally = {.state = goroutine->state,
                          .reason = goroutine->reason,
                          .system = goroutine->system,
                          .detail.stack = goroutine->stack,
                          .count = member->weight,
                          .parked = goroutine->parked ? member->weight : 0,
                          .members = 1,
                          .longest = resources->now - goroutine->since,
                          .example = goroutine->id};
    if (object->is_descriptor) {
        const struct resource *resource = go_descriptor_resource(resources, object);
        tally.detail.resource =
            resource ? *resource : (struct resource){.writing = object->writing};
    } else {
        tally.detail.resource = (struct resource){.kind = object->kind, .address = object->address};
    }
    run_count_add(&add(tallies, tally)->drawn, member);
}

static int largest_first(const void *a, const void *b)
{
    const struct tally *first = a, *second = b;
    if (first->count != second->count)
        return ORDER(second->count, first->count);
    return ORDER(first->key, second->key);
}

static int by_class(const void *a, const void *b)
{
    const struct tally *first = a, *second = b;
    return first->class != second->class ? ORDER(first->class, second->class) : largest_first(a, b);
}

static void forget_identity(struct resource *resource)
{
    *resource = (struct resource){.kind = resource->kind, .writing = resource->writing};
}

/* Among many objects, one with a single waiter says nothing, and one that was drawn by chance would
 * seem to have the waiters of all those that were not. */
static bool stands_out(const struct tally *tally)
{
    bool scaled = tally->count > (double)tally->members;
    return tally->members > 1 && (!scaled || run_count_is_enough(tally->drawn));
}

/* Keeps a few objects for each stack, and merges the rest. */
static struct tallies limit_objects(struct tallies *tallies)
{
    struct tallies limited = {.arena = tallies->arena};
    VEC_SORT(tallies->all, by_class);
    const struct tally *all = tallies->all.at;
    for (size_t first = 0, end; first < tallies->all.len; first = end) {
        end = first + 1;
        while (end < tallies->all.len && all[end].class == all[first].class)
            end++;
        bool few = end - first <= GO_MAX_OBJECTS_PER_STACK;
        size_t kept = 0;
        for (size_t i = first; i < end; i++) {
            struct tally tally = all[i];
            if (few || (kept < GO_MAX_OBJECTS_PER_STACK && stands_out(&tally)))
                kept++;
            else
                forget_identity(&tally.detail.resource);
            add(&limited, tally);
        }
    }
    free_tallies(tallies);
    return limited;
}

/* The smallest groups lose their stacks and resources, and so merge by state and reason. */
static struct tallies limit_groups(struct tallies *tallies)
{
    struct tallies limited = {.arena = tallies->arena};
    VEC_SORT(tallies->all, largest_first);
    for (size_t i = 0; i < tallies->all.len; i++) {
        struct tally tally = tallies->all.at[i];
        if (i >= GO_MAX_GROUPS)
            tally.detail = (struct wait_detail){0};
        add(&limited, tally);
    }
    free_tallies(tallies);
    return limited;
}

static const char *reason_text(struct go_reasons *reasons, const struct go_program *program,
                               uint8_t reason)
{
    char *text = reasons->texts[reason];
    if (!*text && !go_wait_reason_text(program->host, program->globals.wait_reasons, reason, text,
                                       sizeof *reasons->texts))
        snprintf(text, sizeof *reasons->texts, "waiting");
    return text;
}

static struct goroutine_group group_of(const struct tally *tally, int count,
                                       struct go_resources *resources, struct arena *arena)
{
    struct goroutine_group group = {.state = tally->state,
                                    .detail = tally->detail,
                                    .system = tally->system,
                                    .count = count,
                                    .parked = (int)lround(count * tally->parked / tally->count),
                                    .longest = tally->longest,
                                    .example = tally->example};
    struct resource *resource = &group.detail.resource;
    if (resource->address) {
        go_name_object(resources, resource);
        resource->name = arena_strdup(arena, resource->name);
    }
    return group;
}

void go_groups_make(const struct go_sample *sample, struct go_resources *resources,
                    struct go_reasons *reasons, struct process_reading *reading)
{
    struct tallies tallies = {.arena = &reading->arena};
    VEC_EACH (member, sample->members) {
        if (!member->goroutine->alive)
            continue;
        add_member(&tallies, member, resources);
        reading->sample.goroutines_read++;
    }
    tallies = limit_objects(&tallies);
    tallies = limit_groups(&tallies);

    /* The running sum is rounded, so that the errors do not add up. */
    double sum = 0;
    VEC_EACH (tally, tallies.all) {
        sum += tally->count;
        int count = (int)lround(sum) - reading->sample.goroutines;
        struct goroutine_group group = group_of(tally, count, resources, &reading->arena);
        if (tally->state == GOROUTINE_WAITING)
            group.reason = arena_strdup(&reading->arena,
                                        reason_text(reasons, resources->program, tally->reason));
        VEC_PUSH(reading->groups, group);
        reading->sample.goroutines += count;
    }
    free_tallies(&tallies);
}
