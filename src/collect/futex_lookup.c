#include "futex_lookup.h"

#include "threadtop/runtime/futex.h"

#include <unistd.h>

static bool task_exists(pid_t tid)
{
    return getpgid(tid) >= 0;
}

/* A child of fork continues as the thread that forked, which may have taken the lock under its id
 * in the parent. That is ruled out only if the child's main thread itself waits for the lock. */
static bool may_be_inherited(const struct target *target, const struct job *job, pid_t owner)
{
    struct call call;
    return target->nesting == 1 && task_exists(owner) &&
           (!target_call(target, target->pid, &call) || call.args[0] != job->call.args[0]);
}

static void find_owner(struct target *target, const struct futex_object *lock, struct job *job)
{
    job->owner = target_thread(target, lock->owner);
    if (job->owner)
        return;
    /* Another process can hold a shared lock, but its id is valid only in the target's PID
     * namespace. */
    if (lock->shared ? target->nesting != 1 : may_be_inherited(target, job, lock->owner))
        return;
    job->owner = lock->owner;
    job->owner_gone = !lock->shared || !task_exists(lock->owner);
}

/* If the process has no such thread, the layout matched by chance or the join is over. */
static void find_joined(struct target *target, pid_t id, struct resource *resource)
{
    pid_t tid = target_thread(target, id);
    if (tid)
        resource->peer = (struct related_task){
            .task = task_of_thread(target->pid, tid), .role = ROLE_EXITS, .certain = true};
    else
        resource->kind = RESOURCE_FUTEX;
}

/* Joins, robust mutexes and C++ futures make non-private calls on private memory, and their
 * addresses keep changing. So only a recognised object that can be shared is worth reading the
 * mappings again. */
static void identify_shared(struct target *target, struct resource *resource)
{
    if (resource->kind == RESOURCE_JOIN)
        return;
    bool recognised = !resource_kind_is(resource->kind, RESOURCE_UNIDENTIFIED);
    resource->id = target_shared_identity(target, resource->address, recognised);
}

void futex_look_up(struct target *target, struct job *job)
{
    struct runtime_set runtimes = runtimes_detect(target);
    if (!runtimes.len)
        return;
    struct futex_object object = futex_decode(runtimes, &target->memory, &job->call, job->repeated);
    if (object.resource.kind == RESOURCE_NONE)
        return;
    if (object.shared)
        identify_shared(target, &object.resource);
    if (object.joined)
        find_joined(target, object.joined, &object.resource);
    job->may_be_static = target_may_be_static(target, object.resource.address);
    job->read_locked = object.read_locked;
    job->owner_gone = object.owner_died;
    if (object.owner)
        find_owner(target, &object, job);
    job->detail.resource = object.resource;
}
