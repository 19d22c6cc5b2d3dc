/* The part of a summary that is about locks and their waiters. */
#include "builder.h"
#include "threadtop/runtime/rules.h"

#include <math.h>
#include <string.h>

struct lock_row *builder_lock_row(struct builder *builder, const struct lock *lock)
{
    struct summary *summary = builder->summary;
    struct lock_row *row = map_get(&summary->locks_by_key, lock->key);
    if (row)
        return row;
    row = ARENA_NEW(&summary->arena, struct lock_row);
    *row = (struct lock_row){.key = lock->key,
                             .pid = lock->pid,
                             .address = lock->address,
                             .kind = lock->kind,
                             .name = arena_strdup(&summary->arena, lock->name),
                             .on_heap = lock->on_heap};
    map_put(&summary->locks_by_key, lock->key, row);
    VEC_PUSH(summary->locks, row);
    return row;
}

static void add_waiters(struct summary *summary)
{
    struct indexes index = {0};
    ROW_EACH (row, summary) {
        STACK_TIME_EACH (time, row) {
            struct lock_row *lock = time->wait ? time->wait->lock : NULL;
            if (!lock)
                continue;
            lock->waiters += time->mean_threads;
            if (row->tid && (!lock->threads.len || lock->threads.at[lock->threads.len - 1] != row))
                VEC_PUSH(lock->threads, row);
            const struct frame *site = stack_site(time->stack);
            if (site)
                code_sites_add(&lock->sites, &index, hash_number(lock->key, site->key),
                               (struct code_site){.frame = site,
                                                  .name = frame_name(site, &summary->arena),
                                                  .mean_threads = time->mean_threads});
        }
        if (row->wait_now && row->wait_now->lock)
            row->wait_now->lock->longest = fmax(row->wait_now->lock->longest, row->waited);
    }
    indexes_free(&index);
}

static void add_waiter_histogram(struct builder *builder, const struct lock *lock,
                                 struct lock_row *row)
{
    const struct summary *summary = builder->summary;
    struct tally *tally = &builder->scratch;
    time_series_sum(&lock->waiter_histogram, summary->range, tally);
    row->wait_seconds = row->waiters * summary->seconds;
    VEC_PUSH(row->waiter_histogram, 1);
    VEC_EACH (count, tally->used) {
        while (row->waiter_histogram.len <= *count)
            VEC_PUSH(row->waiter_histogram, 0);
        double *shares = row->waiter_histogram.at;
        shares[*count] = tally->sums.at[*count] / summary->seconds;
        shares[0] = fmax(shares[0] - shares[*count], 0);
    }
    VEC_EACH (wait, lock->longest)
        if (wait->ended > summary->range.from && wait->ended <= summary->range.to)
            row->longest = fmax(row->longest, seconds_of(wait->lasted));
}

static int compare_locks(const void *left, const void *right)
{
    const struct lock_row *a = *(struct lock_row *const *)left,
                          *b = *(struct lock_row *const *)right;
    int order = ORDER(round(b->waiters * 100), round(a->waiters * 100));
    if (order)
        return order;
    return a->address != b->address ? ORDER(a->address, b->address) : ORDER(a->key, b->key);
}

void builder_finish_locks(struct builder *builder)
{
    struct summary *summary = builder->summary;
    if (!summary->locks.len)
        return;
    add_waiters(summary);
    VEC_SORT(summary->locks, compare_locks);
    VEC_EACH (row, summary->locks) {
        const struct lock *lock = map_get(&builder->history->waits.locks.by_key, (*row)->key);
        code_sites_sort(&(*row)->sites);
        add_waiter_histogram(builder, lock, *row);
        builder_add_holders(builder, lock, *row);
    }
}

static void add_incident(struct builder *builder, const struct incident *incident)
{
    struct summary *summary = builder->summary;
    size_t size = incident->links.len * sizeof *incident->links.at;
    struct incident_row row = {
        .kind = incident->kind,
        .key = incident->key,
        .range = incident->range,
        .until_exit = summary->ended && incident->range.to >= builder->history->tick.previous,
        .owner = incident->owner,
        .links = memcpy(arena_zeroed(&summary->arena, size), incident->links.at, size),
        .link_count = incident->links.len};
    VEC_PUSH(summary->incidents, row);
    VEC_EACH (link, incident->links) {
        struct lock_row *lock = map_get(&summary->locks_by_key, link->lock);
        if (lock)
            lock->in_incident = true;
    }
}

/* Threads that have been stuck more than once are listed for the latest time. */
void builder_add_incidents(struct builder *builder)
{
    const struct summary *summary = builder->summary;
    struct indexes listed = {0};
    for (size_t i = builder->history->incidents.len; i-- > 0;) {
        const struct incident *incident = &builder->history->incidents.at[i];
        if (incident->range.to > summary->range.from && incident->range.from < summary->range.to &&
            indexes_find(&listed, incident->key, i) == i)
            add_incident(builder, incident);
    }
    indexes_free(&listed);
}
