#include "threadtop/history/wait.h"

#include <stdio.h>

enum { MAX_CLASSIFIED = 100000 };

static struct wait *add(struct waits *waits, struct wait wait)
{
    const struct verdict *verdict = wait.verdict;
    uint64_t kind = hash_text(hash_number(verdict->state, verdict->idle), verdict->reason);
    kind = hash_text(hash_text(kind, wait.wchan), wait.syscall);
    wait.aggregate_key = hash_number(kind, wait.peer != 0);
    wait.key = wait.aggregate
                   ? wait.aggregate_key
                   : hash_number(hash_text(kind, wait.target), wait.lock ? wait.lock->key : 0);
    if (!waits->free_ids.len) {
        VEC_PUSH(waits->free_ids, (uint32_t)waits->by_id.len);
        VEC_PUSH(waits->by_id, NULL);
    }
    wait.id = waits->free_ids.at[--waits->free_ids.len];
    struct wait *kept = waits->by_id.at[wait.id] = NEW(struct wait);
    *kept = wait;
    map_put(&waits->by_evidence, wait.evidence, kept);
    return kept;
}

void waits_init(struct waits *waits)
{
    static const struct verdict brief = {STATE_UNKNOWN, "too brief to sample", IDLE_UNKNOWN};
    static const struct verdict delay = {STATE_RUNNABLE, "CPU taken away", IDLE_NO};
    static const struct verdict gap = {STATE_UNKNOWN, "gap in the samples", IDLE_UNKNOWN};
    *waits = (struct waits){0};
    add(waits, (struct wait){.evidence = WAIT_BRIEF, .verdict = &brief});
    add(waits, (struct wait){.evidence = WAIT_DELAY, .verdict = &delay});
    add(waits, (struct wait){.evidence = WAIT_GAP, .verdict = &gap, .in_gap = true});
}

void waits_drop(struct waits *waits, uint32_t id)
{
    struct wait *wait = waits->by_id.at[id];
    map_remove(&waits->by_evidence, wait->evidence);
    if (wait->lock)
        locks_release(&waits->locks, wait->lock);
    free(wait->target);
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

/* Classifying is the dear part, so it is done once for each note. */
static const struct wait *find_general(struct waits *waits,
                                       const struct wait_evidence *evidence_seen)
{
    const struct resource *resource = &evidence_seen->detail.resource;
    uint64_t seen = hash_text(hash_text((uint8_t)evidence_seen->letter, evidence_seen->call),
                              evidence_seen->wchan);
    const struct condition *condition = &evidence_seen->condition;
    seen = hash_number(seen, condition->freezer * 4 + condition->dumping_core * 2 +
                                 condition->kernel_thread);
    seen = hash_number(seen, evidence_seen->brief);
    uint64_t detailed_key =
        hash_number(hash_number(seen, resource->kind * 8 + resource->writing * 4 +
                                          resource->timed * 2 + resource->needs_stack),
                    evidence_seen->detail.stack ? evidence_seen->detail.stack->key : 0);
    struct wait *wait = map_get(&waits->by_detail, detailed_key);
    if (wait)
        return wait;

    const struct verdict *verdict = classify(evidence_seen);
    uint64_t evidence = hash_number(seen, (uintptr_t)verdict);
    wait = map_get(&waits->by_evidence, evidence);
    if (!wait) {
        const char *call = strings_keep(&waits->strings, evidence_seen->call);
        wait =
            add(waits, (struct wait){
                           .evidence = evidence,
                           .verdict = verdict,
                           .letter = evidence_seen->letter,
                           .condition = *condition,
                           .brief = evidence_seen->brief,
                           .call = call,
                           .wchan = strings_keep(&waits->strings, evidence_seen->wchan),
                           .syscall = call && *call != *FAULT_CALL ? call : NULL,
                           .unreadable = evidence_seen->letter == 'S' && !call &&
                                         !evidence_seen->wchan && verdict->state == STATE_UNKNOWN,
                       });
    }
    if (waits->by_detail.len >= MAX_CLASSIFIED)
        map_free(&waits->by_detail);
    map_put(&waits->by_detail, detailed_key, wait);
    return wait;
}

static const struct wait *find(struct waits *waits, const struct wait_evidence *evidence_seen,
                               pid_t pid)
{
    const struct wait *general = find_general(waits, evidence_seen);
    const struct verdict *verdict = general->verdict;
    const struct resource *resource = &evidence_seen->detail.resource;
    const struct stack *stack = evidence_seen->detail.stack;
    bool on_lock = verdict->scattered ||
                   (resource->kind && verdict->state == STATE_FUTEX && verdict->idle == IDLE_NO);
    bool on_descriptor = resource->kind >= RESOURCE_FILE && verdict->state != STATE_STOPPED;
    const char *target = on_descriptor ? resource->name : NULL;
    if (!on_lock && !target && !stack)
        return general;

    uint64_t lock = on_lock ? lock_key(pid, resource->address, verdict) : 0;
    uint64_t evidence = hash_text(hash_number(general->evidence, lock), target);
    evidence = hash_number(evidence, stack ? stack->key : 0);
    struct wait *wait = map_get(&waits->by_evidence, evidence);
    if (!wait) {
        struct wait detailed = *general;
        detailed.evidence = evidence;
        detailed.general = general;
        detailed.target = target ? mem_strdup(target) : NULL;
        detailed.peer = target ? resource->peer : 0;
        detailed.lock = on_lock ? locks_use(&waits->locks, pid, resource->address, verdict) : NULL;
        detailed.stack = stack;
        wait = add(waits, detailed);
    }
    if (on_lock)
        lock_describe(wait->lock, verdict, resource);
    return wait;
}

const struct wait *waits_coarsen(struct waits *waits, const struct wait *wait)
{
    bool has_resource = !wait->aggregate && (wait->lock || wait->target);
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
    aggregate.target = wait->target ? mem_strdup(wait->target) : NULL;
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
    return find(waits,
                &(struct wait_evidence){thread->letter, name, thread->wchan, thread->detail,
                                        thread->condition, thread->brief},
                thread->pid);
}

const struct wait *waits_annotate(struct waits *waits, const struct wait *wait, pid_t pid,
                                  const struct wait_detail *detail)
{
    return find(waits,
                &(struct wait_evidence){wait->letter, wait->call, wait->wchan, *detail,
                                        wait->condition, wait->brief},
                pid);
}
