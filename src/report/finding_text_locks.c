/* Words for findings about the program's own locks. */
#include "finding_forms.h"
#include "wait_wording.h"

#include <string.h>

/* One activity of the holders is named alone from this share of the time on. */
#define SOLE_SHARE 0.9
#define SHOWN_BEHIND 0.1 /* mean threads */

static const char *advice_by_holder(const struct lock_row *lock)
{
    const struct holder_activity *held = lock->inferred ? &lock->inferred->activity : &lock->held;
    if (!lock->holders.len && !lock->inferred)
        return "Its holder is not known. Look at what runs after the call site, and do less of it "
               "under the lock.";
    if (!held->watched && !held->gone)
        return "Watch the holder's process too: add it to -p, or use --children.";
    if (held->state == STATE_UNKNOWN)
        return "What the holder does is not known. Look at what runs after the call site.";
    if (held->waits_for)
        return "Start at the end of the chain: while that thread is slow, both locks stay held.";
    if (held->state == STATE_RUNNING &&
        (lock->held_also.share <= 0 || lock->held_also.state == STATE_RUNNABLE))
        return "Move that work out from under the lock, or split the lock. More threads will not "
               "help.";
    if (held->kind && held->kind->flags & KIND_AWAITS_EVENTS)
        return "The holder waits for work with the lock held: release it before that call. If "
               "the lock is there to park idle threads, say so with --idle-in.";
    if (held->state == STATE_RUNNABLE)
        return "The holder loses its CPU with the lock held. Run fewer threads, or give it more "
               "CPU.";
    return "The holder blocks with the lock held. Release the lock before that call, or hand the "
           "call to another thread.";
}

static const char *advice_for_lock(const struct finding *finding)
{
    if (wait_wording_of(finding->lock->kind)->advice)
        return wait_wording_of(finding->lock->kind)->advice;
    if (finding->figures.one_lock.may_be_deadlock)
        return finding->lock->read_held
                   ? "Nobody has got it in all this time, so this may be a deadlock, or a reader "
                     "has "
                     "exited without releasing it. See in the stacks which locks each thread has "
                     "taken."
                   : "Nobody has got it in all this time, and a holder is not known, so this may "
                     "be a "
                     "deadlock. See in the stacks which locks each thread has taken.";
    if (finding->kind == FINDING_BARRIER_WAIT)
        return "The slowest thread sets the pace. Even out the work, or see what holds up those "
               "that are not here.";
    return advice_by_holder(finding->lock);
}

static const char *evidence_for_lock(const struct lock_row *lock, struct arena *arena)
{
    const char *text = arena_printf(
        arena, "Contended %.0f%% of the time, with up to %zu waiting; the waits add up to %s.",
        lock_row_contended(lock) * 100, lock->waiter_histogram.len - 1,
        sentence_duration(lock->wait_seconds, arena));
    if (lock->longest >= seconds_of(SLOT))
        text = arena_printf(arena, "%s The longest wait seen was %.1f s.", text, lock->longest);
    if (lock->holders.len && lock->held.share < SOLE_SHARE)
        text = arena_printf(arena, "%s For about %.0f%% of the time, the holder %s.", text,
                            lock->held.share * 100, describe_activity(&lock->held, arena));
    return text;
}

static const char *preposition(const struct finding *finding)
{
    return finding->kind == FINDING_BARRIER_WAIT ? "at" : "for";
}

/* Where most of them wait for other locks, the one at the root stands for all. */
static const char *describe_waiters(const struct finding *finding, const char *label,
                                    struct arena *arena)
{
    size_t others = finding->figures.one_lock.other_locks;
    if (finding->behind > finding->lock->held_up)
        return arena_printf(
            arena, "%s for %zu locks with one cause, among them %s",
            sentence_tasks(finding->mean_threads, finding->goroutines, "wait", arena), others + 1,
            label);
    return arena_printf(arena, "%s %s %s",
                        sentence_tasks(finding->lock->held_up, finding->goroutines, "wait", arena),
                        preposition(finding), label);
}

/* The chain ends at an address if the process behind it is not watched. May be NULL. */
static const char *server_of_holder(const struct finding *finding, struct arena *arena)
{
    const struct wait_node *last = finding->chain->last;
    if (finding->chain->cycle || last->id.kind != NODE_HOLDER)
        return NULL;
    const struct lock_row *lock = last->id.subject;
    const char *server = describe_server(&lock->held.resource, arena);
    return server && lock->held_also.share <= 0 ? arena_printf(arena, ", %s", server) : NULL;
}

struct finding_text word_one_lock(const struct summary *summary, const struct finding *finding,
                                  struct arena *arena)
{
    const struct lock_row *lock = finding->lock;
    const char *label = describe_lock(lock, arena), *site = describe_lock_site(lock, arena);
    const char *text = arena_printf(arena, "%s%s", describe_waiters(finding, label, arena), site);
    const char *steps = describe_chain(summary, finding->chain, text, arena);
    /* What the holder does matters more than where the others wait. */
    if (strlen(text) + strlen(steps) > LONGEST_SENTENCE)
        text = describe_waiters(finding, label, arena);
    if (finding->chain->next)
        text = arena_printf(arena, "%s%s", text, steps);
    else if (lock->read_held)
        text = arena_printf(arena, "%s, held for reading", text);
    text = sentence_offer(text, server_of_holder(finding, arena), arena);
    if (finding->figures.one_lock.stalled && !lock->holders.len &&
        finding->kind != FINDING_BARRIER_WAIT)
        text = sentence_offer(text,
                              arena_printf(arena, "; no waiter has got it in %s",
                                           sentence_duration(lock->longest, arena)),
                              arena);
    const struct lock_row *other = finding->figures.one_lock.stalled_too;
    if (other)
        text = sentence_offer(text,
                              arena_printf(arena, ", nor %s%s: perhaps a deadlock",
                                           describe_lock(other, arena),
                                           describe_lock_site(other, arena)),
                              arena);
    if (finding->behind >= SHOWN_BEHIND && finding->behind <= lock->held_up)
        text = sentence_offer(text,
                              arena_printf(arena, "; %s for other locks on the way",
                                           sentence_count(finding->behind, "", "wait", arena)),
                              arena);
    return (struct finding_text){.subject = label,
                                 .summary = text,
                                 .evidence = evidence_for_lock(lock, arena),
                                 .advice = advice_for_lock(finding)};
}

struct finding_text word_many_locks(const struct summary *summary, const struct finding *finding,
                                    struct arena *arena)
{
    const struct wait_row *top = finding->wait;
    if (!top->lock && !top->aggregate)
        return (struct finding_text){
            .summary = arena_printf(
                arena, "%s for a %s that cannot be named",
                sentence_tasks(finding->mean_threads, finding->goroutines, "wait", arena),
                top->kind->label),
            .evidence =
                arena_printf(arena, "The wait is in %s.", top->wchan ? top->wchan : "futex"),
            .advice = "Run threadtop with sudo to see the lock and its holder."};
    const struct lock_row *example = finding->figures.many_locks.example;
    return (struct finding_text){
        .summary =
            arena_printf(arena, "%s %s %s %s%s%s%s",
                         sentence_tasks(finding->mean_threads, finding->goroutines, "wait", arena),
                         preposition(finding),
                         finding->figures.many_locks.others_reported ? "other" : "many different",
                         finding->kind == FINDING_BARRIER_WAIT ? "barriers" : "locks",
                         describe_in_frame(finding->site.frame, arena), example ? ", such as " : "",
                         example ? describe_lock(example, arena) : ""),
        .evidence =
            example && !top->aggregate
                ? arena_printf(arena, "The largest of them holds up %s.",
                               sentence_tasks(example->waiters, example->goroutines, NULL, arena))
                : "Each holds up too little to be listed by itself.",
        .advice = "See them by call site: one piece of code may be behind them all."};
}
