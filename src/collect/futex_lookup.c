#include "futex_lookup.h"

#include "threadtop/runtime/futex.h"

#include <string.h>
#include <unistd.h>

/* A busy mutex has no owner for an instant at each handover. */
enum { FUTEX_ATTEMPTS = 3 };

static size_t read_memory(void *target, uint64_t address, void *buffer, size_t size)
{
    return target_read(target, address, buffer, size);
}

/* The words on either side may lie in a page that is not mapped; they then read as 0. */
static bool read_words(struct target *target, struct futex_look *look)
{
    uint64_t address = look->call.args[0];
    size_t before = FUTEX_BEFORE * sizeof *look->words;
    memset(look->words, 0, sizeof look->words);
    if (target_read(target, address - before, look->words, sizeof look->words) > before)
        return true;
    size_t in_page = address % (size_t)sysconf(_SC_PAGESIZE);
    if (in_page >= before)
        return false;
    size_t skipped = before - in_page;
    return target_read(target, address - in_page, (char *)look->words + skipped,
                       sizeof look->words - skipped) > in_page;
}

/* A child of fork goes on as the thread that forked, which may have held the lock under its old id.
 * That is ruled out only if the child's main thread itself waits for the lock. */
static bool may_be_inherited(const struct target *target, const struct job *job, pid_t owner)
{
    struct call call;
    return target->nesting == 1 && getpgid(owner) >= 0 &&
           (!target_call(target, target->pid, &call) || call.args[0] != job->call.args[0]);
}

static void find_owner(struct target *target, const struct futex_verdict *verdict, struct job *job)
{
    job->owner = target_thread(target, verdict->owner);
    if (job->owner)
        return;
    /* Another process can hold a shared lock, and its id is ours only in our own namespace. */
    if (verdict->shared ? target->nesting != 1 : may_be_inherited(target, job, verdict->owner))
        return;
    job->owner = verdict->owner;
    job->owner_gone = !verdict->shared || getpgid(verdict->owner) < 0;
}

void futex_look_up(struct target *target, struct job *job)
{
    struct futex_look look = {
        .call = job->call,
        .runtime = target_runtime(target),
        .repeated = job->repeated,
        .memory = {read_memory, target, job->call.abi == ABI_I386 ? 4 : 8},
    };
    struct futex_verdict verdict;
    job->missing_sources |= look.runtime & RUNTIME_GO ? MISSING_GOROUTINES : 0;
    int attempts = 0;
    do {
        if (!look.runtime || !read_words(target, &look))
            return;
        verdict = futex_decode(&look);
    } while (verdict.resource.kind == RESOURCE_LOCK_WORD && ++attempts < FUTEX_ATTEMPTS);

    struct resource *resource = &verdict.resource;
    if (resource->kind == RESOURCE_JOIN && verdict.joined) {
        pid_t joined = target_thread(target, verdict.joined);
        resource->peer = (struct related_task){
            .task = task_of_thread(target->pid, joined), .role = ROLE_EXITS, .certain = true};
        if (!joined)
            *resource = (struct resource){
                .kind = RESOURCE_FUTEX, .timed = resource->timed, .address = resource->address};
    }
    job->owner_gone = verdict.owner_died;
    if (verdict.owner)
        find_owner(target, &verdict, job);
    job->detail.resource = *resource;
}
