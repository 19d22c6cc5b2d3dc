/* The worker for look-ups of code: stacks, hot functions, the names of locks, and runtimes. */
#include "profiler.h"
#include "stack_lookup.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { CONDVAR_SIZE = 48 }; /* of pthread_cond_t, in every C library and ABI that is read */

/* What the worker's threads share. Only the thread that owns the batch uses the profiler. */
struct shared {
    struct shared_stacks stacks;
    struct profiler profiler;
};

struct context {
    struct profiler *profiler;
    target_list targets;
    struct stack_reader reader;
    struct perf_sample perf_sample; /* the input of a JOB_UNWIND */
};

static void name_variable(struct context *context, struct target *target, struct job *job)
{
    uint64_t address = job->detail.resource.address;
    target_refresh(target);
    struct mapping *mapping = target_mapping_before(target, address);
    if (!mapping) {
        job->detail.resource.on_heap = target->mappings.len > 0;
        return;
    }
    uint64_t bias = 0;
    struct module *module =
        module_of_variable(&context->reader.unwinder.modules, target, address, &bias);

    struct arena arena = {0};
    const char *name = NULL;
    if (module) {
        uint64_t in_file = address - bias;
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

static void read_runtime(struct context *context, struct target *target, struct job *job)
{
    const struct modules *modules = &context->reader.unwinder.modules;
    nanos began = clock_read(CLOCK_THREAD_CPUTIME_ID) - modules->loading;
    job->reading = languages_read_process(&context->reader.languages, target, job->thorough);
    job->reading_cpu = clock_read(CLOCK_THREAD_CPUTIME_ID) - modules->loading - began;
    job->language = languages_attach(&context->reader.languages, target);
}

static void run_job(void *opaque, struct job *job)
{
    struct context *context = opaque;
    context->reader.unwinder.modules.loading = 0;
    struct target *target =
        target_for(&context->targets, job->pid, job->tid, job->image, job->may_read);
    job->language = languages_attach(&context->reader.languages, target);
    if (job->kind == JOB_STACK) {
        stack_look_up(&context->reader, target, job);
    } else if (job->kind == JOB_OWNER) {
        stack_look_up_owner(&context->reader, target, job);
    } else if (job->kind == JOB_RUNTIME) {
        read_runtime(context, target, job);
    } else if (job->kind == JOB_NAME) {
        name_variable(context, target, job);
    } else {
        target_refresh(target);
        if (job->kind == JOB_UNWIND)
            stack_unwind_sample(&context->reader, target, job, &context->perf_sample.snapshot);
    }
    job->queued_reads = target->queued_reads;
    job->missing_sources |= target->missing_sources;
    /* If the mount was only slow, a later attempt will find the missing names. */
    job->provisional |= (target->missing_sources & MISSING_FILES) != 0;
    job->loading = context->reader.unwinder.modules.loading;
}

/* Like worker_run_job(), it returns false if the thread has lost the batch. */
static bool unwind_perf_samples(struct context *context, struct worker_thread *thread,
                                struct batch *batch)
{
    pid_t passed_on = 0;
    profiler_begin_drain(context->profiler, batch);
    while (profiler_next_sample(context->profiler, &context->perf_sample)) {
        struct job job = context->perf_sample.thread;
        job.kind = JOB_UNWIND;
        if (!worker_run_job(thread, &job))
            return false;
        if (job.detail.stack)
            VEC_PUSH(batch->cpu_samples,
                     (struct cpu_sample){.tid = job.tid, .stack = job.detail.stack});
        /* A ring's samples come together, so what one says of its thread and its runtime will do.
         */
        if (job.tid != passed_on && (job.language.attached || job.language.missing_sources)) {
            passed_on = job.tid;
            VEC_PUSH(batch->jobs, job);
        } else {
            job_free_results(&job);
        }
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
    modules_retry_stalled(&context->reader.unwinder.modules, &context->targets);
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
    context->reader.unwinder.stacks = &shared->stacks;
    context->reader.languages.unwinder = &context->reader.unwinder;
    return context;
}

static void free_context(void *opaque)
{
    struct context *context = opaque;
    stack_reader_free(&context->reader);
    target_free_all(&context->targets);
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
