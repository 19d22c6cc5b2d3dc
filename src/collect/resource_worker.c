/* The worker for look-ups of what threads wait on: futexes and file descriptors. */
#include "futex_lookup.h"
#include "threadtop/os/descriptor.h"
#include "threadtop/os/target.h"
#include "worker.h"

#include <poll.h>
#include <stdio.h>

struct context {
    target_list targets;
    struct descriptor_cache descriptors;
};

static void look_up_descriptor(struct context *context, struct target *target, struct job *job)
{
    struct pollfd polled = {.fd = -1};
    if (job->kind == JOB_POLL)
        target_read(target, job->call.args[0], &polled, sizeof polled);
    else if (call_is_multiplexed(&job->call))
        target_read(target, job->call.args[1], &polled.fd, sizeof polled.fd);
    else
        polled.fd = (int32_t)job->call.args[0];

    struct descriptor descriptor = {.pid = job->pid, .tid = job->tid, .fd = polled.fd};
    struct descriptor_info info;
    descriptor_describe(&context->descriptors, descriptor, &info);
    if (job->kind == JOB_FILE_LOCK)
        descriptor_add_lock_holder(descriptor, &info);
    job->detail.resource = info.resource;
    job->detail.resource.writing = (polled.events & (POLLIN | POLLOUT)) == POLLOUT;
    job->name = *info.name ? mem_strdup(info.name) : NULL;
    snprintf(job->peer_name, sizeof job->peer_name, "%s", info.peer_name);
}

static void run_job(void *opaque, struct job *job)
{
    struct context *context = opaque;
    struct target *target =
        target_for(&context->targets, job->pid, job->tid, job->image, job->may_read);
    if (job->kind == JOB_FUTEX)
        futex_look_up(target, job);
    else
        look_up_descriptor(context, target, job);
}

static void run_batch(void *context, struct worker_thread *thread, struct batch *batch)
{
    VEC_EACH (job, batch->jobs)
        if (!worker_run_job(thread, job))
            return;
}

static void *new_context(void *shared)
{
    return NEW(struct context);
}

static void free_context(void *opaque)
{
    struct context *context = opaque;
    target_free_all(&context->targets);
    descriptor_cache_free(&context->descriptors);
    free(context);
}

const struct worker_ops resource_worker_ops = {
    .name = "inspect",
    .new_context = new_context,
    .free_context = free_context,
    .run_job = run_job,
    .run_batch = run_batch,
};
