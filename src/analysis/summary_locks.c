/* The part of a summary that is about locks. */
#include "threadtop/analysis/builder.h"

#include "threadtop/base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The holder that was named last time stays so while it has this much of the leader's share. */
#define STAYING_SHARE 0.5
/* Holders' CPU time is taken to be under the lock only if it fits in the time it was contended. */
#define FITS_UNDER_LOCK 1.5

#define NOTABLE_ACTIVITY 0.2

enum { MAX_CHAIN = 8 };

struct lock_row *builder_lock_row(struct builder *builder, const struct lock *lock)
{
    struct lock_row *row = map_get(&builder->lock_rows, lock->key);
    if (row)
        return row;
    struct summary *summary = builder->summary;
    row = ARENA_NEW(&summary->arena, struct lock_row);
    *row = (struct lock_row){lock->key,
                             lock->pid,
                             lock->address,
                             lock->verdict->reason,
                             arena_strdup(&summary->arena, lock->name),
                             .finding = lock->verdict->finding};
    map_put(&builder->lock_rows, lock->key, row);
    VEC_PUSH(summary->locks, row);
    return row;
}

static void add_waiters(struct summary *summary)
{
    struct indexes index = {0};
    ROW_EACH (row, summary) {
        STACK_TIME_EACH (stack_time, row) {
            struct lock_row *lock = stack_time->wait ? stack_time->wait->lock : NULL;
            if (!lock)
                continue;
            lock->waiters += stack_time->mean_threads;
            if (row->tid && (!lock->threads.len || lock->threads.at[lock->threads.len - 1] != row))
                VEC_PUSH(lock->threads, row);
            const struct frame *site = stack_site(stack_time->stack);
            if (site)
                code_sites_add(&lock->sites, &index, hash_number(lock->key, site->key),
                               (struct code_site){site, frame_name(site, &summary->arena),
                                                  stack_time->mean_threads});
        }
        if (row->wait_now && row->wait_now->lock)
            row->wait_now->lock->longest = fmax(row->wait_now->lock->longest, row->waited);
    }
    indexes_free(&index);
}

static void add_label(struct builder *builder, struct lock_row *row)
{
    code_sites_sort(&row->sites);
    if (row->name && strcmp(row->name, "heap") == 0) {
        row->label = SAY(builder, "%s 0x%" PRIx64 " on the heap", row->kind, row->address);
        if (row->sites.len)
            row->name = SAY(builder, "heap, in %s", row->sites.at->name);
    } else if (row->name) {
        row->label = SAY(builder, "%s %s", row->kind, row->name);
    } else if (row->address) {
        row->label = SAY(builder, "%s 0x%" PRIx64, row->kind, row->address);
    } else {
        row->label = SAY(builder, "%s %s", strstr(row->kind, "GIL") ? "the" : "a", row->kind);
    }
}

static void add_waiter_histogram(struct builder *builder, const struct lock *lock,
                                 struct lock_row *row)
{
    const struct summary *summary = builder->summary;
    struct tally *tally = &builder->history->scratch;
    tally_clear(tally);
    time_series_sum(&lock->waiter_histogram, summary->range, tally);
    row->wait_seconds = row->waiters * summary->seconds;
    VEC_PUSH(row->waiter_histogram, 1);
    VEC_EACH (count, tally->used) {
        while (row->waiter_histogram.len <= *count)
            VEC_PUSH(row->waiter_histogram, 0);
        row->waiter_histogram.at[*count] = tally->sums.at[*count] / summary->seconds;
        row->waiter_histogram.at[0] =
            fmax(row->waiter_histogram.at[0] - row->waiter_histogram.at[*count], 0);
    }
    VEC_EACH (wait, lock->longest)
        if (wait->ended > summary->range.from && wait->ended <= summary->range.to)
            row->longest = fmax(row->longest, seconds_of(wait->lasted));
}

static bool is_unseen(const struct holding *holding)
{
    return !holding->gone && holding->verdict.state == STATE_UNKNOWN && !holding->verdict.reason;
}

static void describe(struct builder *builder, const struct holding *holding, struct holder_row *row)
{
    const struct verdict *verdict = &holding->verdict;
    row->state = verdict->state;
    row->gone = holding->gone;
    row->awaits_events =
        verdict->reason && text_listed("epoll poll select accept", verdict->reason);
    row->cause = verdict->finding;
    row->waits_for = holding->gone ? NULL : map_get(&builder->lock_rows, holding->next_lock);
    if (holding->gone)
        row->doing = "has exited";
    else if (!holding->thread)
        row->doing = "is not under watch";
    else if (row->waits_for)
        row->doing = SAY(builder, "waits for %s", row->waits_for->label);
    else if (is_unseen(holding))
        row->doing = "keeps it too briefly to be seen";
    else if (!verdict->reason)
        row->doing = verdict->state == STATE_RUNNING ? "is running" : "is waiting for a CPU";
    else if (verdict->state == STATE_SLEEP)
        row->doing = SAY(builder, "is asleep (%s)", verdict->reason);
    else if (verdict->state == STATE_STOPPED)
        row->doing = SAY(builder, "is %s", verdict->reason);
    else
        row->doing = SAY(builder, "is blocked in %s%s%s", verdict->reason,
                         holding->target ? " on " : "", holding->target ? holding->target : "");
}

static bool same_activity(const struct holding *a, const struct holding *b)
{
    return a->gone == b->gone && a->verdict.state == b->verdict.state &&
           a->verdict.reason == b->verdict.reason && a->next_lock == b->next_lock &&
           hash_text(0, a->target) == hash_text(0, b->target);
}

/* What one holder, or with 0 all, mostly did, other than `except`. */
static const struct holding *commonest(const struct lock *lock, const struct tally *tally,
                                       pid_t tid, const struct holding *except, double *seconds)
{
    const struct holding *holdings = lock->holdings.at, *best = NULL;
    *seconds = 0;
    VEC_EACH (index, tally->used) {
        if ((tid && holdings[*index].tid != tid) ||
            (except && same_activity(except, &holdings[*index])))
            continue;
        double sum = 0;
        VEC_EACH (other, tally->used)
            if ((!tid || holdings[*other].tid == tid) &&
                same_activity(&holdings[*index], &holdings[*other]))
                sum += tally->sums.at[*other];
        if (!best ||
            (is_unseen(best) != is_unseen(&holdings[*index]) ? is_unseen(best) : sum > *seconds)) {
            *seconds = sum;
            best = &holdings[*index];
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
    return holding->thread && !holding->gone &&
           (holding->verdict.state == STATE_RUNNING || holding->verdict.state == STATE_RUNNABLE);
}

/* A wait of some microseconds is over before it can be read, and looks like state R. The holders'
 * counters say how much of that there can have been; the rest goes to their other activities. */
static void bound_by_counters(const struct summary *summary, const struct lock *lock,
                              struct tally *tally)
{
    double ready = 0, other = 0, counted = 0;
    struct map holders = {0};
    VEC_EACH (index, tally->used) {
        struct holding *holding = &lock->holdings.at[*index];
        *(is_ready(holding) ? &ready : &other) += tally->sums.at[*index];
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

static void add_holders(struct builder *builder, const struct lock *lock, struct lock_row *row)
{
    struct tally *tally = &builder->history->scratch;
    tally_clear(tally);
    time_series_sum(&lock->holders, builder->summary->range, tally);
    bound_by_counters(builder->summary, lock, tally);
    double total = 0, seen = 0, seconds = 0;
    VEC_EACH (index, tally->used) {
        total += tally->sums.at[*index];
        seen += is_unseen(&lock->holdings.at[*index]) ? 0 : tally->sums.at[*index];
    }
    VEC_EACH (index, tally->used) {
        const struct holding *holding = &lock->holdings.at[*index];
        struct holder_row *found = NULL;
        VEC_EACH (holder, row->holders)
            found = holder->tid == holding->tid ? holder : found;
        if (!found) {
            const char *name = holding->name  ? SAY(builder, "%s", holding->name)
                               : holding->tid ? SAY(builder, "thread %d", holding->tid)
                                              : "a thread";
            VEC_PUSH(row->holders, (struct holder_row){holding->thread, holding->tid, name});
            found = &row->holders.at[row->holders.len - 1];
            describe(builder, commonest(lock, tally, holding->tid, NULL, &seconds), found);
        }
        found->share += tally->sums.at[*index] / total;
    }
    if (!row->holders.len || !lock->holdings.at)
        return;
    VEC_SORT(row->holders, compare_holders);
    keep_named_holder(builder, row);
    row->held = row->holders.at[0];
    const struct holding *first = commonest(lock, tally, 0, NULL, &seconds);
    describe(builder, first, &row->held);
    row->held.share = seen > 0 ? seconds / seen : 1;
    const struct holding *second = commonest(lock, tally, 0, first, &seconds);
    if (second && !is_unseen(second) && seconds >= NOTABLE_ACTIVITY * seen) {
        describe(builder, second, &row->held_also);
        row->held_also.share = seconds / seen;
    }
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

/* Hits do not say whether the lock was held. They are used where they must mostly be from then:
 * one thread holds it throughout, or what runs under the locking function fits in the time. */
static void add_holder_function(struct builder *builder, struct lock_row *row)
{
    struct summary *summary = builder->summary;
    if (!row->held.doing || row->held.state != STATE_RUNNING)
        return;
    double contended = 1 - row->waiter_histogram.at[0], total = 0;
    const struct thread_row *sole = row->holders.at->share * contended * FITS_UNDER_LOCK > 1
                                        ? summary_thread(summary, row->holders.at->thread)
                                        : NULL;
    const struct frame *caller = row->sites.len ? row->sites.at->frame : NULL;
    if (!sole && !(caller && caller->function && waiters_take_turns(row)))
        return;
    code_site_list code_sites = code_sites_hottest(summary, sole, sole ? NULL : caller->function);
    VEC_EACH (code_site, code_sites)
        total += code_site->mean_threads;
    const char *function =
        total <= contended * FITS_UNDER_LOCK ? code_sites_leader(&code_sites, total) : NULL;
    if (function)
        row->held.doing = SAY(builder, "is busy in %s", function);
    VEC_FREE(code_sites);
}

static int compare_locks(const void *left, const void *right)
{
    const struct lock_row *a = *(struct lock_row *const *)left,
                          *b = *(struct lock_row *const *)right;
    int order = ORDER(round(b->waiters * 100), round(a->waiters * 100));
    return order                      ? order
           : a->address != b->address ? ORDER(a->address, b->address)
                                      : ORDER(a->key, b->key);
}

void builder_finish_locks(struct builder *builder)
{
    struct summary *summary = builder->summary;
    if (!summary->locks.len)
        return;
    add_waiters(summary);
    VEC_SORT(summary->locks, compare_locks);
    VEC_EACH (row, summary->locks)
        add_label(builder, *row);
    VEC_EACH (row, summary->locks) {
        const struct lock *lock = map_get(&builder->history->waits.locks.by_key, (*row)->key);
        add_waiter_histogram(builder, lock, *row);
        add_holders(builder, lock, *row);
        if ((*row)->waiters >= MIN_HELD_UP / 2)
            add_holder_function(builder, *row);
    }
    size_t cursor = 0;
    for (struct wait_row *wait; (wait = map_next(&builder->wait_rows, &cursor));)
        if (wait->lock && wait->lock->address)
            wait->target = wait->lock->name ? wait->lock->name
                                            : SAY(builder, "0x%" PRIx64, wait->lock->address);
}

const char *lock_row_chain(const struct lock_row *lock, struct arena *arena)
{
    const struct lock_row *seen[MAX_CHAIN] = {lock};
    const char *text = lock->held.doing;
    if (lock->held_also.doing && !lock->held.waits_for)
        return arena_printf(arena, "%s, and %.0f%% of the time %s", text,
                            lock->held_also.share * 100, lock->held_also.doing);
    for (size_t count = 1; count < MAX_CHAIN && (lock = lock->held.waits_for) && lock->held.doing;
         count++) {
        for (size_t i = 0; i < count; i++)
            if (seen[i] == lock)
                return text;
        seen[count] = lock;
        text = arena_printf(arena, "%s, held by %s, which %s", text, lock->held.name,
                            lock->held.doing);
    }
    return text;
}
