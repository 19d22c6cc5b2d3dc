/* The worker that looks at code: stacks, hot functions and the names of locks. */
#include "profiler.h"
#include "threadtop/base/file.h"
#include "threadtop/os/proc_parse.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The kernel takes mmap_lock anew for each page's worth of a read. So where reads have to queue,
 * the first copy is of no more than that; elsewhere it is of the second size. */
static const size_t copy_sizes[] = {4 << 10, 8 << 10, 64 << 10, 512 << 10};

struct context {
    target_list targets;
    struct unwinder unwinder;
    struct profiler profiler;
    VEC(uint8_t) copy;
};

/* 0 if it cannot be read. */
static uint64_t read_switches(const struct job *job)
{
    char text[STATUS_SIZE];
    struct counters counters = {0};
    file_read(text, sizeof text, "/proc/%d/task/%d/schedstat", job->pid, job->tid);
    if (parse_schedstat(text, &counters) && counters.switches)
        return counters.switches;
    file_read(text, sizeof text, "/proc/%d/task/%d/status", job->pid, job->tid);
    return parse_switches(text);
}

/* A thread that has run since the sample will do if it is back at the same place. */
static bool is_back(const struct target *target, const struct job *job)
{
    struct call call;
    return target_call(target, job->tid, &call) && call.status == job->call.status &&
           call.number == job->call.number && call.sp == job->call.sp && call.pc == job->call.pc &&
           (!job->on_resource || call.args[0] == job->call.args[0]);
}

/* A thread cannot change its stack without getting a CPU, and that is counted. */
static bool copy_stack(struct context *context, struct target *target, struct job *job, size_t size,
                       struct snapshot *snapshot)
{
    uint8_t *bytes = VEC_RESERVE(context->copy, size);
    for (int attempt = 0; attempt < 2; attempt++) {
        if (attempt && !is_back(target, job))
            return false;
        *snapshot = (struct snapshot){job->call.abi, job->call.pc, job->call.sp, .bytes = bytes,
                                      .size = target_read(target, job->call.sp, bytes, size)};
        uint64_t before = job->switches;
        job->switches = read_switches(job);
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

/* Zero-filled data lies just past its file's mappings. */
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

static void add_profile_gaps(const struct context *context, struct batch *batch)
{
    VEC_EACH (job, batch->jobs)
        VEC_EACH (target, context->targets)
            if ((*target)->pid == job->pid && (*target)->image == job->image)
                job->missing_sources |= (*target)->missing_sources;
}

static void run(void *opaque, struct batch *batch)
{
    struct context *context = opaque;
    context->unwinder.modules.loading = 0;
    modules_retry_stalled(&context->unwinder.modules, &context->targets);
    VEC_EACH (job, batch->jobs) {
        if (job->kind == JOB_PROFILE)
            continue;
        struct target *target = target_for(&context->targets, job);
        if (job->kind == JOB_STACK)
            take_stack(context, target, job);
        else
            name_variable(context, target, job);
        job->queued_reads = target->queued_reads;
        job->missing_sources |= target->missing_sources;
        /* A mount that was only slow will soon give the missing names. */
        job->provisional |= (target->missing_sources & MISSING_FILES) != 0;
    }
    if (batch->drain) {
        profiler_turn(&context->profiler, &context->unwinder, &context->targets, batch);
        add_profile_gaps(context, batch);
    }
    batch->loading = context->unwinder.modules.loading;
}

static void *begin(void)
{
    modules_guard_thread();
    return NEW(struct context);
}

static void end(void *opaque)
{
    struct context *context = opaque;
    profiler_free(&context->profiler);
    target_free_all(&context->targets);
    unwinder_free(&context->unwinder);
    VEC_FREE(context->copy);
    free(context);
}

const struct worker_ops code_worker_ops = {"symbols", begin, run, end};
