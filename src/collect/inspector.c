#include "threadtop/collect/inspector.h"

#include "busy_threads.h"
#include "cached_lookup.h"

#include <libelf.h>

/* A lock's owner can change while its waiters sleep. */
#define OWNER_INTERVAL (150 * MILLISECOND)
#define LOOKUP_LIFE (5 * SECOND)
#define RESOURCE_SHARE 0.4 /* of the budget; the rest is for code */

/* A copy of a stack that has to queue for mmap_lock holds up the writers behind it, and a brief
 * wait is mostly over by then. So a process is put to one such read in this time, after a first
 * few. */
#define QUEUED_READ_INTERVAL (400 * MILLISECOND)
#define QUEUED_READ_SAVING (20 * QUEUED_READ_INTERVAL)
#define LASTING_WAIT (500 * MILLISECOND)

enum { RESOURCES, CODE, WORKERS };
enum { SPARE_LOOK_REFILL = 10 }; /* in each LOOKUP_LIFE */

struct subject {
    pid_t pid;
    uint64_t image;
    bool may_read;
    unsigned missing_sources;
    nanos reads_paid_at; /* when its queued reads so far will have been made up for */
};

struct waiter {
    struct subject *subject;
    pid_t tid;
    uint64_t switches;
    nanos since;                            /* the first sample of its present wait */
    struct cached_lookup *lookups[WORKERS]; /* about that wait; may be NULL */
    unsigned told[WORKERS]; /* the versions of their answers that samples have had */
    uint64_t last_futex;
    struct usage usage;
    bool pending, gone;
};

struct inspector {
    struct budgeted_worker workers[WORKERS];
    struct map subjects, waiters, lookups;
    VEC(struct waiter *) pending;      /* whose wait has not had a look of its own yet */
    VEC(struct cached_lookup *) locks; /* that have waiters and an owner to read */
    struct busy_threads busy;
    unsigned spare_looks;
    nanos now, expired_at;
};

struct inspector *inspector_new(double budget)
{
    elf_version(EV_CURRENT);
    struct inspector *inspector = NEW(struct inspector);
    inspector->spare_looks = MAX_SPARE_LOOKS;
    budgeted_worker_open(&inspector->workers[RESOURCES], &resource_worker_ops,
                         budget * RESOURCE_SHARE);
    budgeted_worker_open(&inspector->workers[CODE], &code_worker_ops,
                         budget * (1 - RESOURCE_SHARE));
    return inspector;
}

void inspector_free(struct inspector *inspector)
{
    if (!inspector)
        return;
    ARRAY_EACH (budgeted, inspector->workers)
        budgeted_worker_close(budgeted);
    VEC_EACH (waiter, inspector->pending)
        if ((*waiter)->gone)
            free(*waiter);
    map_free_all(&inspector->waiters);
    map_free_all(&inspector->subjects);
    cached_lookups_expire(&inspector->lookups, NEVER);
    map_free(&inspector->lookups);
    VEC_FREE(inspector->pending);
    VEC_FREE(inspector->locks);
    VEC_FREE(inspector->busy.threads);
    free(inspector);
}

nanos inspector_cpu(const struct inspector *inspector, bool counted)
{
    nanos cpu = 0;
    ARRAY_EACH (budgeted, inspector->workers)
        cpu += counted ? budgeted->counted : budgeted->used;
    return cpu;
}

static void list_lock(struct inspector *inspector, struct cached_lookup *lookup)
{
    if (lookup && cached_lookup_has_owner(lookup) && !lookup->listed) {
        lookup->listed = true;
        VEC_PUSH(inspector->locks, lookup);
    }
}

static void count_queued_reads(struct subject *subject, unsigned count, nanos now)
{
    nanos paid_at = subject->reads_paid_at > now ? subject->reads_paid_at : now;
    paid_at += count * QUEUED_READ_INTERVAL;
    /* A batch may run far over, and that must not put an end to all looks. */
    nanos latest = now + QUEUED_READ_SAVING + SECOND;
    subject->reads_paid_at = paid_at < latest ? paid_at : latest;
}

static void take_results(struct inspector *inspector, struct budgeted_worker *budgeted,
                         struct sample *sample)
{
    budgeted_worker_collect(budgeted, inspector->now);
    if (!budgeted->batch)
        return;
    VEC_EACH (job, budgeted->batch->jobs) {
        struct subject *subject = map_get(&inspector->subjects, (uint64_t)job->pid);
        if (subject) {
            /* Locked memory can come free again. */
            if (job->kind == JOB_PROFILE)
                subject->missing_sources &= ~(unsigned)MISSING_PERF_RINGS;
            subject->missing_sources |= job->missing_sources;
            count_queued_reads(subject, job->queued_reads, inspector->now);
        }
        if (job->missing_sources & MISSING_PERF)
            busy_forget(&inspector->busy, job->pid);
        struct cached_lookup *lookup = map_get(&inspector->lookups, job->key);
        if (!lookup || job->kind == JOB_PROFILE)
            continue;
        cached_lookup_answer(lookup, job, budgeted->batch->asked, &inspector->spare_looks);
        list_lock(inspector, lookup);
        if (job->kind == JOB_FUTEX && cached_lookup_has_owner(lookup))
            VEC_PUSH(
                sample->relations,
                (struct relation){.resource = resource_identity(&lookup->answer.resource, job->pid),
                                  .related = {.task = task_of_thread(0, job->owner),
                                              .role = ROLE_HOLDS,
                                              .certain = true,
                                              .gone = job->owner_gone},
                                  .asked = budgeted->batch->asked});
    }
    VEC_EACH (cpu_sample, budgeted->batch->cpu_samples)
        VEC_PUSH(sample->cpu_samples, *cpu_sample);
    budgeted_worker_clear(budgeted);
}

/* Sets `changed` if this is not what the waiter was last told. */
static struct wait_detail tell(struct waiter *waiter, bool *changed)
{
    struct wait_detail detail = {0};
    for (int budgeted = 0; budgeted < WORKERS; budgeted++) {
        const struct cached_lookup *lookup = waiter->lookups[budgeted];
        if (!lookup)
            continue;
        *changed |= waiter->told[budgeted] != lookup->version;
        waiter->told[budgeted] = lookup->version;
        if (budgeted == RESOURCES)
            detail.resource = lookup->answer.resource;
        else
            detail.stack = lookup->answer.stack;
    }
    return detail;
}

static void leave_wait(struct inspector *inspector, struct waiter *waiter)
{
    ARRAY_EACH (lookup, waiter->lookups) {
        cached_lookup_release(*lookup, inspector->now);
        *lookup = NULL;
    }
}

static void drop_waiter(struct inspector *inspector, struct waiter *waiter)
{
    leave_wait(inspector, waiter);
    map_remove(&inspector->waiters, (uint64_t)waiter->tid);
    waiter->gone = true;
    if (!waiter->pending)
        free(waiter);
}

static void enter_wait(struct inspector *inspector, struct waiter *waiter,
                       const struct thread_sample *thread, struct job job)
{
    enum job_kind kind = cached_lookup_kind(thread);
    job.on_resource = kind != JOB_NONE;
    job.kind = JOB_STACK;
    waiter->lookups[CODE] = cached_lookup_use(&inspector->lookups, &job);
    job.kind = kind;
    if (job.kind != JOB_NONE) {
        struct cached_lookup *lookup = cached_lookup_use(&inspector->lookups, &job);
        waiter->lookups[RESOURCES] = lookup;
        if (job.kind == JOB_FUTEX) {
            lookup->job.repeated |=
                waiter->last_futex == lookup->job.key && waiter->switches != job.switches;
            waiter->last_futex = lookup->job.key;
        }
        if (cached_lookup_has_owner(lookup))
            lookup->due = inspector->now;
        list_lock(inspector, lookup);
    }
    if (!waiter->pending)
        VEC_PUSH(inspector->pending, waiter);
    waiter->pending = true;
    waiter->since = inspector->now;
}

static void follow_thread(struct inspector *inspector, struct thread_sample *thread)
{
    struct waiter *waiter = map_get(&inspector->waiters, (uint64_t)thread->tid);
    struct subject *subject = map_get(&inspector->subjects, (uint64_t)thread->pid);
    if (waiter && thread->event != EVENT_CHANGED) {
        drop_waiter(inspector, waiter);
        waiter = NULL;
    }
    if (thread->event == EVENT_GONE || !subject)
        return;
    if (!waiter) {
        waiter = NEW(struct waiter);
        *waiter = (struct waiter){.subject = subject, .tid = thread->tid};
        map_put(&inspector->waiters, (uint64_t)thread->tid, waiter);
    }
    bool in_call = thread->call.status != CALL_UNREAD && thread->call.sp;
    subject->may_read |= in_call;
    struct job job = {.pid = thread->pid,
                      .tid = thread->tid,
                      .image = subject->image,
                      .may_read = subject->may_read,
                      .call = thread->call,
                      .switches = thread->counters.switches};
    leave_wait(inspector, waiter);
    if (in_call)
        enter_wait(inspector, waiter, thread, job);
    waiter->switches = job.switches;
    thread->detail = tell(waiter, &(bool){false});
    if (!(subject->missing_sources & MISSING_PERF))
        busy_observe(&inspector->busy, &waiter->usage, thread, &job, inspector->now);
}

static void follow_process(struct inspector *inspector, struct process_sample *process)
{
    struct subject *subject = map_get(&inspector->subjects, (uint64_t)process->pid);
    if (!subject) {
        subject = NEW(struct subject);
        map_put(&inspector->subjects, (uint64_t)process->pid, subject);
    }
    if (subject->image != process->image || !subject->pid)
        *subject = (struct subject){process->pid, process->image};
    process->missing_sources |= subject->missing_sources;
    process->missing_sources |=
        budgeted_worker_is_stalled(&inspector->workers[RESOURCES]) ? MISSING_STALLED : 0;
    process->missing_sources |=
        budgeted_worker_is_stalled(&inspector->workers[CODE]) ? MISSING_SYMBOLS : 0;
}

static void drop_process(struct inspector *inspector, pid_t pid)
{
    struct subject *subject = map_get(&inspector->subjects, (uint64_t)pid);
    VEC(struct waiter *) gone = {0};
    size_t cursor = 0;
    for (struct waiter *waiter; (waiter = map_next(&inspector->waiters, &cursor));)
        if (waiter->subject == subject)
            VEC_PUSH(gone, waiter);
    VEC_EACH (waiter, gone)
        drop_waiter(inspector, *waiter);
    VEC_FREE(gone);
    map_remove(&inspector->subjects, (uint64_t)pid);
    free(subject);
}

static void ask(struct budgeted_worker *budgeted, struct cached_lookup *lookup)
{
    lookup->queued = lookup->queued || budgeted_worker_add(budgeted, &lookup->job);
}

static void ask_owners(struct inspector *inspector)
{
    size_t kept = 0;
    VEC_EACH (entry, inspector->locks) {
        struct cached_lookup *lock = *entry;
        lock->listed = lock->users && cached_lookup_has_owner(lock);
        if (!lock->listed)
            continue;
        inspector->locks.at[kept++] = lock;
        if (inspector->now - lock->answered_at >= OWNER_INTERVAL)
            ask(&inspector->workers[RESOURCES], lock);
    }
    inspector->locks.len = kept;
}

/* Half of the allowance is kept for stacks that have not been caught yet. An owner is read at its
 * own interval in any case. */
static bool is_rationed(const struct waiter *waiter, const struct cached_lookup *lookup, nanos now)
{
    bool known = lookup->answer.stack || cached_lookup_has_owner(lookup);
    return (known || lookup->job.kind == JOB_STACK) && now - waiter->since < LASTING_WAIT &&
           waiter->subject->reads_paid_at - now >= QUEUED_READ_SAVING / (known ? 2 : 1);
}

/* Returns whether anything is still to be learnt of its wait. */
static bool ask_about(struct inspector *inspector, const struct waiter *waiter)
{
    bool open = false;
    for (int budgeted = 0; budgeted < WORKERS; budgeted++) {
        struct cached_lookup *lookup = waiter->lookups[budgeted];
        if (!lookup)
            continue;
        if (lookup->wants_name && !lookup->name_queued && inspector->now >= lookup->name_due) {
            struct job job = lookup->job;
            job.kind = JOB_NAME;
            job.detail = lookup->answer;
            lookup->name_queued = budgeted_worker_add(&inspector->workers[CODE], &job);
        }
        bool unanswered = lookup->answered_at < waiter->since;
        bool due = unanswered && inspector->now >= lookup->due;
        if (due && is_rationed(waiter, lookup, inspector->now))
            cached_lookup_put_off(lookup, inspector->now);
        else if (due)
            ask(&inspector->workers[budgeted], lookup);
        open |= unanswered || lookup->wants_name;
    }
    return open;
}

/* Whether its stack can wait until those of the others have been taken. */
static bool is_plainly_idle(const struct waiter *waiter)
{
    const struct cached_lookup *lookup = waiter->lookups[RESOURCES];
    if (!lookup)
        return true;
    const struct resource *resource = &lookup->answer.resource;
    return resource_kind_is(resource->kind, RESOURCE_IN_MEMORY) &&
           !resource_kind_is(resource->kind, RESOURCE_MAY_BE_LOCK) && !resource->needs_stack;
}

static void ask_about_pending(struct inspector *inspector)
{
    VEC_EACH (waiter, inspector->pending)
        if (!is_plainly_idle(*waiter))
            ask_about(inspector, *waiter);
    size_t kept = 0;
    VEC_EACH (entry, inspector->pending) {
        struct waiter *waiter = *entry;
        waiter->pending = ask_about(inspector, waiter);
        if (waiter->pending)
            inspector->pending.at[kept++] = waiter;
        else if (waiter->gone)
            free(waiter);
    }
    inspector->pending.len = kept;
}

void inspector_annotate(struct inspector *inspector, struct sample *sample)
{
    inspector->now = sample->time;
    sample->late_details.len = sample->relations.len = sample->cpu_samples.len = 0;
    if (inspector->now - inspector->expired_at >= LOOKUP_LIFE) {
        cached_lookups_expire(&inspector->lookups, inspector->expired_at);
        inspector->expired_at = inspector->now;
        if (inspector->spare_looks + SPARE_LOOK_REFILL <= MAX_SPARE_LOOKS)
            inspector->spare_looks += SPARE_LOOK_REFILL;
    }
    ARRAY_EACH (budgeted, inspector->workers)
        take_results(inspector, budgeted, sample);
    VEC_EACH (waiter, inspector->pending) {
        bool changed = false;
        struct wait_detail detail = tell(*waiter, &changed);
        if (changed)
            VEC_PUSH(sample->late_details, (struct late_detail){(*waiter)->tid, detail});
    }

    VEC_EACH (process, sample->processes)
        if (process->event != EVENT_GONE)
            follow_process(inspector, process);
    VEC_EACH (thread, sample->threads)
        follow_thread(inspector, thread);
    VEC_EACH (process, sample->processes)
        if (process->event == EVENT_GONE)
            drop_process(inspector, process->pid);

    ask_owners(inspector);
    busy_ask(&inspector->busy, &inspector->workers[CODE]);
    ask_about_pending(inspector);
    ARRAY_EACH (budgeted, inspector->workers)
        budgeted_worker_send(budgeted);
}
