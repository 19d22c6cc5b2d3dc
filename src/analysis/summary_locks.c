/* The part of a summary that is about locks and their waiters. */
#include "builder.h"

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
                             .on_heap = lock->on_heap,
                             .shared = lock->shared};
    map_put(&summary->locks_by_key, lock->key, row);
    VEC_PUSH(summary->locks, row);
    return row;
}

static void add_site(struct builder *builder, struct indexes *index, struct lock_row *lock,
                     const struct stack_time *time)
{
    const struct call_site *site = builder_call_site(builder, time->stack);
    if (site->frame)
        code_sites_add(&lock->sites, index, hash_number(lock->key, site->frame->key),
                       (struct code_site){.frame = site->frame,
                                          .name = frame_name(site->frame, &builder->summary->arena),
                                          .mean_threads = time->mean_threads});
}

/* Any stack that waits at the lock's commonest site stands for it. */
static void choose_sites(struct builder *builder)
{
    TASK_EACH(row, builder->summary)
    {
        STACK_TIME_EACH (time, row) {
            struct lock_row *lock = time->wait ? time->wait->lock : NULL;
            if (!lock || lock->site.frame || !time->stack)
                continue;
            const struct call_site *site = builder_call_site(builder, time->stack);
            if (!lock->sites.len || site->frame == lock->sites.at->frame)
                lock->site = *site;
        }
    }
}

/* The sites must be sorted. */
static bool site_varies(const struct lock_row *lock)
{
    double elsewhere = 0;
    VEC_EACH (site, lock->sites) {
        const char *own = site->frame->function, *usual = lock->sites.at->frame->function;
        if (own && usual && strcmp(own, usual) != 0)
            elsewhere += site->mean_threads;
    }
    return elsewhere > VARIED_SHARE * lock->waiters;
}

static void add_waiters(struct builder *builder)
{
    struct summary *summary = builder->summary;
    struct indexes index = {0};
    TASK_EACH(row, summary)
    {
        STACK_TIME_EACH (time, row) {
            struct lock_row *lock = time->wait ? time->wait->lock : NULL;
            if (!lock)
                continue;
            lock->waiters += time->mean_threads;
            if ((row->tid || row->goroutines) &&
                (!lock->threads.len || lock->threads.at[lock->threads.len - 1] != row))
                VEC_PUSH(lock->threads, row);
            add_site(builder, &index, lock, time);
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
    add_waiters(builder);
    VEC_SORT(summary->locks, compare_locks);
    VEC_EACH (row, summary->locks) {
        const struct lock *lock = map_get(&builder->history->waits.locks.by_key, (*row)->key);
        code_sites_sort(&(*row)->sites);
        (*row)->site_varies = site_varies(*row);
        add_waiter_histogram(builder, lock, *row);
        builder_add_holders(builder, lock, *row);
        (*row)->read_held = time_series_total(&lock->read_held, summary->range, 0) >
                            lock_row_contended(*row) * summary->seconds / 2;
    }
    choose_sites(builder);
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
        .may_await_signal = incident->may_await_signal,
        .links = memcpy(arena_zeroed(&summary->arena, size), incident->links.at, size),
        .link_count = incident->links.len};
    VEC_PUSH(summary->incidents, row);
    VEC_EACH (link, incident->links) {
        struct lock_row *lock = map_get(&summary->locks_by_key, link->lock);
        const struct wait_row *wait = summary_wait_of_link(summary, link);
        if (lock)
            lock->in_incident = true;
        if (!wait)
            continue;
        struct wait_row *marked = summary_writable_wait(summary, wait);
        marked->in_incident = true;
        marked->may_await_signal = incident->may_await_signal;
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
