#include "threadtop/collect/inspector.h"

#include "busy_threads.h"
#include "cached_lookup.h"

#include <libelf.h>

/* A lock's owner can change while its waiters sleep. */
#define OWNER_INTERVAL (150 * MILLISECOND)
#define QUESTION_LIFE (5 * SECOND)
#define OBJECT_SHARE 0.4 /* of the budget; the rest is for code */

/* A copy of a stack that has to queue for mmap_lock holds up the writers behind it, and a brief
 * wait is mostly over by then. So a process is put to one such read in this time, after a first
 * few. */
#define QUEUED_READ_INTERVAL (400 * MILLISECOND)
#define QUEUED_READ_SAVING (20 * QUEUED_READ_INTERVAL)
#define LASTING_WAIT (500 * MILLISECOND)

enum { OBJECTS, CODE, LANES };
enum { SPARE_LOOK_REFILL = 10 }; /* in each QUESTION_LIFE */

struct subject {
    pid_t pid;
    uint64_t image;
    bool may_read;
    unsigned gaps;
    nanos reads_paid_at; /* when its queued reads so far will have been made up for */
};

struct waiter {
    struct subject *subject;
    pid_t tid;
    uint64_t switches;
    nanos since;                       /* the first sample of its present wait */
    struct question *questions[LANES]; /* about that wait; may be NULL */
    unsigned told[LANES];              /* the versions of their answers that samples have had */
    uint64_t last_futex;
    struct usage usage;
    bool pending, gone;
};

struct inspector {
    struct lane lanes[LANES];
    struct map subjects, waiters, questions;
    VEC(struct waiter *) pending; /* whose wait has not had a look of its own yet */
    VEC(struct question *) locks; /* that have waiters and an owner to read */
    struct busy_threads busy;
    unsigned spare_looks;
    nanos now, expired_at;
};

struct inspector *inspector_new(double budget)
{
    elf_version(EV_CURRENT);
    struct inspector *inspector = NEW(struct inspector);
    inspector->spare_looks = MAX_SPARE_LOOKS;
    lane_open(&inspector->lanes[OBJECTS], &object_trade, budget * OBJECT_SHARE);
    lane_open(&inspector->lanes[CODE], &code_trade, budget * (1 - OBJECT_SHARE));
    return inspector;
}

void inspector_free(struct inspector *inspector)
{
    if (!inspector)
        return;
    ARRAY_EACH (lane, inspector->lanes)
        lane_close(lane);
    VEC_EACH (waiter, inspector->pending)
        if ((*waiter)->gone)
            free(*waiter);
    map_free_all(&inspector->waiters);
    map_free_all(&inspector->subjects);
    questions_expire(&inspector->questions, NEVER);
    map_free(&inspector->questions);
    VEC_FREE(inspector->pending);
    VEC_FREE(inspector->locks);
    VEC_FREE(inspector->busy.threads);
    free(inspector);
}

nanos inspector_cpu(const struct inspector *inspector, bool counted)
{
    nanos cpu = 0;
    ARRAY_EACH (lane, inspector->lanes)
        cpu += counted ? lane->counted : lane->used;
    return cpu;
}

static void list_lock(struct inspector *inspector, struct question *question)
{
    if (question && question_has_owner(question) && !question->listed) {
        question->listed = true;
        VEC_PUSH(inspector->locks, question);
    }
}

static void charge_queued_reads(struct subject *subject, unsigned count, nanos now)
{
    nanos paid_at = subject->reads_paid_at > now ? subject->reads_paid_at : now;
    paid_at += count * QUEUED_READ_INTERVAL;
    /* A batch may run far over, and that must not put an end to all looks. */
    nanos latest = now + QUEUED_READ_SAVING + SECOND;
    subject->reads_paid_at = paid_at < latest ? paid_at : latest;
}

static void take_results(struct inspector *inspector, struct lane *lane, struct sample *sample)
{
    lane_collect(lane, inspector->now);
    if (!lane->batch)
        return;
    VEC_EACH (job, lane->batch->jobs) {
        struct subject *subject = map_get(&inspector->subjects, (uint64_t)job->pid);
        if (subject) {
            /* Locked memory can come free again. */
            if (job->kind == JOB_PROFILE)
                subject->gaps &= ~(unsigned)GAP_PERF_RINGS;
            subject->gaps |= job->gaps;
            charge_queued_reads(subject, job->queued_reads, inspector->now);
        }
        if (job->gaps & GAP_PERF)
            busy_forget(&inspector->busy, job->pid);
        struct question *question = map_get(&inspector->questions, job->key);
        if (!question || job->kind == JOB_PROFILE)
            continue;
        question_answer(question, job, lane->batch->asked, &inspector->spare_looks);
        list_lock(inspector, question);
        if (job->kind == JOB_FUTEX && question_has_owner(question))
            VEC_PUSH(sample->locks,
                     (struct lock_reading){job->pid, question->answer.object.address,
                                           lane->batch->asked, job->owner, job->owner_gone});
    }
    VEC_EACH (hit, lane->batch->hits)
        VEC_PUSH(sample->hits, *hit);
    lane_clear(lane);
}

/* Sets `changed` if this is not what the waiter was last told. */
static struct note tell(struct waiter *waiter, bool *changed)
{
    struct note note = {0};
    for (int lane = 0; lane < LANES; lane++) {
        const struct question *question = waiter->questions[lane];
        if (!question)
            continue;
        *changed |= waiter->told[lane] != question->version;
        waiter->told[lane] = question->version;
        if (lane == OBJECTS)
            note.object = question->answer.object;
        else
            note.stack = question->answer.stack;
    }
    return note;
}

static void leave_wait(struct inspector *inspector, struct waiter *waiter)
{
    ARRAY_EACH (question, waiter->questions) {
        question_release(*question, inspector->now);
        *question = NULL;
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
    enum job_kind kind = question_kind(thread);
    job.on_object = kind != JOB_NONE;
    job.kind = JOB_STACK;
    waiter->questions[CODE] = question_use(&inspector->questions, &job);
    job.kind = kind;
    if (job.kind != JOB_NONE) {
        struct question *question = question_use(&inspector->questions, &job);
        waiter->questions[OBJECTS] = question;
        if (job.kind == JOB_FUTEX) {
            question->job.repeated |=
                waiter->last_futex == question->job.key && waiter->switches != job.switches;
            waiter->last_futex = question->job.key;
        }
        if (question_has_owner(question))
            question->due = inspector->now;
        list_lock(inspector, question);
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
    thread->note = tell(waiter, &(bool){false});
    if (!(subject->gaps & GAP_PERF))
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
    process->gaps |= subject->gaps;
    process->gaps |= lane_is_stalled(&inspector->lanes[OBJECTS]) ? GAP_STALLED : 0;
    process->gaps |= lane_is_stalled(&inspector->lanes[CODE]) ? GAP_SYMBOLS : 0;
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

static void ask(struct lane *lane, struct question *question)
{
    question->queued = question->queued || lane_add(lane, &question->job);
}

static void ask_owners(struct inspector *inspector)
{
    size_t kept = 0;
    VEC_EACH (entry, inspector->locks) {
        struct question *lock = *entry;
        lock->listed = lock->users && question_has_owner(lock);
        if (!lock->listed)
            continue;
        inspector->locks.at[kept++] = lock;
        if (inspector->now - lock->answered_at >= OWNER_INTERVAL)
            ask(&inspector->lanes[OBJECTS], lock);
    }
    inspector->locks.len = kept;
}

/* Half of the allowance is kept for stacks that have not been caught yet. An owner is read at its
 * own interval in any case. */
static bool is_rationed(const struct waiter *waiter, const struct question *question, nanos now)
{
    bool known = question->answer.stack || question_has_owner(question);
    return (known || question->job.kind == JOB_STACK) && now - waiter->since < LASTING_WAIT &&
           waiter->subject->reads_paid_at - now >= QUEUED_READ_SAVING / (known ? 2 : 1);
}

/* Returns whether anything is still to be learnt of its wait. */
static bool ask_about(struct inspector *inspector, const struct waiter *waiter)
{
    bool open = false;
    for (int lane = 0; lane < LANES; lane++) {
        struct question *question = waiter->questions[lane];
        if (!question)
            continue;
        if (question->wants_name && !question->name_queued &&
            inspector->now >= question->name_due) {
            struct job job = question->job;
            job.kind = JOB_NAME;
            job.note = question->answer;
            question->name_queued = lane_add(&inspector->lanes[CODE], &job);
        }
        bool unanswered = question->answered_at < waiter->since;
        bool due = unanswered && inspector->now >= question->due;
        if (due && is_rationed(waiter, question, inspector->now))
            question_put_off(question, inspector->now);
        else if (due)
            ask(&inspector->lanes[lane], question);
        open |= unanswered || question->wants_name;
    }
    return open;
}

/* Whether its stack can wait until those of the others have been taken. */
static bool is_plainly_idle(const struct waiter *waiter)
{
    const struct question *question = waiter->questions[OBJECTS];
    return !question ||
           (question->answer.object.kind >= OBJECT_CONDVAR &&
            question->answer.object.kind <= OBJECT_PARK && !question->answer.object.disguised);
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
    sample->notes.len = sample->locks.len = sample->hits.len = 0;
    if (inspector->now - inspector->expired_at >= QUESTION_LIFE) {
        questions_expire(&inspector->questions, inspector->expired_at);
        inspector->expired_at = inspector->now;
        if (inspector->spare_looks + SPARE_LOOK_REFILL <= MAX_SPARE_LOOKS)
            inspector->spare_looks += SPARE_LOOK_REFILL;
    }
    ARRAY_EACH (lane, inspector->lanes)
        take_results(inspector, lane, sample);
    VEC_EACH (waiter, inspector->pending) {
        bool changed = false;
        struct note note = tell(*waiter, &changed);
        if (changed)
            VEC_PUSH(sample->notes, (struct late_note){(*waiter)->tid, note});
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
    busy_ask(&inspector->busy, &inspector->lanes[CODE]);
    ask_about_pending(inspector);
    ARRAY_EACH (lane, inspector->lanes)
        lane_send(lane);
}
