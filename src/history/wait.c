#include "threadtop/history/wait.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

enum { MAX_CLASSIFIED = 100000 };

static const char *copy_text(const char *text)
{
    return text ? mem_strdup(text) : NULL;
}

static struct wait *add(struct waits *waits, struct wait wait)
{
    uint64_t base = hash_text(hash_text(hash_text(0, wait.kind->name), wait.wchan), wait.syscall);
    uint64_t label = resource_label_hash(&wait.resource);
    wait.aggregate_key = hash_number(base, resource_peer_process(&wait.resource) != 0);
    wait.key = wait.aggregate
                   ? wait.aggregate_key
                   : hash_number(hash_number(base, label), wait.lock ? wait.lock->key : 0);
    wait.resource.name = copy_text(wait.resource.name);
    wait.resource.peer.name = copy_text(wait.resource.peer.name);
    if (!waits->free_ids.len) {
        VEC_PUSH(waits->free_ids, (uint32_t)waits->by_id.len);
        VEC_PUSH(waits->by_id, NULL);
    }
    wait.id = waits->free_ids.at[--waits->free_ids.len];
    struct wait *kept = NEW(struct wait);
    *kept = wait;
    waits->by_id.at[wait.id] = kept;
    map_put(&waits->by_evidence, wait.evidence, kept);
    return kept;
}

void waits_init(struct waits *waits, struct classifier classifier)
{
    static const enum wait_kind_id unsampled[] = {
        [WAIT_ID_TOO_BRIEF] = WAIT_TOO_BRIEF,
        [WAIT_ID_CPU_TAKEN] = WAIT_CPU_TAKEN,
        [WAIT_ID_GAP] = WAIT_GAP,
    };
    *waits = (struct waits){.classifier = classifier};
    for (size_t id = 0; id < ARRAY_LEN(unsampled); id++)
        add(waits, (struct wait){.evidence = id, .kind = &wait_kinds[unsampled[id]]});
}

void waits_drop(struct waits *waits, uint32_t id)
{
    struct wait *wait = waits->by_id.at[id];
    map_remove(&waits->by_evidence, wait->evidence);
    if (wait->lock)
        locks_release(&waits->locks, wait->lock);
    free((char *)wait->resource.name);
    free((char *)wait->resource.peer.name);
    free(wait);
    waits->by_id.at[id] = NULL;
    VEC_PUSH(waits->free_ids, id);
}

void waits_free(struct waits *waits)
{
    VEC_EACH (wait, waits->by_id)
        if (*wait)
            waits_drop(waits, (*wait)->id);
    VEC_FREE(waits->by_id);
    VEC_FREE(waits->free_ids);
    map_free(&waits->by_evidence);
    map_free(&waits->by_detail);
    strings_free(&waits->strings);
    locks_free(&waits->locks);
}

static uint64_t hash_without_detail(const struct wait_evidence *evidence, bool brief)
{
    const struct condition *condition = &evidence->condition;
    uint64_t flags = (uint64_t)condition->freezer << 3 | (uint64_t)condition->dumping_core << 2 |
                     (uint64_t)condition->kernel_thread << 1 | brief;
    uint64_t hash = hash_text((uint8_t)evidence->letter, evidence->call);
    return hash_number(hash_text(hash, evidence->wchan), flags);
}

/* Folds in all of a detail that a classifier may depend on. */
static uint64_t hash_detail(uint64_t hash, const struct wait_detail *detail)
{
    const struct resource *resource = &detail->resource;
    uint64_t flags = (uint64_t)resource->kind << 3 | (uint64_t)resource->writing << 2 |
                     (uint64_t)resource->timed << 1 | resource->needs_stack;
    return hash_number(hash_number(hash, flags), detail->stack ? detail->stack->key : 0);
}

static struct wait *add_general(struct waits *waits, const struct wait_evidence *evidence,
                                struct wait wait)
{
    wait.letter = evidence->letter;
    wait.condition = evidence->condition;
    wait.call = strings_keep(&waits->strings, evidence->call);
    wait.wchan = strings_keep(&waits->strings, evidence->wchan);
    wait.syscall = wait.call && *wait.call != *FAULT_CALL ? wait.call : NULL;
    wait.unreadable =
        wait.letter == 'S' && !wait.call && !wait.wchan && wait.kind->state == STATE_UNKNOWN;
    return add(waits, wait);
}

/* Classifying is slow, so its result is cached. */
static const struct wait *find_general(struct waits *waits, const struct wait_evidence *evidence,
                                       bool brief)
{
    uint64_t plain = hash_without_detail(evidence, brief);
    uint64_t detailed = hash_detail(plain, &evidence->detail);
    struct wait *wait = map_get(&waits->by_detail, detailed);
    if (wait)
        return wait;

    const struct wait_kind *kind = waits->classifier.classify(evidence, waits->classifier.context);
    uint64_t hash = hash_number(plain, kind->id);
    wait = map_get(&waits->by_evidence, hash);
    if (!wait)
        wait = add_general(waits, evidence,
                           (struct wait){.evidence = hash, .kind = kind, .brief = brief});
    if (waits->by_detail.len >= MAX_CLASSIFIED)
        map_free(&waits->by_detail);
    map_put(&waits->by_detail, detailed, wait);
    return wait;
}

static bool is_on_lock(const struct wait_kind *kind, const struct resource *resource)
{
    if (wait_kind_has_no_address(kind))
        return true;
    return resource->kind != RESOURCE_NONE && kind->state == STATE_FUTEX &&
           (kind->cause == CAUSE_LOCK || kind->cause == CAUSE_BARRIER);
}

static const struct wait *find(struct waits *waits, const struct wait_evidence *evidence,
                               bool brief, pid_t pid)
{
    const struct wait *general = find_general(waits, evidence, brief);
    const struct wait_kind *kind = general->kind;
    const struct resource *resource = &evidence->detail.resource;
    const struct stack *stack = evidence->detail.stack;
    uint64_t lock = is_on_lock(kind, resource) ? lock_key(pid, resource, kind) : 0;
    uint64_t label = kind->state == STATE_STOPPED || lock ? 0 : resource_label_hash(resource);
    if (!lock && !label && !stack)
        return general;

    uint64_t hash = hash_number(hash_number(general->evidence, lock), label);
    hash = hash_number(hash_number(hash, resource_peer_hash(resource)), stack ? stack->key : 0);
    struct wait *wait = map_get(&waits->by_evidence, hash);
    if (!wait) {
        struct wait detailed = *general;
        detailed.evidence = hash;
        detailed.general = general;
        detailed.resource = label ? *resource : (struct resource){0};
        detailed.lock = lock ? locks_use(&waits->locks, pid, resource, kind) : NULL;
        detailed.stack = stack;
        wait = add(waits, detailed);
    }
    if (lock)
        lock_describe(wait->lock, kind, resource);
    return wait;
}

const struct wait *waits_coarsen(struct waits *waits, const struct wait *wait)
{
    assert(wait->general);
    bool has_resource = !wait->aggregate && (wait->lock || resource_has_label(&wait->resource));
    if (!has_resource && !wait->aggregate)
        return wait->general;
    const struct stack *stack = has_resource ? wait->stack : NULL;
    uint64_t evidence = hash_number(hash_number(wait->general->evidence, wait->aggregate_key),
                                    stack ? stack->key : 0);
    const struct wait *known = map_get(&waits->by_evidence, evidence);
    if (known)
        return known;
    struct wait aggregate = *wait;
    aggregate.evidence = evidence;
    aggregate.general = stack ? wait->general : NULL;
    aggregate.lock = NULL;
    aggregate.stack = stack;
    aggregate.aggregate = true;
    return add(waits, aggregate);
}

const struct wait *waits_intern(struct waits *waits, const struct thread_sample *thread)
{
    const char *name = thread->call.status == CALL_OUTSIDE ? FAULT_CALL : call_name(&thread->call);
    char numbered[32];
    if (!name && thread->call.status == CALL_INSIDE) {
        snprintf(numbered, sizeof numbered, "syscall_%d", thread->call.number);
        name = numbered;
    }
    struct wait_evidence evidence = {.letter = thread->letter,
                                     .call = name,
                                     .wchan = thread->wchan,
                                     .detail = thread->detail,
                                     .condition = thread->condition};
    return find(waits, &evidence, thread->brief, thread->pid);
}

const struct wait *waits_intern_goroutines(struct waits *waits, const struct goroutine_group *group)
{
    char reason[NAME_SIZE];
    snprintf(reason, sizeof reason, "%s", group->reason ? group->reason : "");
    for (char *space = reason; (space = strchr(space, ' '));)
        *space = '_';
    struct wait_evidence evidence = {
        .letter = LETTER_GOROUTINE, .wchan = reason, .detail = group->detail};
    return find(waits, &evidence, false, group->pid);
}

const struct wait *waits_annotate(struct waits *waits, const struct wait *wait, pid_t pid,
                                  const struct wait_detail *detail)
{
    struct wait_evidence evidence = {.letter = wait->letter,
                                     .call = wait->call,
                                     .wchan = wait->wchan,
                                     .detail = *detail,
                                     .condition = wait->condition};
    return find(waits, &evidence, wait->brief, pid);
}
