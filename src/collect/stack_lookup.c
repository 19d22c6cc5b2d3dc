#include "stack_lookup.h"

/* The kernel takes mmap_lock anew for each page's worth of a read. So a stack copy starts at
 * the first size if the last read had to queue, and otherwise at the second. */
static const size_t copy_sizes[] = {4 << 10, 8 << 10, 64 << 10, 512 << 10};

enum { MAX_ATTEMPTS = 2 }; /* at a thread that runs while it is read */

/* Whether a thread that has run since the sample is blocked in the same call again. */
static bool is_in_same_call(const struct target *target, const struct job *job)
{
    struct call call;
    return target_call(target, job->tid, &call) && call.status == job->call.status &&
           call.number == job->call.number && call.sp == job->call.sp && call.pc == job->call.pc &&
           (!job->on_resource || call.args[0] == job->call.args[0]);
}

/* What was read is consistent if the thread's count of context switches has not changed, because it
 * cannot change its stack without running. Updates the job's count. */
static bool has_run(const struct target *target, struct job *job)
{
    uint64_t before = job->switches;
    job->switches = target_switches(target, job->tid);
    return job->switches != before;
}

static bool copy_stack(struct stack_reader *reader, struct target *target, struct job *job,
                       size_t size, struct snapshot *snapshot)
{
    uint8_t *bytes = VEC_RESERVE(reader->stack_copy, size);
    /* A file can be mapped right above a stack, and reading it would wait for its file system. */
    size = target_size_before_file(target, job->call.sp, size);
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        if (attempt && !is_in_same_call(target, job))
            return false;
        *snapshot = (struct snapshot){.abi = job->call.abi,
                                      .pc = job->call.pc,
                                      .sp = job->call.sp,
                                      .bytes = bytes,
                                      .size = target_read(target, job->call.sp, bytes, size)};
        if (!has_run(target, job))
            return snapshot->size > 0;
    }
    return false;
}

/* Returns whether `snapshot` is that of the job's stack. */
static bool take_native_stack(struct stack_reader *reader, struct target *target, struct job *job,
                              struct snapshot *snapshot)
{
    bool ran_out = true;
    for (size_t i = target->last_read_queued ? 0 : 1; ran_out && i < ARRAY_LEN(copy_sizes); i++) {
        size_t size = copy_sizes[i];
        if (!copy_stack(reader, target, job, size, snapshot))
            return false;
        target_refresh(target);
        target->maybe_stale = false;
        job->detail.stack = unwind(&reader->unwinder, target, snapshot, &ran_out);
        ran_out &= snapshot->size == size;
        job->provisional = target->maybe_stale || (ran_out && i + 1 < ARRAY_LEN(copy_sizes));
    }
    return true;
}

static pid_t inner_id(struct target *target, pid_t tid)
{
    return target_nesting(target) > 1 ? target_inner_id(target, tid) : tid;
}

static void take_resource(struct target *target, const struct thread_reading *reading,
                          struct job *job)
{
    struct resource *resource = &job->detail.resource;
    *resource = reading->resource;
    job->name = *reading->resource_name ? mem_strdup(reading->resource_name) : NULL;
    job->read_locked = reading->read_locked;
    job->owner_gone = reading->owner_gone;
    job->owner = reading->owner ? target_thread(target, reading->owner) : 0;
    pid_t joined = reading->joined ? target_thread(target, reading->joined) : 0;
    if (joined)
        resource->peer = (struct related_task){
            .task = task_of_thread(target->pid, joined), .role = ROLE_EXITS, .certain = true};
}

static void take_name_and_stack(const struct thread_reading *reading, struct job *job)
{
    job->thread_name = *reading->name ? mem_strdup(reading->name) : NULL;
    if (reading->stack)
        job->detail.stack = reading->stack;
}

/* Native frames alone would misdescribe the wait, so they are kept only if the thread stays put and
 * still cannot be read. */
static void look_up_with_language(struct stack_reader *reader, struct target *target,
                                  struct job *job)
{
    struct thread_query query = {.tid = inner_id(target, job->tid), .call = &job->call};
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        struct snapshot snapshot;
        if ((attempt && !is_in_same_call(target, job)) ||
            !take_native_stack(reader, target, job, &snapshot))
            break;
        query.snapshot = &snapshot;
        query.native = job->detail.stack;
        struct thread_reading reading;
        enum reading_result result =
            languages_read_thread(&reader->languages, target, &query, &reading);
        if (has_run(target, job))
            continue;
        if (result == READING_TORN) {
            job->provisional = true;
            return;
        }
        take_name_and_stack(&reading, job);
        take_resource(target, &reading, job);
        return;
    }
    job->detail.stack = NULL;
}

void stack_look_up(struct stack_reader *reader, struct target *target, struct job *job)
{
    if (job->language.attached)
        look_up_with_language(reader, target, job);
    else
        take_native_stack(reader, target, job, &(struct snapshot){0});
    job->provisional |= job->language.starting;
}

void stack_look_up_owner(struct stack_reader *reader, struct target *target, struct job *job)
{
    struct thread_query query = {.tid = inner_id(target, job->tid), .call = &job->call};
    for (int attempt = 0; job->language.attached && attempt < MAX_ATTEMPTS; attempt++) {
        if (attempt && !is_in_same_call(target, job))
            return;
        struct thread_reading reading;
        enum reading_result result =
            languages_read_thread(&reader->languages, target, &query, &reading);
        if (has_run(target, job))
            continue;
        if (result == READING_OK)
            take_resource(target, &reading, job);
        return;
    }
}

void stack_unwind_sample(struct stack_reader *reader, struct target *target, struct job *job,
                         const struct snapshot *snapshot)
{
    job->detail.stack = unwind(&reader->unwinder, target, snapshot, &(bool){false});
    if (!job->language.attached)
        return;
    struct thread_query query = {
        .tid = inner_id(target, job->tid), .snapshot = snapshot, .native = job->detail.stack};
    struct thread_reading reading;
    if (languages_read_thread(&reader->languages, target, &query, &reading) == READING_TORN)
        job->detail.stack = NULL;
    else
        take_name_and_stack(&reading, job);
}

void stack_reader_free(struct stack_reader *reader)
{
    language_readers_free(&reader->languages);
    unwinder_free(&reader->unwinder);
    VEC_FREE(reader->stack_copy);
}
