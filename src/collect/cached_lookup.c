#include "cached_lookup.h"

#include "threadtop/base/text.h"
#include "threadtop/runtime/futex.h"

#include <string.h>

#define FIRST_BACKOFF (100 * MILLISECOND)
/* Where answers vary, the backoff starts below the sampling interval and grows by a quarter, so
 * that nearly every sampled wait gets its own look. */
#define FIRST_VARYING_BACKOFF (10 * MILLISECOND)
/* Thus a wait that lasts this long always gets a look of its own. Descriptors are reused soon. */
#define MAX_BACKOFF (3 * SECOND)
#define MAX_DESCRIPTOR_BACKOFF SECOND
#define UNCHECKED_LIFE (20 * SECOND)

/* A caller with a tenth of the waiting shows within this many looks 97 times in 100. */
enum { EARLY_LOOKS = 32 };
/* A lock that is free at the moment of the look cannot be recognised. */
enum { MAX_DOUBTS = 8 };
/* A stack may end in a library that has only just been loaded. */
#define FIRST_RETRY (200 * MILLISECOND)
enum { MAX_RETRIES = 3 };

enum job_kind question_kind(const struct thread_sample *thread)
{
    static const struct {
        enum job_kind kind;
        const char *calls;
    } kinds[] = {
        {JOB_FUTEX, "futex futex_time64"},
        {JOB_POLL, "poll ppoll*"},
        {JOB_FILE_LOCK, "flock fcntl fcntl64"},
        {JOB_DESCRIPTOR, "read readv pread64 preadv* write writev pwrite64 pwritev* recv* send "
                         "sendto sendmsg sendmmsg sendfile* connect fsync fdatasync syncfs "
                         "sync_file_range* ftruncate* fallocate getdents*"},
    };
    const char *name = call_name(&thread->call);
    if (!name)
        return JOB_NONE;
    /* After a stop and a continue, a timed wait goes on under this name with its old arguments. */
    if (strcmp(name, "restart_syscall") == 0)
        return thread->wchan && strstr(thread->wchan, "futex") ? JOB_FUTEX : JOB_NONE;
    ARRAY_EACH (kind, kinds)
        if (text_listed(kind->calls, name))
            /* A poll of one descriptor is a read with a timeout; of several, an event loop. */
            return kind->kind == JOB_POLL && (uint32_t)thread->call.args[1] != 1 ? JOB_NONE
                                                                                 : kind->kind;
    return JOB_NONE;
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
    /* Two calls in one function end at the same place in the C library; their objects differ. */
    return job->on_object ? hash_number(key, call->args[call_is_multiplexed(call)]) : key;
}

struct question *question_use(struct map *questions, const struct job *job)
{
    uint64_t key = key_of(job);
    struct question *question = map_get(questions, key);
    if (!question) {
        question = NEW(struct question);
        question->answered_at = -1;
        question->backoff = FIRST_BACKOFF;
        map_put(questions, key, question);
    }
    bool repeated = question->job.repeated;
    question->job = *job;
    question->job.key = key;
    question->job.repeated |= repeated;
    question->users++;
    return question;
}

void question_release(struct question *question, nanos now)
{
    if (!question)
        return;
    question->users--;
    question->used_at = now;
}

void questions_expire(struct map *questions, nanos before)
{
    VEC(struct question *) expired = {0};
    size_t cursor = 0;
    for (struct question *question; (question = map_next(questions, &cursor));)
        if (before == NEVER ||
            (!question->users && !question->listed && question->used_at < before))
            VEC_PUSH(expired, question);
    VEC_EACH (question, expired) {
        map_remove(questions, (*question)->job.key);
        free((*question)->name);
        free(*question);
    }
    VEC_FREE(expired);
}

static void take_name(struct question *question, struct job *job)
{
    free(question->name);
    question->answer.object.name = question->name = job->name;
    job->name = NULL;
}

static bool may_be_lock(enum object_kind kind)
{
    return kind >= OBJECT_FUTEX && kind <= OBJECT_BARRIER;
}

/* Returns whether the answer has changed. */
static bool take_object(struct question *question, struct job *job)
{
    struct object *old = &question->answer.object, *fresh = &job->note.object;
    bool is_futex = job->kind == JOB_FUTEX;
    if (fresh->kind == old->kind && fresh->peer == old->peer && fresh->address == old->address &&
        fresh->disguised == old->disguised && fresh->writing == old->writing &&
        (is_futex || hash_text(0, job->name) == hash_text(0, question->name)))
        return false;
    bool moved = fresh->address != old->address;
    *old = *fresh;
    old->name = question->name;
    if (!is_futex || moved || !may_be_lock(fresh->kind))
        take_name(question, job);
    question->wants_name = may_be_lock(fresh->kind) && !question->name;
    return true;
}

/* Whether the look has learnt less than the last answer says. */
static bool is_vague(const struct question *question, const struct job *job)
{
    const struct note *old = &question->answer, *fresh = &job->note;
    if (job->kind == JOB_FUTEX)
        return fresh->object.kind <= OBJECT_LOCK_WORD && old->object.kind > OBJECT_LOCK_WORD;
    if (job->kind != JOB_STACK)
        return fresh->object.kind == OBJECT_NONE;
    return !fresh->stack || (job->provisional && old->stack && !old->stack->cut);
}

/* Sets when to look again from the earlier answers alone, and only then takes `changed` in. */
static void schedule(struct question *question, bool changed, unsigned *spare_looks)
{
    enum job_kind kind = question->job.kind;
    bool early = kind != JOB_FUTEX && *spare_looks && question->looks < EARLY_LOOKS;
    if (early)
        --*spare_looks;
    question->due = question->answered_at + (early ? 0 : question->backoff);

    nanos max = kind == JOB_STACK || kind == JOB_FUTEX ? MAX_BACKOFF : MAX_DESCRIPTOR_BACKOFF;
    nanos grown = question->backoff + question->backoff / (question->varies ? 4 : 1);
    question->backoff = grown < max ? grown : max;
    if (changed && kind == JOB_FUTEX) {
        /* One address is one object, so there are no shares to bias: confirm the change at once. */
        question->due = question->answered_at;
        question->backoff = FIRST_BACKOFF;
    } else if (changed && question->looks) {
        question->varies = true;
        question->backoff = FIRST_VARYING_BACKOFF;
    }
    question->looks++;
}

void question_answer(struct question *question, struct job *job, nanos asked, unsigned *spare_looks)
{
    if (job->kind == JOB_NAME) {
        question->name_queued = false;
        question->wants_name = job->provisional;
        question->name_due = asked + MAX_BACKOFF;
        take_name(question, job);
        question->version++;
        return;
    }
    question->queued = false;
    bool vague = is_vague(question, job);
    question->doubts = vague ? question->doubts + 1 : 0;
    if (vague && question->doubts < MAX_DOUBTS)
        return;

    bool changed = false;
    if (job->kind != JOB_STACK) {
        changed = take_object(question, job);
    } else if (job->note.stack) {
        changed = job->note.stack != question->answer.stack;
        question->answer.stack = job->note.stack;
    }
    question->version += changed;
    if (job->provisional && question->retries < MAX_RETRIES) {
        question->due = asked + (FIRST_RETRY << question->retries++);
        return;
    }
    question->answered_at = asked;
    schedule(question, changed, spare_looks);
}

void question_put_off(struct question *question, nanos now)
{
    if (!question->answer.stack || now - question->due < UNCHECKED_LIFE)
        return;
    question->answer.stack = NULL;
    question->version++;
}

bool question_has_owner(const struct question *question)
{
    enum object_kind kind = question->answer.object.kind;
    return kind == OBJECT_MUTEX || kind == OBJECT_RWLOCK;
}
