/* The part of a summary that says who held each lock, and what they did meanwhile. */
#include "builder.h"
#include "thresholds.h"

#include <assert.h>
#include <math.h>
#include <string.h>

/* The holder that was named last time stays so while it has this much of the leader's share. */
#define STAYING_SHARE 0.5
/* Holders' CPU time is taken to be under the lock only if it fits in the time it was contended. */
#define FITS_UNDER_LOCK 1.5
/* A second activity of the holders is listed from this share on. */
#define NOTABLE_ACTIVITY 0.2

static bool is_unseen(const struct holding *holding)
{
    return !holding->gone && holding->state == STATE_UNKNOWN && !holding->kind;
}

static struct holder_activity activity_of(struct summary *summary, const struct holding *holding,
                                          double share)
{
    return (struct holder_activity){
        .share = share,
        .watched = holding->thread != 0,
        .gone = holding->gone,
        .unseen = is_unseen(holding),
        .state = holding->state,
        .kind = holding->kind,
        .resource = resource_copy(&holding->resource, &summary->arena),
        .waits_for = holding->gone ? NULL : summary_lock(summary, holding->next_lock)};
}

static bool same_activity(const struct holding *a, const struct holding *b)
{
    return a->gone == b->gone && a->state == b->state && a->kind == b->kind &&
           a->next_lock == b->next_lock &&
           resource_label_hash(&a->resource) == resource_label_hash(&b->resource);
}

/* What one holder, or with 0 all, mostly did, other than `except`. Sets its `seconds`. */
static const struct holding *commonest(const struct lock *lock, const struct tally *tally,
                                       pid_t tid, const struct holding *except, double *seconds)
{
    const struct holding *holdings = lock->holdings.at, *best = NULL;
    assert(holdings || !tally->used.len);
    *seconds = 0;
    VEC_EACH (index, tally->used) {
        const struct holding *holding = &holdings[*index];
        if ((tid && holding->tid != tid) || (except && same_activity(except, holding)))
            continue;
        double sum = 0;
        VEC_EACH (other, tally->used)
            if ((!tid || holdings[*other].tid == tid) && same_activity(holding, &holdings[*other]))
                sum += tally->sums.at[*other];
        if (!best || (is_unseen(best) != is_unseen(holding) ? is_unseen(best) : sum > *seconds)) {
            *seconds = sum;
            best = holding;
        }
    }
    return best;
}

static int compare_holders(const void *left, const void *right)
{
    const struct holder_row *a = left, *b = right;
    return a->share != b->share ? ORDER(b->share, a->share) : ORDER(a->tid, b->tid);
}

static void keep_named_holder(const struct builder *builder, struct lock_row *row)
{
    const struct lock_row *old = builder->before ? summary_lock(builder->before, row->key) : NULL;
    VEC_EACH (holder, row->holders) {
        if (old && old->holders.len && holder->tid == old->holders.at->tid &&
            holder->share >= STAYING_SHARE * row->holders.at->share) {
            struct holder_row named = *holder;
            memmove(row->holders.at + 1, row->holders.at,
                    (size_t)(holder - row->holders.at) * sizeof named);
            row->holders.at[0] = named;
            return;
        }
    }
}

static bool is_ready(const struct holding *holding)
{
    return holding->thread && !holding->gone && !state_is_blocked(holding->state);
}

/* A wait of some microseconds is over before it can be read, and looks like state R. The holders'
 * counters bound their time in state R; the excess goes to their other activities. */
static void bound_by_counters(const struct summary *summary, const struct lock *lock,
                              struct tally *tally)
{
    double ready = 0, other = 0, counted = 0;
    struct map holders = {0};
    VEC_EACH (index, tally->used) {
        struct holding *holding = &lock->holdings.at[*index];
        if (is_ready(holding))
            ready += tally->sums.at[*index];
        else
            other += tally->sums.at[*index];
        if (!holding->thread || map_get(&holders, holding->thread))
            continue;
        map_put(&holders, holding->thread, holding);
        const struct thread_row *row = summary_thread(summary, holding->thread);
        counted += row ? (row->shares[STATE_RUNNING] + row->shares[STATE_RUNNABLE]) *
                             row->mean_threads * summary->seconds
                       : INFINITY;
    }
    map_free(&holders);
    if (ready <= counted || other <= 0)
        return;
    VEC_EACH (index, tally->used)
        tally->sums.at[*index] *=
            is_ready(&lock->holdings.at[*index]) ? counted / ready : 1 + (ready - counted) / other;
}

static struct holder_row new_holder(struct summary *summary, const struct holding *holding)
{
    /* A thread may have been renamed since it first held the lock. */
    const struct thread_row *row = summary_thread(summary, holding->thread);
    return (struct holder_row){.thread = holding->thread,
                               .tid = holding->tid,
                               .name =
                                   row ? row->name : arena_strdup(&summary->arena, holding->name),
                               .name_shared = row && row->name_shared};
}

static void add_holder_rows(struct builder *builder, const struct lock *lock, struct lock_row *row)
{
    struct summary *summary = builder->summary;
    const struct tally *tally = &builder->scratch;
    double total = 0, seconds = 0;
    VEC_EACH (index, tally->used)
        total += tally->sums.at[*index];
    VEC_EACH (index, tally->used) {
        const struct holding *holding = &lock->holdings.at[*index];
        struct holder_row *found = NULL;
        VEC_EACH (holder, row->holders)
            found = holder->tid == holding->tid ? holder : found;
        if (!found) {
            const struct holding *mostly = commonest(lock, tally, holding->tid, NULL, &seconds);
            VEC_PUSH(row->holders, new_holder(summary, holding));
            found = &row->holders.at[row->holders.len - 1];
            found->activity = activity_of(summary, mostly, 0);
        }
        found->share += tally->sums.at[*index] / total;
    }
    VEC_SORT(row->holders, compare_holders);
    keep_named_holder(builder, row);
}

/* Adds the wait and the site at which the holders mostly did what `example` does. */
static void add_place(struct builder *builder, const struct lock *lock,
                      const struct holding *example, struct holder_activity *activity)
{
    const struct tally *tally = &builder->scratch;
    const struct wait *best = NULL;
    double most = 0;
    VEC_EACH (index, tally->used) {
        const struct holding *holding = &lock->holdings.at[*index];
        const struct wait *wait = holding->kind && same_activity(example, holding)
                                      ? map_get(&builder->history->waits.by_evidence, holding->wait)
                                      : NULL;
        if (wait && (!best || (!best->stack != !wait->stack ? !best->stack
                                                            : tally->sums.at[*index] > most))) {
            most = tally->sums.at[*index];
            best = wait;
        }
    }
    if (!best)
        return;
    activity->wait = map_get(&builder->summary->waits_by_evidence, best->evidence);
    activity->site = *builder_call_site(builder, best->stack);
    /* A socket's other end is a later look-up, which `example` may be too early for. */
    if (resource_has_label(&activity->resource))
        activity->resource = resource_copy(&best->resource, &builder->summary->arena);
}

static void add_activities(struct builder *builder, const struct lock *lock, struct lock_row *row)
{
    const struct tally *tally = &builder->scratch;
    double seen = 0, seconds = 0;
    VEC_EACH (index, tally->used)
        seen += is_unseen(&lock->holdings.at[*index]) ? 0 : tally->sums.at[*index];
    const struct holding *first = commonest(lock, tally, 0, NULL, &seconds);
    if (!first)
        return;
    row->held = activity_of(builder->summary, first, seen > 0 ? seconds / seen : 1);
    add_place(builder, lock, first, &row->held);
    const struct holding *second = commonest(lock, tally, 0, first, &seconds);
    if (second && !is_unseen(second) && seconds >= NOTABLE_ACTIVITY * seen)
        row->held_also = activity_of(builder->summary, second, seconds / seen);
}

/* Waiters that never get to hold it run under the locking function too. */
static bool waiters_take_turns(const struct lock_row *row)
{
    VEC_EACH (waiter, row->threads)
        VEC_EACH (holder, row->holders)
            if (holder->tid == (*waiter)->tid)
                return true;
    return false;
}

/* CPU samples do not say whether the lock was held. They are used where most must be from then: one
 * thread holds it throughout, or what runs under the locking function fits in the time. */
static void add_holder_function(const struct summary *summary, struct lock_row *row)
{
    double contended = lock_row_contended(row), total = 0;
    const struct thread_row *sole = row->holders.at->share * contended * FITS_UNDER_LOCK > 1
                                        ? summary_thread(summary, row->holders.at->thread)
                                        : NULL;
    const struct frame *caller = row->sites.len ? row->sites.at->frame : NULL;
    if (!sole && !(caller && caller->function && waiters_take_turns(row)))
        return;
    code_site_list sites = code_sites_hottest(summary, sole, sole ? NULL : caller->function);
    VEC_EACH (site, sites)
        total += site->mean_threads;
    if (total <= contended * FITS_UNDER_LOCK)
        row->held.function = code_sites_leader(&sites, total);
    VEC_FREE(sites);
}

void builder_add_holders(struct builder *builder, const struct lock *lock, struct lock_row *row)
{
    time_series_sum(&lock->holders, builder->summary->range, &builder->scratch);
    bound_by_counters(builder->summary, lock, &builder->scratch);
    add_holder_rows(builder, lock, row);
    add_activities(builder, lock, row);
    if (row->holders.len && row->held.state == STATE_RUNNING && row->waiters >= MIN_HELD_UP / 2)
        add_holder_function(builder->summary, row);
}
