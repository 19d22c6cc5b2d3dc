#include "lookup_scheduler.h"

#include "lock_owners.h"
#include "rechecks.h"

/* A cached look-up that no wait uses is kept for at least this long. */
#define LOOKUP_LIFETIME (5 * SECOND)
#define SPARE_LOOKUPS_PER_SECOND 2.0

/* A stack copy that queues for mmap_lock delays the writers behind it, and a brief wait is usually
 * over by then. So such reads are rate-limited for each process, except for waits that last. */
#define QUEUED_READS_PER_SECOND 2.5
#define QUEUED_READ_BURST 20.0
#define LASTING_WAIT (500 * MILLISECOND)
/* One batch can far exceed the limit, and that must not stop the look-ups for long. */
#define MAX_QUEUED_READ_DEBT QUEUED_READS_PER_SECOND

/* The same holds for repeating the look-up of a stack that has never varied, or of a language's,
 * which takes many reads. */
#define LANGUAGE_READS_PER_SECOND 40.0
#define LANGUAGE_READ_BURST 100.0
/* A wait of this length for an assumed lock is read before it is due: it may be in a deadlock. */
#define ASSUMED_WAIT (100 * MILLISECOND)

struct lookup_scheduler {
    struct budgeted_worker *resources, *code;
    struct map waiters;           /* by thread id */
    struct map lookups;           /* struct cached_lookup */
    VEC(struct waiter *) pending; /* whose wait has had no look-up since it began */
    struct lock_owners owners;
    struct rechecks rechecks;
    struct token_bucket spare_lookups; /* see MAX_SPARE_LOOKUPS */
    nanos now, expired_at;
};

struct lookup_process lookup_process_new(pid_t pid, uint64_t image)
{
    return (struct lookup_process){.pid = pid,
                                   .image = image,
                                   .queued_reads = {.rate = QUEUED_READS_PER_SECOND,
                                                    .capacity = QUEUED_READ_BURST,
                                                    .max_debt = MAX_QUEUED_READ_DEBT,
                                                    .tokens = QUEUED_READ_BURST},
                                   .language_reads = {.rate = LANGUAGE_READS_PER_SECOND,
                                                      .capacity = LANGUAGE_READ_BURST,
                                                      .tokens = LANGUAGE_READ_BURST}};
}

struct job lookup_process_job(const struct lookup_process *process,
                              const struct thread_sample *thread)
{
    return (struct job){.pid = process->pid,
                        .tid = thread->tid,
                        .image = process->image,
                        .may_read = process->may_read,
                        .call = thread->call,
                        .lacks_wchan = !thread->wchan,
                        .switches = thread->counters.switches};
}

struct lookup_scheduler *lookup_scheduler_new(struct budgeted_worker *resources,
                                              struct budgeted_worker *code)
{
    struct lookup_scheduler *scheduler = NEW(struct lookup_scheduler);
    scheduler->resources = resources;
    scheduler->code = code;
    scheduler->spare_lookups = (struct token_bucket){.rate = SPARE_LOOKUPS_PER_SECOND,
                                                     .capacity = MAX_SPARE_LOOKUPS,
                                                     .tokens = MAX_SPARE_LOOKUPS};
    scheduler->rechecks = rechecks_new();
    return scheduler;
}

void lookup_scheduler_free(struct lookup_scheduler *scheduler)
{
    VEC_EACH (waiter, scheduler->pending) {
        (*waiter)->pending = false;
        waiter_free_if_unlisted(*waiter);
    }
    rechecks_free(&scheduler->rechecks);
    map_free_all(&scheduler->waiters);
    cached_lookups_expire(&scheduler->lookups, NEVER);
    map_free(&scheduler->lookups);
    VEC_FREE(scheduler->pending);
    VEC_FREE(scheduler->owners.locks);
    free(scheduler);
}

void lookup_scheduler_advance(struct lookup_scheduler *scheduler, nanos now)
{
    scheduler->now = now;
    if (now - scheduler->expired_at < LOOKUP_LIFETIME)
        return;
    cached_lookups_expire(&scheduler->lookups, scheduler->expired_at);
    scheduler->expired_at = now;
}

/* Adds a fresh reading of a pipe's other end or a file lock's holder, even if there is none. */
static void add_peer_relation(const struct job *job, struct sample *sample)
{
    const struct resource *resource = &job->detail.resource;
    bool is_lock = job->kind == JOB_FILE_LOCK;
    if (resource->id.scope == SCOPE_NONE ||
        !(is_lock || resource_kind_is(resource->kind, RESOURCE_IS_PIPE)))
        return;
    struct relation relation = {
        .resource = resource->id, .related = resource->peer, .asked = job->asked};
    if (is_lock)
        relation.related.role = ROLE_HOLDS;
    VEC_PUSH(sample->relations, relation);
}

static void make_pending(struct lookup_scheduler *scheduler, struct waiter *waiter)
{
    if (!waiter->pending)
        VEC_PUSH(scheduler->pending, waiter);
    waiter->pending = true;
}

/* An identity comes from the process's mappings, which may have been out of date when its waiters
 * got their result. They get the new one with the next late details. */
static void update_waiters(struct lookup_scheduler *scheduler, const struct cached_lookup *lookup)
{
    size_t cursor = 0;
    for (struct waiter *waiter; (waiter = map_next(&scheduler->waiters, &cursor));)
        if (waiter->resource.lookup == lookup)
            make_pending(scheduler, waiter);
}

void lookup_scheduler_take_result(struct lookup_scheduler *scheduler, struct job *job,
                                  struct sample *sample)
{
    struct cached_lookup *lookup = map_get(&scheduler->lookups, job->key);
    if (!lookup || job->kind == JOB_UNWIND || job->kind == JOB_RUNTIME)
        return;
    if ((job->kind == JOB_STACK || job->kind == JOB_OWNER) &&
        resource_kind_is(job->detail.resource.kind, RESOURCE_HAS_OWNER))
        VEC_PUSH(sample->relations, lock_owner_relation(&job->detail.resource, job));
    if (job->kind == JOB_OWNER) {
        /* The thread has gone on to another lock, so the cached one is out of date. */
        if (job->detail.resource.address &&
            job->detail.resource.address != lookup->answer.resource.address)
            lookup->due = scheduler->now;
        return;
    }
    if (!job->done) {
        bool *queued = job->kind == JOB_NAME ? &lookup->name_queued : &lookup->queued;
        *queued = false;
        return;
    }
    if (job->lasting) {
        /* A recheck is about one wait, and says nothing of the thread's next. */
        struct waiter *waiter = map_get(&scheduler->waiters, (uint64_t)job->tid);
        if (!waiter || waiter->resource.lookup != lookup || waiter->switches != job->switches) {
            lookup->queued = false;
            return;
        }
        make_pending(scheduler, waiter);
        add_peer_relation(job, sample);
    }
    bool had_owner = cached_lookup_has_owner(lookup);
    uint64_t identity = resource_id_hash(lookup->answer.resource.id);
    cached_lookup_answer(lookup, job, job->asked, &scheduler->spare_lookups);
    if (had_owner && identity != resource_id_hash(lookup->answer.resource.id))
        update_waiters(scheduler, lookup);
    lock_owners_track(&scheduler->owners, lookup);
    if (job->kind == JOB_FUTEX && cached_lookup_has_owner(lookup))
        VEC_PUSH(sample->relations, lock_owner_relation(&lookup->answer.resource, job));
}

bool lookup_scheduler_has_thread(const struct lookup_scheduler *scheduler, pid_t tid)
{
    return map_get(&scheduler->waiters, (uint64_t)tid);
}

bool lookup_scheduler_rename_thread(struct lookup_scheduler *scheduler, pid_t tid, const char *name)
{
    struct waiter *waiter = map_get(&scheduler->waiters, (uint64_t)tid);
    uint64_t hash = hash_text(0, name);
    if (!waiter || waiter->name_hash == hash)
        return false;
    waiter->name_hash = hash;
    return true;
}

void lookup_scheduler_add_late_details(struct lookup_scheduler *scheduler, struct sample *sample)
{
    VEC_EACH (entry, scheduler->pending) {
        struct waiter *waiter = *entry;
        if (waiter_has_unreported_detail(waiter))
            VEC_PUSH(
                sample->late_details,
                (struct late_detail){.tid = waiter->tid, .detail = waiter_report_detail(waiter)});
    }
}

static void leave_wait(struct lookup_scheduler *scheduler, struct waiter *waiter)
{
    cached_lookup_release(waiter->resource.lookup, scheduler->now);
    cached_lookup_release(waiter->stack.lookup, scheduler->now);
    waiter->resource.lookup = NULL;
    waiter->stack.lookup = NULL;
    waiter->only_sleeps = false;
}

static void use_resource_lookup(struct lookup_scheduler *scheduler, struct waiter *waiter,
                                const struct job *job)
{
    struct cached_lookup *lookup = cached_lookup_use(&scheduler->lookups, job);
    waiter->resource.lookup = lookup;
    if (job->kind == JOB_FUTEX) {
        lookup->request.repeated |=
            waiter->last_futex == lookup->request.key && waiter->switches != job->switches;
        waiter->last_futex = lookup->request.key;
    } else {
        rechecks_begin(&scheduler->rechecks, waiter, scheduler->now);
    }
    if (cached_lookup_has_owner(lookup))
        lookup->due = scheduler->now;
    lock_owners_track(&scheduler->owners, lookup);
}

static bool polls_nothing(const struct call *call)
{
    uint64_t flags = call_flags(call);
    return (flags & SYSCALL_SELECTS && !(uint32_t)call->args[0]) ||
           (flags & SYSCALL_POLLS && !(uint32_t)call->args[1]);
}

static void enter_wait(struct lookup_scheduler *scheduler, struct waiter *waiter,
                       const struct thread_sample *thread)
{
    enum job_kind resource_kind = cached_lookup_kind(thread);
    struct job job = lookup_process_job(waiter->process, thread);
    job.on_resource = cached_lookup_is_on_argument(resource_kind);
    job.kind = JOB_STACK;
    waiter->stack.lookup = cached_lookup_use(&scheduler->lookups, &job);
    lock_owners_track(&scheduler->owners, waiter->stack.lookup);
    if (resource_kind != JOB_NONE) {
        job.kind = resource_kind;
        use_resource_lookup(scheduler, waiter, &job);
    }
    waiter->only_sleeps = polls_nothing(&thread->call);
    make_pending(scheduler, waiter);
    waiter->since = scheduler->now;
}

struct usage *lookup_scheduler_update_thread(struct lookup_scheduler *scheduler,
                                             struct lookup_process *process,
                                             struct thread_sample *thread)
{
    struct waiter *waiter = map_get(&scheduler->waiters, (uint64_t)thread->tid);
    if (!waiter) {
        waiter = NEW(struct waiter);
        *waiter = (struct waiter){.process = process, .tid = thread->tid};
        map_put(&scheduler->waiters, (uint64_t)thread->tid, waiter);
    }
    /* Reading the syscall file takes the same permission as reading memory. */
    bool in_call = thread->call.status != CALL_UNREAD && thread->call.sp;
    process->may_read |= in_call;
    leave_wait(scheduler, waiter);
    if (in_call)
        enter_wait(scheduler, waiter, thread);
    waiter->switches = thread->counters.switches;
    thread->detail = waiter_report_detail(waiter);
    return &waiter->usage;
}

void lookup_scheduler_remove_thread(struct lookup_scheduler *scheduler, pid_t tid)
{
    struct waiter *waiter = map_get(&scheduler->waiters, (uint64_t)tid);
    if (!waiter)
        return;
    leave_wait(scheduler, waiter);
    map_remove(&scheduler->waiters, (uint64_t)tid);
    waiter->gone = true;
    waiter_free_if_unlisted(waiter);
}

void lookup_scheduler_remove_process(struct lookup_scheduler *scheduler,
                                     const struct lookup_process *process)
{
    VEC(pid_t) tids = {0};
    size_t cursor = 0;
    for (struct waiter *waiter; (waiter = map_next(&scheduler->waiters, &cursor));)
        if (waiter->process == process)
            VEC_PUSH(tids, waiter->tid);
    VEC_EACH (tid, tids)
        lookup_scheduler_remove_thread(scheduler, *tid);
    VEC_FREE(tids);
}

static void request_name(struct lookup_scheduler *scheduler, struct cached_lookup *lookup)
{
    if (!lookup->wants_name || lookup->name_queued || scheduler->now < lookup->name_due)
        return;
    struct job job = cached_lookup_job(lookup);
    job.kind = JOB_NAME;
    job.detail = lookup->answer;
    lookup->name_queued = budgeted_worker_add(scheduler->code, &job);
}

/* Half of the burst is reserved for stacks that are not known yet. A lock's look-up can be
 * postponed too, because lock_owners_request() repeats it regardless. */
static bool is_rate_limited(const struct waiter *waiter, const struct cached_lookup *lookup,
                            nanos now)
{
    bool known = lookup->answer.stack || cached_lookup_has_owner(lookup);
    if ((!known && lookup->request.kind != JOB_STACK) || now - waiter->since >= LASTING_WAIT)
        return false;
    const struct lookup_process *process = waiter->process;
    if (lookup->answer.stack && (process->has_language || !lookup->varies) &&
        token_bucket_level(&process->language_reads, now) < 1)
        return true;
    double reserve = known ? QUEUED_READ_BURST / 2 : 0;
    return token_bucket_level(&process->queued_reads, now) <= reserve;
}

/* Returns whether the wait still lacks a result from this look-up. */
static bool request_if_due(struct lookup_scheduler *scheduler, const struct waiter *waiter,
                           struct cached_lookup *lookup, struct budgeted_worker *worker)
{
    if (!lookup || !cached_lookup_is_wanted(lookup))
        return false;
    request_name(scheduler, lookup);
    bool outdated = lookup->answered_at < waiter->since;
    bool unconfirmed = lookup == waiter->stack.lookup && waiter->reported_assumed &&
                       scheduler->now - waiter->since >= ASSUMED_WAIT;
    bool due = outdated && (scheduler->now >= lookup->due || unconfirmed);
    if (due && is_rate_limited(waiter, lookup, scheduler->now)) {
        cached_lookup_put_off(lookup, scheduler->now);
    } else if (due && !lookup->queued) {
        cached_lookup_request(lookup, worker);
        if (lookup->queued && lookup->answer.stack)
            token_bucket_spend(&waiter->process->language_reads, scheduler->now, 1);
    }
    return outdated || lookup->wants_name;
}

/* Returns whether the wait still lacks a result. */
static bool request_for_wait(struct lookup_scheduler *scheduler, const struct waiter *waiter)
{
    bool lacks_resource =
        request_if_due(scheduler, waiter, waiter->resource.lookup, scheduler->resources);
    bool lacks_stack = request_if_due(scheduler, waiter, waiter->stack.lookup, scheduler->code);
    return lacks_resource || lacks_stack;
}

/* A wait on no resource, for a child, or on a futex that cannot be a lock. */
static bool is_probably_idle(const struct waiter *waiter)
{
    const struct cached_lookup *lookup = waiter->resource.lookup;
    if (!lookup || lookup->request.kind == JOB_CHILD)
        return true;
    const struct resource *resource = &lookup->answer.resource;
    return resource_kind_is(resource->kind, RESOURCE_IN_MEMORY) &&
           !resource_kind_is(resource->kind, RESOURCE_MAY_BE_LOCK) && !resource->needs_stack;
}

void lookup_scheduler_request(struct lookup_scheduler *scheduler)
{
    lock_owners_request(&scheduler->owners, scheduler->resources);
    /* Room in the batches is limited, so idle threads come last. */
    VEC_EACH (waiter, scheduler->pending)
        if (!is_probably_idle(*waiter))
            request_for_wait(scheduler, *waiter);
    size_t kept = 0;
    VEC_EACH (entry, scheduler->pending) {
        struct waiter *waiter = *entry;
        waiter->pending = request_for_wait(scheduler, waiter);
        if (waiter->pending)
            scheduler->pending.at[kept++] = waiter;
        else
            waiter_free_if_unlisted(waiter);
    }
    scheduler->pending.len = kept;
    lock_owners_request_languages(&scheduler->owners, scheduler->code);
    rechecks_request(&scheduler->rechecks, scheduler->resources);
}
