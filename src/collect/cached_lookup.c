#include "cached_lookup.h"

#include "threadtop/base/text.h"
#include "threadtop/os/awaited_child.h"
#include "threadtop/runtime/futex.h"

#include <assert.h>
#include <string.h>

#define FIRST_BACKOFF (100 * MILLISECOND)
/* Where answers vary, the backoff starts below the sampling interval and grows by a quarter, so
 * that nearly every sampled wait gets its own look-up. */
#define FIRST_VARYING_BACKOFF (10 * MILLISECOND)
/* A wait that lasts this long always gets its own look-up. The limit is lower for descriptors,
 * whose numbers are soon reused, and for a language's stack, which also tells what it waits on. */
#define MAX_BACKOFF (3 * SECOND)
#define SHORT_MAX_BACKOFF SECOND
#define UNCHECKED_LIFE (20 * SECOND)

/* A caller that has a tenth of the waits is seen within this many look-ups, with probability
 * 0.97. */
enum { EARLY_LOOKUPS = 32 };
/* A lock cannot be recognised while it is free, so only this many inconclusive answers in a row
 * replace the cached one. */
enum { MAX_INCONCLUSIVE = 8 };
/* A stack may end in a library that has only just been loaded. */
#define FIRST_RETRY (200 * MILLISECOND)
enum { MAX_RETRIES = 3 };

/* Brief waits in a call that takes a path are looked up once this many were seen at one place. */
enum { RECURRING_WAITS = 8 };

/* A stopped thread is outside any call too. A fault that is known to wait for mmap_lock is left
 * out, because reading the mappings would join that queue. */
static bool may_wait_for_page(const struct thread_sample *thread)
{
    if (thread->call.status != CALL_OUTSIDE)
        return false;
    if (!thread->wchan)
        return thread->letter == LETTER_BRIEF || thread->letter == 'D';
    return text_listed("folio_wait_* __folio_lock* wait_on_page_* __lock_page* filemap_* "
                       "__filemap_* io_schedule* blk_* submit_bio_wait rq_qos_wait "
                       "request_wait_answer fuse_* __fuse_* rpc_wait_* nfs_*",
                       thread->wchan);
}

enum job_kind cached_lookup_kind(const struct thread_sample *thread)
{
    uint64_t flags = call_flags(&thread->call);
    if (flags & SYSCALL_FUTEX)
        return JOB_FUTEX;
    /* Only the wait channel says which call has been restarted. */
    if (flags & SYSCALL_RESTARTS)
        return thread->wchan && strstr(thread->wchan, "futex") ? JOB_FUTEX : JOB_NONE;
    /* A poll of one descriptor is a read with a timeout; of several, an event loop. */
    if (flags & SYSCALL_POLLS)
        return (uint32_t)thread->call.args[1] == 1 ? JOB_POLL : JOB_NONE;
    if (flags & SYSCALL_FILE_LOCK)
        return JOB_FILE_LOCK;
    if (flags & SYSCALL_ON_FD)
        return JOB_DESCRIPTOR;
    if (flags & (SYSCALL_ON_PATH | SYSCALL_ON_PATH_AT))
        return JOB_PATH;
    if (awaited_child_is_possible(&thread->call, thread->letter))
        return JOB_CHILD;
    return may_wait_for_page(thread) ? JOB_FAULT : JOB_NONE;
}

bool cached_lookup_is_on_argument(enum job_kind kind)
{
    return kind == JOB_FUTEX || kind == JOB_DESCRIPTOR || kind == JOB_FILE_LOCK || kind == JOB_POLL;
}

static uint64_t key_of(const struct job *job)
{
    const struct call *call = &job->call;
    uint64_t key = hash_number(hash_number(job->kind, (uint64_t)job->pid), job->image);
    if (job->kind == JOB_FUTEX)
        return hash_number(key, futex_signature(call));
    key = hash_number(hash_number(key, call->sp), call->pc);
    if (job->kind == JOB_STACK)
        key = hash_number(key, (uint64_t)job->tid);
    /* One of these names the child, if any does. */
    if (job->kind == JOB_CHILD && call_flags(call) & SYSCALL_AWAITS_CHILD)
        return hash_number(hash_number(key, (uint32_t)call->args[0]), (uint32_t)call->args[1]);
    /* Two calls from one function have the same sp, and the same pc in the C library. Their first
     * arguments tell them apart. */
    uint64_t object = call_is_multiplexed(call) ? call->args[1] : call->args[0];
    return job->on_resource ? hash_number(key, object) : key;
}

static void forget_answer(struct cached_lookup *lookup)
{
    free(lookup->name);
    free(lookup->peer_name);
    lookup->name = NULL;
    lookup->peer_name = NULL;
    lookup->answer.resource = (struct resource){0};
    lookup->for_one_wait = false;
    lookup->version++;
}

struct cached_lookup *cached_lookup_use(struct map *lookups, const struct job *job)
{
    uint64_t key = key_of(job);
    struct cached_lookup *lookup = map_get(lookups, key);
    if (!lookup) {
        lookup = NEW(struct cached_lookup);
        lookup->answered_at = -1;
        lookup->backoff = FIRST_BACKOFF;
        map_put(lookups, key, lookup);
    }
    if (job->switches != lookup->request.switches) {
        lookup->use_count++;
        if (lookup->for_one_wait)
            forget_answer(lookup);
    }
    lookup->request = (struct lookup_request){.kind = job->kind,
                                              .pid = job->pid,
                                              .tid = job->tid,
                                              .may_read = job->may_read,
                                              .on_resource = job->on_resource,
                                              .repeated = job->repeated || lookup->request.repeated,
                                              .lacks_wchan = job->lacks_wchan,
                                              .key = key,
                                              .image = job->image,
                                              .switches = job->switches,
                                              .call = job->call};
    lookup->users++;
    return lookup;
}

struct job cached_lookup_job(const struct cached_lookup *lookup)
{
    const struct lookup_request *request = &lookup->request;
    return (struct job){.kind = request->kind,
                        .pid = request->pid,
                        .tid = request->tid,
                        .may_read = request->may_read,
                        .on_resource = request->on_resource,
                        .repeated = request->repeated,
                        .lacks_wchan = request->lacks_wchan,
                        .key = request->key,
                        .image = request->image,
                        .switches = request->switches,
                        .call = request->call};
}

void cached_lookup_request(struct cached_lookup *lookup, struct budgeted_worker *worker)
{
    if (lookup->queued)
        return;
    struct job job = cached_lookup_job(lookup);
    lookup->queued = budgeted_worker_add(worker, &job);
}

void cached_lookup_release(struct cached_lookup *lookup, nanos now)
{
    if (!lookup)
        return;
    assert(lookup->users > 0);
    lookup->users--;
    lookup->used_at = now;
}

void cached_lookups_expire(struct map *lookups, nanos before)
{
    VEC(struct cached_lookup *) expired = {0};
    size_t cursor = 0;
    for (struct cached_lookup *lookup; (lookup = map_next(lookups, &cursor));)
        if (before == NEVER || (!lookup->users && !lookup->listed && lookup->used_at < before))
            VEC_PUSH(expired, lookup);
    VEC_EACH (lookup, expired) {
        map_remove(lookups, (*lookup)->request.key);
        free((*lookup)->name);
        free((*lookup)->peer_name);
        free(*lookup);
    }
    VEC_FREE(expired);
}

static void take_name(struct cached_lookup *lookup, struct job *job)
{
    free(lookup->name);
    lookup->name = job->name;
    lookup->answer.resource.name = job->name;
    lookup->answer.resource.on_heap = job->detail.resource.on_heap;
    job->name = NULL;
}

static bool may_be_lock(enum resource_kind kind)
{
    return resource_kind_is(kind, RESOURCE_MAY_BE_LOCK);
}

static bool is_named(enum resource_kind kind, const struct job *job)
{
    return may_be_lock(kind) || (job->may_be_static && !job->detail.resource.needs_stack &&
                                 resource_kind_is(kind, RESOURCE_NAMED_IF_STATIC));
}

static bool has_same_peer(const struct cached_lookup *lookup, const struct job *job)
{
    const struct related_task *old = &lookup->answer.resource.peer;
    const struct related_task *fresh = &job->detail.resource.peer;
    return fresh->task.id == old->task.id && fresh->role == old->role &&
           fresh->certain == old->certain && fresh->gone == old->gone &&
           strcmp(job->peer_name, old->name ? old->name : "") == 0;
}

/* Returns whether the answer has changed in a way that reports would show. */
static bool take_resource(struct cached_lookup *lookup, struct job *job)
{
    struct resource *old = &lookup->answer.resource, *fresh = &job->detail.resource;
    bool is_futex = job->kind == JOB_FUTEX;
    bool same_id = resource_id_hash(fresh->id) == resource_id_hash(old->id);
    if (fresh->kind == old->kind && has_same_peer(lookup, job) && fresh->port == old->port &&
        fresh->address == old->address && fresh->needs_stack == old->needs_stack &&
        fresh->writing == old->writing &&
        (is_futex ? same_id : hash_text(0, job->name) == hash_text(0, lookup->name))) {
        /* A descriptor that is reused for each connection to one peer needs no extra look-ups. */
        old->id = fresh->id;
        lookup->version += !same_id;
        return false;
    }
    bool moved = fresh->address != old->address || !same_id;
    bool on_heap = old->on_heap;
    *old = *fresh;
    old->on_heap = on_heap;
    free(lookup->peer_name);
    lookup->peer_name = *job->peer_name ? mem_strdup(job->peer_name) : NULL;
    old->peer.name = lookup->peer_name;
    old->name = lookup->name;
    if (!is_futex || moved || !is_named(fresh->kind, job))
        take_name(lookup, job);
    lookup->wants_name = is_named(fresh->kind, job) && !lookup->name && !old->on_heap;
    return true;
}

/* A wait on an object that is made anew each time, such as a future, is no change. */
static bool take_stack(struct cached_lookup *lookup, struct job *job)
{
    bool changed = job->detail.stack != lookup->answer.stack;
    lookup->answer.stack = job->detail.stack;
    if (take_resource(lookup, job)) {
        lookup->version++;
        changed |= lookup->name != NULL;
    }
    lookup->wants_name = false;
    return changed;
}

/* Whether the new answer says less than the cached one. */
static bool is_inconclusive(const struct cached_lookup *lookup, const struct job *job)
{
    const struct wait_detail *old = &lookup->answer, *fresh = &job->detail;
    if (job->kind == JOB_FUTEX)
        return resource_kind_is(fresh->resource.kind, RESOURCE_UNIDENTIFIED) &&
               !resource_kind_is(old->resource.kind, RESOURCE_UNIDENTIFIED);
    if (job->kind != JOB_STACK)
        return fresh->resource.kind == RESOURCE_NONE;
    return !fresh->stack ||
           (job->provisional && old->stack && (!old->stack->cut || job->language.attached));
}

/* Sets the next due time from the earlier answers alone. `changed` affects only the backoff after
 * that. */
static void schedule(struct cached_lookup *lookup, const struct job *job, bool changed,
                     struct token_bucket *spare_lookups)
{
    enum job_kind kind = lookup->request.kind;
    bool early = kind != JOB_FUTEX && kind != JOB_PATH && lookup->answer_count < EARLY_LOOKUPS &&
                 token_bucket_level(spare_lookups, lookup->answered_at) >= 1;
    if (early)
        token_bucket_spend(spare_lookups, lookup->answered_at, 1);
    lookup->due = lookup->answered_at + (early ? 0 : lookup->backoff);

    nanos max = (kind == JOB_STACK && !job->language.attached) || kind == JOB_FUTEX
                    ? MAX_BACKOFF
                    : SHORT_MAX_BACKOFF;
    nanos grown = lookup->backoff + lookup->backoff / (lookup->varies ? 4 : 1);
    lookup->backoff = grown < max ? grown : max;
    if (changed && kind == JOB_FUTEX) {
        /* One address is one object, so there are no shares to bias: confirm the change at once. */
        lookup->due = lookup->answered_at;
        lookup->backoff = FIRST_BACKOFF;
    } else if (changed && lookup->answer_count && kind != JOB_PATH) {
        lookup->varies = true;
        lookup->backoff = FIRST_VARYING_BACKOFF;
    }
    lookup->answer_count++;
}

void cached_lookup_answer(struct cached_lookup *lookup, struct job *job, nanos asked,
                          struct token_bucket *spare_lookups)
{
    if (job->kind == JOB_NAME) {
        lookup->name_queued = false;
        lookup->wants_name = job->provisional;
        lookup->name_due = asked + MAX_BACKOFF;
        take_name(lookup, job);
        lookup->version++;
        return;
    }
    lookup->queued = false;
    bool inconclusive = is_inconclusive(lookup, job);
    lookup->inconclusive_count = inconclusive ? lookup->inconclusive_count + 1 : 0;
    /* A program that opens many files has mostly left the call by the time that it is read. */
    if (inconclusive && job->kind == JOB_PATH)
        lookup->due = asked + SHORT_MAX_BACKOFF;
    if (inconclusive && lookup->inconclusive_count < MAX_INCONCLUSIVE)
        return;

    bool changed = false;
    if (job->kind != JOB_STACK) {
        changed = take_resource(lookup, job);
        lookup->unsettled = job->unsettled;
        lookup->for_one_wait = job->kind == JOB_PATH && job->lasting;
    } else if (job->detail.stack) {
        changed = take_stack(lookup, job);
    }
    if (changed)
        lookup->version++;
    if (job->provisional && lookup->retries < MAX_RETRIES) {
        lookup->due = asked + (FIRST_RETRY << lookup->retries);
        lookup->retries++;
        return;
    }
    lookup->answered_at = asked;
    schedule(lookup, job, changed, spare_lookups);
}

void cached_lookup_put_off(struct cached_lookup *lookup, nanos now)
{
    if (!lookup->answer.stack || now - lookup->due < UNCHECKED_LIFE)
        return;
    lookup->answer.stack = NULL;
    forget_answer(lookup);
}

bool cached_lookup_is_wanted(const struct cached_lookup *lookup)
{
    return lookup->request.kind != JOB_PATH ||
           (lookup->use_count >= RECURRING_WAITS && !lookup->for_one_wait);
}

bool cached_lookup_needs_recheck(const struct cached_lookup *lookup)
{
    if (lookup->request.kind == JOB_PATH)
        return !lookup->for_one_wait;
    return lookup->unsettled;
}

bool cached_lookup_has_owner(const struct cached_lookup *lookup)
{
    return resource_kind_is(lookup->answer.resource.kind, RESOURCE_HAS_OWNER);
}
