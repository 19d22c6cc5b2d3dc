/* The worker for look-ups of what threads wait on: futexes, descriptors, files and children. */
#include "fault_lookup.h"
#include "futex_lookup.h"
#include "threadtop/os/awaited_child.h"
#include "threadtop/os/descriptor.h"
#include "threadtop/os/target.h"
#include "worker.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

struct context {
    target_list targets;
    struct descriptor_cache descriptors;
    struct fault_sampler faults;
};

static struct descriptor descriptor_of(const struct job *job, int fd)
{
    return (struct descriptor){
        .pid = job->pid, .tid = job->tid, .fd = fd, .lasting = job->lasting, .asked = job->asked};
}

static void set_result(struct job *job, const struct descriptor_info *info)
{
    job->detail.resource = info->resource;
    job->name = *info->name ? mem_strdup(info->name) : NULL;
    job->unsettled = info->unsettled;
    snprintf(job->peer_name, sizeof job->peer_name, "%s", info->peer_name);
}

static void look_up_descriptor(struct context *context, struct target *target, struct job *job)
{
    struct pollfd polled = {.fd = -1};
    if (job->kind == JOB_POLL)
        target_read(target, job->call.args[0], &polled, sizeof polled);
    else if (call_is_multiplexed(&job->call))
        target_read(target, job->call.args[1], &polled.fd, sizeof polled.fd);
    else
        polled.fd = (int32_t)job->call.args[0];

    bool polls_for_room = (polled.events & (POLLIN | POLLOUT)) == POLLOUT;
    struct descriptor descriptor = descriptor_of(job, polled.fd);
    descriptor.writing =
        polls_for_room ||
        call_flags(&job->call) & (SYSCALL_WRITES | SYSCALL_SENDS | SYSCALL_COPIES_TO_FD);
    struct descriptor_info info;
    descriptor_describe(&context->descriptors, descriptor, &info);
    if (job->kind == JOB_FILE_LOCK)
        descriptor_add_lock_holder(&context->descriptors, descriptor,
                                   strcmp(call_name(&job->call), "flock") == 0, &info);
    info.resource.writing = polls_for_room;
    set_result(job, &info);
}

/* Once the call has returned, its buffer may hold any of the program's data. So the text counts
 * only if the thread was in the call, and did not run while it was read. */
static bool read_path(struct target *target, const struct job *job, uint64_t address,
                      char path[PATH_MAX])
{
    uint64_t switches = target_switches(target, job->tid);
    struct call call;
    if (!target_call(target, job->tid, &call) || call.status != CALL_INSIDE ||
        call.number != job->call.number || call.args[0] != job->call.args[0] ||
        call.args[1] != job->call.args[1])
        return false;
    *path = '\0'; /* some calls take NULL for the descriptor's own file */
    return (!address || target_read_string(target, address, path, PATH_MAX)) &&
           target_switches(target, job->tid) == switches;
}

static void look_up_path(struct context *context, struct target *target, struct job *job)
{
    bool has_directory = call_flags(&job->call) & SYSCALL_ON_PATH_AT;
    char path[PATH_MAX];
    if (!read_path(target, job, job->call.args[has_directory], path))
        return;
    int directory = has_directory ? (int32_t)job->call.args[0] : AT_FDCWD;
    struct descriptor_info info;
    descriptor_describe_path(&context->descriptors, descriptor_of(job, directory), path, &info);
    set_result(job, &info);
}

static void look_up_child(struct target *target, struct job *job)
{
    /* The child may yet exec under another name, and another thread may start a second one. */
    struct descriptor_info info = {.resource = awaited_child(target, &job->call),
                                   .unsettled = true};
    descriptor_name_peer(&info);
    set_result(job, &info);
}

static void look_up_fault(struct context *context, struct target *target, struct job *job)
{
    struct fault_source source = fault_look_up(&context->faults, target, job);
    if (source.swap)
        job->detail.resource = (struct resource){.kind = RESOURCE_SWAP};
    const struct mapping *file = source.file;
    if (!file)
        return;
    struct resource_id id = {.scope = SCOPE_INODE, .space = file->device, .id = file->inode};
    struct descriptor_info info;
    descriptor_describe_mapped(&context->descriptors, descriptor_of(job, -1), file->path, id,
                               &info);
    set_result(job, &info);
}

static void run_job(void *opaque, struct job *job)
{
    struct context *context = opaque;
    struct target *target =
        target_for(&context->targets, job->pid, job->tid, job->image, job->may_read);
    if (job->kind == JOB_FUTEX)
        futex_look_up(target, job);
    else if (job->kind == JOB_PATH)
        look_up_path(context, target, job);
    else if (job->kind == JOB_CHILD)
        look_up_child(target, job);
    else if (job->kind == JOB_FAULT)
        look_up_fault(context, target, job);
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
    fault_sampler_free(&context->faults);
    free(context);
}

const struct worker_ops resource_worker_ops = {
    .name = "inspect",
    .new_context = new_context,
    .free_context = free_context,
    .run_job = run_job,
    .run_batch = run_batch,
};
