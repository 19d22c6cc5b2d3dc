/* Findings about the program's own locks. */
#include "threadtop/analysis/builder.h"

#include "threadtop/base/text.h"

#include <math.h>
#include <string.h>

/* One holder is named alone from this share of the time on. */
#define SOLE_HOLDER 0.9
#define LONG_WAIT 1.0 /* seconds */

enum { MAX_LOCK_FINDINGS = 5, LINKS_SPELLED_OUT = 4 };

static void add_waiters(struct finding *finding, const struct lock_row *lock)
{
    VEC_EACH (row, lock->threads)
        VEC_PUSH(finding->tids, (*row)->tid);
}

/* " in post_entry (ledger.c:88)", or "". */
static const char *describe_site(struct builder *builder, const code_site_list *sites)
{
    if (!sites->len)
        return "";
    return SAY(builder, " in %s", frame_label(sites->at->frame, &builder->summary->arena));
}

static const char *site_of(struct builder *builder, const struct lock_row *lock)
{
    return lock ? describe_site(builder, &lock->sites) : "";
}

static const char *duration_of(struct builder *builder, const struct incident *incident)
{
    struct range range = builder->summary->range;
    if (builder->summary->ended && incident->range.to >= builder->history->tick.previous)
        return SAY(builder, "It lasted %.1f s, until the process ended.",
                   range_seconds(incident->range));
    if (incident->range.to < range.to)
        return SAY(builder, "It lasted %.1f s and has ended.", range_seconds(incident->range));
    return SAY(builder, "It has lasted %.1f s or more.",
               seconds_of(range.to - incident->range.from));
}

/* With its id, if another of them has the same name. */
static const char *name_of(struct builder *builder, const struct incident *incident,
                           const struct link *link)
{
    VEC_EACH (other, incident->links)
        if (other != link && strcmp(other->name, link->name) == 0)
            return SAY(builder, "%s (%d)", link->name, link->tid);
    return link->name;
}

static void add_deadlock(struct builder *builder, const struct incident *incident, struct map *told)
{
    size_t count = incident->links.len;
    struct finding *finding = finding_add(builder, FINDING_DEADLOCK, incident->key, (double)count);
    const char *steps = "", *places = "";
    bool timed = false;
    for (size_t i = 0; i < count; i++) {
        const struct link *link = &incident->links.at[i];
        struct lock_row *lock = map_get(&builder->lock_rows, link->lock);
        VEC_PUSH(finding->tids, link->tid);
        timed |= link->timed;
        if (lock) {
            map_put(told, lock->key, lock);
            finding->lock = finding->lock ? finding->lock : lock->key;
        }
        if (i >= LINKS_SPELLED_OUT)
            continue;
        const char *name = name_of(builder, incident, link);
        const char *next = count == 1
                               ? "itself"
                               : name_of(builder, incident, &incident->links.at[(i + 1) % count]);
        steps = link->lock ? SAY(builder, "%s%s%s waits for %s, held by %s", steps, i ? "; " : "",
                                 name, lock ? lock->label : "a lock", next)
                           : SAY(builder, "%s%s%s joins %s", steps, i ? "; " : "", name, next);
        places = SAY(builder, "%s%s (%d) waits%s. ", places, link->name, link->tid,
                     *site_of(builder, lock) ? site_of(builder, lock) : " without running");
    }
    finding->summary =
        SAY(builder, "Deadlock of %zu thread%s: %s%s", count, text_plural((double)count), steps,
            count > LINKS_SPELLED_OUT ? "; and so on" : "");
    finding->evidence =
        SAY(builder, "%sTwo looks at the owners agree. %s", places, duration_of(builder, incident));
    finding->advice = SAY(
        builder, "%s Then %s",
        timed ? "Only a timeout will end it. Keep these stacks."
              : "It will not end by itself. Keep these stacks or a core (gcore), and restart.",
        count == 1
            ? "find the path on which the thread takes the lock twice."
            : "make every path take these locks in one order, and join no thread with one held.");
}

static void add_abandoned(struct builder *builder, const struct incident *incident,
                          struct map *told)
{
    struct lock_row *lock = map_get(&builder->lock_rows, incident->links.at->lock);
    if (!lock)
        return;
    map_put(told, lock->key, lock);
    struct finding *finding =
        finding_add(builder, FINDING_LOCK_ABANDONED, lock->key, lock->waiters);
    add_waiters(finding, lock);
    finding->lock = lock->key;
    finding->subject = lock->label;
    finding->summary =
        SAY(builder, "%.1f threads wait for %s, whose owner%s is gone", lock->waiters, lock->label,
            incident->owner ? SAY(builder, ", thread %d,", incident->owner) : "");
    finding->evidence = SAY(builder,
                            "They wait%s. On two looks the lock named an owner that is no live "
                            "thread of this process. %s",
                            site_of(builder, lock), duration_of(builder, incident));
    finding->advice = "Nothing will release it. Look for a return, exit or cancellation with the "
                      "lock held, or for a fork while another thread held it.";
}

/* Nobody gets through, and the chain of holders cannot be followed to its end. */
static bool may_be_deadlock(const struct summary *summary, const struct lock_row *lock)
{
    bool stuck = lock->longest >= fmax(LONG_WAIT, SOLE_HOLDER * summary->seconds);
    VEC_EACH (row, lock->threads)
        stuck &= (*row)->waited >= SOLE_HOLDER * summary->seconds;
    for (int i = 0; i < LINKS_SPELLED_OUT && lock->held.waits_for; i++)
        lock = lock->held.waits_for;
    return stuck && !lock->held.doing && lock->finding == FINDING_LOCK_CONTENTION;
}

static const char *advice_for(const struct summary *summary, const struct lock_row *lock)
{
    static const struct {
        const char *kind, *advice;
    } by_kind[] = {
        {"Python GIL", "Only one thread runs Python code at a time. Use processes, a free-threaded "
                       "build, or native code that releases the GIL."},
        {"Java monitor",
         "jstack names the monitor and its owner. Shorten that synchronized block, or split it."},
        {"JVM safepoint",
         "The JVM has stopped them, most often to collect garbage: see -Xlog:safepoint,gc."},
        {"PostgreSQL lock", "They wait for rows or tables that another transaction has locked: "
                            "pg_blocking_pids() names it."},
        {"PostgreSQL LWLock",
         "wait_event in pg_stat_activity names the lock. Fewer connections queue less."},
        {"malloc lock", "Allocate less often, raise MALLOC_ARENA_MAX, or use an allocator with a "
                        "cache for each thread, such as jemalloc."},
        {"stdio lock",
         "They share one stream. Write less, or give each thread a buffer of its own."},
    };
    if (may_be_deadlock(summary, lock))
        return "Nobody has got it in all this time, and a holder is not known, so this may be a "
               "deadlock. See in the stacks which locks each thread has taken (jstack does that "
               "for Java).";
    ARRAY_EACH (entry, by_kind)
        if (strcmp(entry->kind, lock->kind) == 0)
            return entry->advice;
    if (lock->finding == FINDING_BARRIER_WAIT)
        return "The slowest thread sets the pace. Even out the work, or see what holds up those "
               "that are not here.";
    if (!lock->held.doing)
        return "Its holder is not known. Look at what runs after the call site, and "
               "do less of it under the lock.";
    if (!lock->held.thread && !lock->held.gone)
        return "Watch the holder's process too: add it to -p, or use --children.";
    if (lock->held.state == STATE_UNKNOWN)
        return "What the holder does is not known. Look at what runs after the call site.";
    if (lock->held.waits_for)
        return "Start at the end of the chain: while that thread is slow, both locks stay held.";
    if (lock->held.state == STATE_RUNNING &&
        (!lock->held_also.doing || lock->held_also.state == STATE_RUNNABLE))
        return "Move that work out from under the lock, or split the lock. More threads will not "
               "help.";
    if (lock->held.awaits_events)
        return "The holder waits for work with the lock held. That is harmless if the lock is "
               "there to park idle threads; if not, release it before that call.";
    if (lock->held.state == STATE_RUNNABLE)
        return "The holder loses its CPU with the lock held. Run fewer threads, or give it more "
               "CPU.";
    return "The holder blocks with the lock held. Release the lock before that call, or hand the "
           "call to another thread.";
}

static void add_contention(struct builder *builder, const struct lock_row *lock)
{
    struct summary *summary = builder->summary;
    struct finding *finding = finding_add(builder, lock->finding, lock->key, lock->waiters);
    add_waiters(finding, lock);
    finding->lock = lock->key;
    finding->subject = lock->label;
    finding->advice = advice_for(summary, lock);
    const char *site = site_of(builder, lock), *chain = lock_row_chain(lock, &summary->arena);
    finding->summary = SAY(builder, "%.1f threads wait %s %s", lock->waiters,
                           lock->finding == FINDING_BARRIER_WAIT ? "at" : "for", lock->label);
    if (!chain)
        finding->summary = SAY(builder, "%s%s", finding->summary, site);
    else if (lock->holders.at->share >= SOLE_HOLDER)
        finding->summary =
            SAY(builder, "%s, held by %s, which %s", finding->summary, lock->held.name, chain);
    else
        finding->summary = SAY(builder, "%s, held by %s and others in turn; the holder %s",
                               finding->summary, lock->held.name, chain);
    if (chain && *site)
        finding->summary = SAY(builder, "%s. They wait%s", finding->summary, site);

    finding->evidence = SAY(
        builder, "Contended %.0f%% of the time, with up to %zu waiting; they lost %.1f s in all.",
        (1 - lock->waiter_histogram.at[0]) * 100, lock->waiter_histogram.len - 1,
        lock->wait_seconds);
    if (lock->longest >= seconds_of(SLOT))
        finding->evidence =
            SAY(builder, "%s The longest wait seen was %.1f s.", finding->evidence, lock->longest);
    if (chain && lock->held.share < SOLE_HOLDER)
        finding->evidence = SAY(builder, "%s For about %.0f%% of the time, the holder %s.",
                                finding->evidence, lock->held.share * 100, lock->held.doing);
}

static bool has_frame(const struct stack *stack, const char *part)
{
    for (size_t i = 0; stack && i < stack->depth; i++)
        if (stack->frames[i]->function && strstr(stack->frames[i]->function, part))
            return true;
    return false;
}

/* Rust's usual pool shares one receiver behind a mutex: one idle worker waits for a job with the
 * lock held, and the others for the lock. It records no holder, so this is only likely. */
static bool add_shared_receiver(struct builder *builder, const struct lock_row *lock)
{
    const char *function = lock->sites.len ? lock->sites.at->frame->function : NULL;
    if (lock->held.doing || !function)
        return false;
    double receiving = 0;
    VEC_EACH (row, builder->summary->threads)
        STACK_TIME_EACH (stack_time, row)
            if (stack_time->wait && stack_time->wait->verdict.idle == IDLE_YES &&
                has_frame(stack_time->stack, "sync::mp") && has_frame(stack_time->stack, function))
                receiving += stack_time->mean_threads;
    if (receiving < (1 - lock->waiter_histogram.at[0]) / 2 || receiving > 1 + MIN_HELD_UP)
        return false;
    struct finding *finding = finding_add(builder, FINDING_FUTEX_WAIT, lock->key, lock->waiters);
    add_waiters(finding, lock);
    finding->lock = lock->key;
    finding->subject = lock->label;
    finding->summary =
        SAY(builder, "%.1f threads wait for %s, probably as an idle pool that shares one channel",
            lock->waiters, lock->label);
    finding->evidence =
        SAY(builder, "They wait%s. Meanwhile another waits for a message in the same function.",
            site_of(builder, lock));
    finding->advice = "If that lock guards the channel's receiver, nothing is held up.";
    return true;
}

static bool is_untold(const struct wait_row *wait, enum finding_kind kind, const struct map *told)
{
    return wait && wait->verdict.finding == kind && !(wait->lock && map_get(told, wait->lock->key));
}

/* Adds the threads of the untold waits to the finding. Returns their main call site as site_of()
 * does. */
static const char *add_spread_waiters(struct builder *builder, struct finding *finding,
                                      const struct map *told)
{
    code_site_list sites = {0};
    struct indexes index = {0};
    ROW_EACH (row, builder->summary) {
        bool waited = false;
        STACK_TIME_EACH (stack_time, row) {
            if (!is_untold(stack_time->wait, finding->kind, told))
                continue;
            waited = true;
            const struct frame *site = stack_site(stack_time->stack);
            if (site)
                code_sites_add(&sites, &index, site->key,
                               (struct code_site){site, site->module, stack_time->mean_threads});
        }
        if (waited && row->tid)
            VEC_PUSH(finding->tids, row->tid);
    }
    code_sites_sort(&sites);
    const char *site = describe_site(builder, &sites);
    VEC_FREE(sites);
    indexes_free(&index);
    return site;
}

/* Many locks or barriers that each hold up little. */
static void add_spread(struct builder *builder, enum finding_kind kind, const struct map *told)
{
    const struct summary *summary = builder->summary;
    const struct wait_row *top = NULL;
    double threads = 0;
    VEC_EACH (wait, summary->waits) {
        if (!is_untold(*wait, kind, told))
            continue;
        threads += (*wait)->mean_threads;
        top = !top || (*wait)->mean_threads > top->mean_threads ? *wait : top;
    }
    const struct lock_row *example = NULL;
    bool others_told = false;
    VEC_EACH (lock, summary->locks) {
        if ((*lock)->finding != kind)
            continue;
        if (map_get(told, (*lock)->key))
            others_told = true;
        else if (!example && (*lock)->waiters > 0)
            example = *lock;
    }
    if (!top || !finding_holds(builder, kind, 0, threads, (1 + others_told) * MIN_HELD_UP))
        return;
    struct finding *finding = finding_add(builder, kind, 0, threads);
    const char *site = add_spread_waiters(builder, finding, told);
    finding->wait = top->key;
    if (!top->lock && !top->aggregate) {
        finding->summary = SAY(builder, "%.1f threads wait for a %s that cannot be named", threads,
                               top->verdict.reason);
        finding->evidence = SAY(builder, "They wait in %s.", top->wchan ? top->wchan : "futex");
        finding->advice = "Run threadtop with sudo to see the lock and its holder.";
        return;
    }
    bool barriers = kind == FINDING_BARRIER_WAIT;
    finding->summary =
        SAY(builder, "%.1f threads wait %s %s %s%s%s%s", threads, barriers ? "at" : "for",
            others_told ? "other" : "many different", barriers ? "barriers" : "locks", site,
            example ? ", such as " : "", example ? example->label : "");
    finding->evidence =
        example && !top->aggregate
            ? SAY(builder, "The largest of them holds up %.2f threads.", example->waiters)
            : "Each holds up too little to be listed by itself.";
    finding->advice = "See them by call site: one piece of code may be behind them all.";
}

/* Other kinds of finding sum their files or peers, so the largest finding of this kind, from index
 * `first` on, ranks by the sum over its locks. Otherwise a short watch, which sees a few locks in
 * turn, would rank them lower than a long one. */
static void rank_by_sum(struct builder *builder, size_t first, enum finding_kind kind)
{
    struct summary *summary = builder->summary;
    struct finding *largest = NULL;
    double sum = 0;
    for (size_t i = first; i < summary->findings.len; i++) {
        struct finding *finding = &summary->findings.at[i];
        if (finding->kind != kind)
            continue;
        sum += finding->mean_threads;
        largest = !largest || finding->rank > largest->rank ? finding : largest;
    }
    if (!largest)
        return;
    double rest = sum - largest->mean_threads;
    largest->rank += rest;
    if (rest > largest->mean_threads)
        largest->summary =
            SAY(builder, "%s; %.1f more wait likewise elsewhere", largest->summary, rest);
}

void find_lock_trouble(struct builder *builder)
{
    const struct summary *summary = builder->summary;
    struct map told = {0}, reported = {0};
    /* The latest first, should the same threads have been stuck more than once. */
    for (size_t i = builder->history->incidents.len; i-- > 0;) {
        struct incident *incident = &builder->history->incidents.at[i];
        if (incident->range.to <= summary->range.from ||
            incident->range.from >= summary->range.to || map_get(&reported, incident->key))
            continue;
        map_put(&reported, incident->key, incident);
        (incident->kind == FINDING_DEADLOCK ? add_deadlock : add_abandoned)(builder, incident,
                                                                            &told);
    }
    size_t added = 0, first = summary->findings.len;
    VEC_EACH (entry, summary->locks) {
        struct lock_row *lock = *entry;
        if (added == MAX_LOCK_FINDINGS || map_get(&told, lock->key) ||
            !finding_holds(builder, lock->finding, lock->key, lock->waiters, MIN_HELD_UP))
            continue;
        if (!add_shared_receiver(builder, lock))
            add_contention(builder, lock);
        map_put(&told, lock->key, lock);
        added++;
    }
    static const enum finding_kind kinds[] = {FINDING_LOCK_CONTENTION, FINDING_BARRIER_WAIT};
    ARRAY_EACH (kind, kinds) {
        add_spread(builder, *kind, &told);
        rank_by_sum(builder, first, *kind);
    }
    map_free(&told);
    map_free(&reported);
}
