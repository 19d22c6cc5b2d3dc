#include "lock_owners.h"

/* A lock's owner can change while its waiters sleep, so it is read again at this interval. */
#define OWNER_INTERVAL (150 * MILLISECOND)

void lock_owners_track(struct lock_owners *owners, struct cached_lookup *lookup)
{
    if (cached_lookup_has_owner(lookup) && !lookup->listed) {
        lookup->listed = true;
        VEC_PUSH(owners->locks, lookup);
    }
}

struct relation lock_owner_relation(const struct resource *lock, const struct job *job)
{
    return (struct relation){.resource = resource_identity(lock, job->pid),
                             .related = {.task = task_of_thread(0, job->owner),
                                         .role = job->read_locked ? ROLE_READS : ROLE_HOLDS,
                                         .certain = true,
                                         .gone = job->owner_gone},
                             .asked = job->asked};
}

static uint64_t language_lock_key(const struct cached_lookup *lookup)
{
    return hash_number((uint64_t)lookup->request.pid, lookup->answer.resource.address);
}

/* Each waiter for a language's lock has a look-up of its own, and any one of them will do. They are
 * read in passes, which go on from where the last one ran out of room. */
void lock_owners_request_languages(struct lock_owners *owners, struct budgeted_worker *code)
{
    if (code->now < owners->next_pass || !code->room)
        return;
    owners->next_pass = code->now + OWNER_INTERVAL;
    struct map requested = {0};
    size_t count = owners->locks.len, first = owners->turn;
    for (size_t i = 0; i < count && code->room; i++) {
        owners->turn = (first + i) % count;
        struct cached_lookup *lookup = owners->locks.at[owners->turn];
        if (lookup->request.kind != JOB_STACK || map_get(&requested, language_lock_key(lookup)))
            continue;
        map_put(&requested, language_lock_key(lookup), lookup);
        struct job job = cached_lookup_job(lookup);
        job.kind = JOB_OWNER;
        budgeted_worker_add(code, &job);
    }
    map_free(&requested);
}

void lock_owners_request(struct lock_owners *owners, struct budgeted_worker *resources)
{
    size_t kept = 0;
    VEC_EACH (entry, owners->locks) {
        struct cached_lookup *lock = *entry;
        lock->listed = lock->users && cached_lookup_has_owner(lock);
        if (!lock->listed)
            continue;
        owners->locks.at[kept++] = lock;
        if (lock->request.kind == JOB_FUTEX && resources->now - lock->answered_at >= OWNER_INTERVAL)
            cached_lookup_request(lock, resources);
    }
    owners->locks.len = kept;
}
