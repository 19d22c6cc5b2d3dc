/* The worker for look-ups of code: stacks, hot functions and the names of locks. */
#include "profiler.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The kernel takes mmap_lock anew for each page's worth of a read. So a stack copy starts at
 * the first size if the last read had to queue, and otherwise at the second. */
static const size_t copy_sizes[] = {4 << 10, 8 << 10, 64 << 10, 512 << 10};

enum { CONDVAR_SIZE = 48 }; /* of pthread_cond_t, in every C library and ABI that is read */

/* What the worker's threads share. Only the thread that owns the batch uses the profiler. */
struct shared {
    struct shared_stacks stacks;
    struct profiler profiler;
};

struct context {
    struct profiler *profiler;
    target_list targets;
    struct unwinder unwinder;
    VEC(uint8_t) stack_copy;
    struct perf_sample perf_sample; /* the input of a JOB_UNWIND */
};

/* Whether a thread that has run since the sample is blocked in the same call again. */
static bool is_in_same_call(const struct target *target, const struct job *job)
{
    struct call call;
    return target_call(target, job->tid, &call) && call.status == job->call.status &&
           call.number == job->call.number && call.sp == job->call.sp && call.pc == job->call.pc &&
           (!job->on_resource || call.args[0] == job->call.args[0]);
}

/* The copy is consistent if the thread's count of context switches has not changed, because it
 * cannot change its stack without running. */
static bool copy_stack(struct context *context, struct target *target, struct job *job, size_t size,
                       struct snapshot *snapshot)
{
    uint8_t *bytes = VEC_RESERVE(context->stack_copy, size);
    /* A file can be mapped right above a stack, and reading it would wait for its file system. */
    size = target_size_before_file(target, job->call.sp, size);
    for (int attempt = 0; attempt < 2; attempt++) {
        if (attempt && !is_in_same_call(target, job))
            return false;
        *snapshot = (struct snapshot){.abi = job->call.abi,
                                      .pc = job->call.pc,
                                      .sp = job->call.sp,
                                      .bytes = bytes,
                                      .size = target_read(target, job->call.sp, bytes, size)};
        uint64_t before = job->switches;
        job->switches = target_switches(target, job->tid);
        if (job->switches == before)
            return snapshot->size > 0;
    }
    return false;
}

static void take_stack(struct context *context, struct target *target, struct job *job)
{
    bool ran_out = true;
    for (size_t i = target->last_read_queued ? 0 : 1; ran_out && i < ARRAY_LEN(copy_sizes); i++) {
        size_t size = copy_sizes[i];
        struct snapshot snapshot;
        if (!copy_stack(context, target, job, size, &snapshot))
            return;
        target_refresh(target);
        target->maybe_stale = false;
        job->detail.stack = unwind(&context->unwinder, target, &snapshot, &ran_out);
        ran_out &= snapshot.size == size;
        job->provisional = target->maybe_stale || (ran_out && i + 1 < ARRAY_LEN(copy_sizes));
    }
}

/* A variable in .bss can lie just past its file's mappings, so the nearest mapping below is used.
 */
static void name_variable(struct context *context, struct target *target, struct job *job)
{
    uint64_t address = job->detail.resource.address;
    target_refresh(target);
    struct mapping *mapping = target_mapping_before(target, address);
    if (!mapping) {
        job->detail.resource.on_heap = target->mappings.len > 0;
        return;
    }
    struct module *module = NULL;
    VEC_EACH (code, target->mappings)
        if (!module && code->executable && code->inode && code->base == mapping->base)
            module = module_of(&context->unwinder.modules, target, code);

    struct arena arena = {0};
    const char *name = NULL;
    uint64_t in_file = module ? address - mapping->base + module->low : 0;
    if (module && in_file < module->high) {
        const struct symbol *symbol = module_symbol(module, in_file);
        char *plain = module_demangle(symbol ? symbol->name : module->name);
        uint64_t offset = in_file - (symbol ? symbol->address : 0);
        /* A condition variable's address is that of a futex within it. */
        if (symbol && job->detail.resource.kind == RESOURCE_CONDVAR && offset < CONDVAR_SIZE)
            offset = 0;
        name = arena_printf(&arena, offset ? "%s+0x%" PRIx64 : "%s", plain, offset);
        free(plain);
    } else if (address < mapping->end && mapping->inode) {
        bool anonymous = strcmp(mapping->path, "/dev/zero (deleted)") == 0;
        name = arena_printf(&arena, "%s+0x%" PRIx64,
                            anonymous ? "[shared memory]" : basename(mapping->path),
                            address - mapping->base);
    }
    job->name = name ? mem_strdup(name) : NULL;
    job->detail.resource.on_heap = !name;
    arena_free(&arena);
}

static void run_job(void *opaque, struct job *job)
{
    struct context *context = opaque;
    context->unwinder.modules.loading = 0;
    struct target *target =
        target_for(&context->targets, job->pid, job->tid, job->image, job->may_read);
    if (job->kind == JOB_STACK) {
        take_stack(context, target, job);
    } else if (job->kind == JOB_NAME) {
        name_variable(context, target, job);
    } else {
        target_refresh(target);
        if (job->kind == JOB_UNWIND)
            job->detail.stack =
                unwind(&context->unwinder, target, &context->perf_sample.snapshot, &(bool){false});
    }
    job->queued_reads = target->queued_reads;
    job->missing_sources |= target->missing_sources;
    /* If the mount was only slow, a later attempt will find the missing names. */
    job->provisional |= (target->missing_sources & MISSING_FILES) != 0;
    job->loading = context->unwinder.modules.loading;
}

/* Like worker_run_job(), it returns false if the thread has lost the batch. */
static bool unwind_perf_samples(struct context *context, struct worker_thread *thread,
                                struct batch *batch)
{
    profiler_begin_drain(context->profiler, batch);
    while (profiler_next_sample(context->profiler, &context->perf_sample)) {
        struct job job = context->perf_sample.thread;
        job.kind = JOB_UNWIND;
        if (!worker_run_job(thread, &job))
            return false;
        if (job.detail.stack)
            VEC_PUSH(batch->cpu_samples,
                     (struct cpu_sample){.tid = job.tid, .stack = job.detail.stack});
    }
    return true;
}

static unsigned missing_sources_of(const struct context *context, const struct job *job)
{
    VEC_EACH (target, context->targets)
        if ((*target)->pid == job->pid && (*target)->image == job->image)
            return (*target)->missing_sources;
    return 0;
}

static void run_profiler(struct context *context, struct worker_thread *thread, struct batch *batch)
{
    if (!unwind_perf_samples(context, thread, batch))
        return;
    profiler_assign_rings(context->profiler, batch);
    /* Read the mappings now: the process may have exited by the time its samples are unwound. */
    for (struct job job; profiler_next_opened(context->profiler, &job);)
        if (!worker_run_job(thread, &job))
            return;
    VEC_EACH (job, batch->jobs) {
        if (job->kind == JOB_PROFILE) {
            job->missing_sources |= missing_sources_of(context, job);
            job->done = true;
        }
    }
}

static void run_batch(void *opaque, struct worker_thread *thread, struct batch *batch)
{
    struct context *context = opaque;
    modules_retry_stalled(&context->unwinder.modules, &context->targets);
    VEC_EACH (job, batch->jobs)
        if (job->kind != JOB_PROFILE && !worker_run_job(thread, job))
            return;
    if (batch->drain)
        run_profiler(context, thread, batch);
}

static void *new_shared(void)
{
    struct shared *shared = NEW(struct shared);
    shared_stacks_init(&shared->stacks);
    return shared;
}

static void free_shared(void *opaque)
{
    struct shared *shared = opaque;
    profiler_free(&shared->profiler);
    shared_stacks_free(&shared->stacks);
    free(shared);
}

static void *new_context(void *opaque)
{
    struct shared *shared = opaque;
    modules_guard_thread();
    struct context *context = NEW(struct context);
    context->profiler = &shared->profiler;
    context->unwinder.stacks = &shared->stacks;
    return context;
}

static void free_context(void *opaque)
{
    struct context *context = opaque;
    target_free_all(&context->targets);
    unwinder_free(&context->unwinder);
    VEC_FREE(context->stack_copy);
    VEC_FREE(context->perf_sample.record);
    free(context);
}

const struct worker_ops code_worker_ops = {
    .name = "symbols",
    .new_shared = new_shared,
    .free_shared = free_shared,
    .new_context = new_context,
    .free_context = free_context,
    .run_job = run_job,
    .run_batch = run_batch,
};
