#include "threadtop/history/lock.h"

#include <string.h>

enum { MAX_HOLDINGS = 1024, MAX_LONG_WAITS = 32 };

uint64_t lock_key(pid_t pid, const struct resource *resource, const struct wait_kind *kind)
{
    if (wait_kind_has_no_address(kind))
        return hash_text(kind->flags & KIND_ONE_LOCK_FOR_ALL ? 0 : (uint64_t)pid, kind->name);
    return resource_id_hash(resource_identity(resource, pid));
}

struct lock *locks_use(struct locks *locks, pid_t pid, const struct resource *resource,
                       const struct wait_kind *kind)
{
    uint64_t key = lock_key(pid, resource, kind);
    struct lock *lock = map_get(&locks->by_key, key);
    if (!lock) {
        lock = NEW(struct lock);
        *lock = (struct lock){.key = key,
                              .pid = pid,
                              .address = wait_kind_has_no_address(kind) ? 0 : resource->address,
                              .kind = kind,
                              .shared = resource->id.scope == SCOPE_SHARED_MEMORY};
        map_put(&locks->by_key, key, lock);
    }
    if (resource->kind == RESOURCE_GIL)
        lock->identity = resource_id_hash(resource_identity(resource, pid));
    lock->users++;
    return lock;
}

struct lock *locks_find(const struct locks *locks, struct resource_id id)
{
    uint64_t key = resource_id_hash(id);
    struct lock *found = map_get(&locks->by_key, key);
    for (size_t i = 0; !found && key && i < locks->contended.len; i++)
        if (locks->contended.at[i]->identity == key)
            found = locks->contended.at[i];
    return found;
}

static void forget_holdings(struct lock *lock)
{
    time_series_free(&lock->holders);
    VEC_FREE(lock->holdings);
    arena_free(&lock->holding_text);
}

void locks_release(struct locks *locks, struct lock *lock)
{
    if (--lock->users)
        return;
    for (size_t i = 0; lock->listed && i < locks->contended.len; i++)
        if (locks->contended.at[i] == lock)
            locks->contended.at[i] = locks->contended.at[--locks->contended.len];
    map_remove(&locks->by_key, lock->key);
    forget_holdings(lock);
    time_series_free(&lock->waiter_histogram);
    time_series_free(&lock->read_held);
    VEC_FREE(lock->longest);
    free(lock->name);
    free(lock);
}

void locks_free(struct locks *locks)
{
    map_free(&locks->by_key);
    VEC_FREE(locks->contended);
}

void lock_describe(struct lock *lock, const struct wait_kind *kind, const struct resource *resource)
{
    if (kind->id != WAIT_LOCK) /* which is less exact than any other kind */
        lock->kind = kind;
    if (!lock->address)
        return;
    lock->on_heap |= resource->on_heap;
    if (resource->name && (!lock->name || strcmp(lock->name, resource->name) != 0)) {
        free(lock->name);
        lock->name = mem_strdup(resource->name);
    }
}

void lock_add_waiters(struct locks *locks, struct lock *lock, size_t count)
{
    lock->waiters += count;
    if (!lock->listed)
        VEC_PUSH(locks->contended, lock);
    lock->listed = true;
}

void lock_add_long_wait(struct lock *lock, struct long_wait wait)
{
    while (lock->longest.len && lock->longest.at[lock->longest.len - 1].lasted <= wait.lasted)
        lock->longest.len--;
    if (lock->longest.len == MAX_LONG_WAITS)
        lock->longest.len--;
    VEC_PUSH(lock->longest, wait);
}

/* Adds the holding if it is new. */
static uint32_t index_of_holding(struct lock *lock, struct holding holding)
{
    uint32_t index = 0;
    while (index < lock->holdings.len && lock->holdings.at[index].key != holding.key)
        index++;
    if (index == lock->holdings.len) {
        holding.name = arena_strdup(&lock->holding_text, holding.name);
        holding.resource = resource_copy(&holding.resource, &lock->holding_text);
        VEC_PUSH(lock->holdings, holding);
    }
    return index;
}

/* Keeps the latest stretch of time that has half of the holdings, so that their shares stay true
 * of that stretch. */
static void forget_older_holdings(struct lock *lock)
{
    struct lock kept = {.holders.resolution = lock->holders.resolution};
    struct indexes indexes = {0};
    size_t first = lock->holders.buckets.len;
    while (first && indexes.map.len < MAX_HOLDINGS / 2)
        indexes_find(&indexes, lock->holders.buckets.at[--first].key, 0);
    indexes_free(&indexes);
    for (size_t i = first; i < lock->holders.buckets.len; i++) {
        const struct bucket *bucket = &lock->holders.buckets.at[i];
        time_series_add(&kept.holders, (struct range){bucket->from * SLOT, bucket->to * SLOT},
                        index_of_holding(&kept, lock->holdings.at[bucket->key]), bucket->amount);
    }
    forget_holdings(lock);
    lock->holders = kept.holders;
    lock->holdings = kept.holdings;
    lock->holding_text = kept.holding_text;
}

void lock_add_holding(struct lock *lock, struct range span, struct holding holding)
{
    holding.key = hash_number(hash_number(holding.thread, (uint64_t)holding.tid), holding.gone);
    holding.key = hash_number(hash_number(holding.key, holding.state),
                              holding.kind ? holding.kind->id : WAIT_NONE);
    holding.key = hash_number(hash_number(holding.key, resource_label_hash(&holding.resource)),
                              holding.next_lock);
    holding.key = hash_number(holding.key, holding.wait);
    if (lock->holdings.len == MAX_HOLDINGS)
        forget_older_holdings(lock);
    time_series_add(&lock->holders, span, index_of_holding(lock, holding), range_seconds(span));
}
