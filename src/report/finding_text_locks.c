/* Words for findings about the program's own locks. */
#include "finding_forms.h"
#include "threadtop/base/text.h"
#include "wait_wording.h"

#include <string.h>

/* One activity of the holders is named alone from this share of the time on. */
#define SOLE_SHARE 0.9

enum { LINKS_SPELLED_OUT = 4 };

/* Where the waiters of a lock, which may be NULL, mostly wait. */
static const char *in_site(const struct lock_row *lock, struct arena *arena)
{
    return describe_in_frame(lock && lock->sites.len ? lock->sites.at->frame : NULL, arena);
}

static const char *duration_of(const struct summary *summary, const struct incident_row *incident,
                               struct arena *arena)
{
    double seconds = range_seconds(incident->range);
    if (incident->until_exit)
        return arena_printf(arena, "It lasted %.1f s, until the process ended.", seconds);
    if (incident->range.to < summary->range.to)
        return arena_printf(arena, "It lasted %.1f s and has ended.", seconds);
    return arena_printf(arena, "It has lasted %.1f s or more.",
                        seconds_of(summary->range.to - incident->range.from));
}

/* With its id, if another thread of the incident has the same name. */
static const char *name_of(const struct incident_row *incident, size_t index, struct arena *arena)
{
    const struct link *link = &incident->links[index];
    for (size_t other = 0; other < incident->link_count; other++)
        if (other != index && strcmp(incident->links[other].name, link->name) == 0)
            return arena_printf(arena, "%s (%d)", link->name, link->tid);
    return link->name;
}

static const char *describe_link(const struct summary *summary, const struct incident_row *incident,
                                 size_t index, struct arena *arena)
{
    const char *name = name_of(incident, index, arena);
    const char *next = incident->link_count == 1
                           ? "itself"
                           : name_of(incident, (index + 1) % incident->link_count, arena);
    if (!incident->links[index].lock)
        return arena_printf(arena, "%s joins %s", name, next);
    const struct lock_row *lock = summary_lock(summary, incident->links[index].lock);
    return arena_printf(arena, "%s waits for %s, held by %s", name,
                        lock ? describe_lock(lock, arena) : "a lock", next);
}

struct finding_text word_deadlock(const struct summary *summary, const struct finding *finding,
                                  struct arena *arena)
{
    const struct incident_row *incident = finding->incident;
    size_t count = incident->link_count;
    const char *steps = "", *places = "";
    bool timed = false;
    for (size_t i = 0; i < count; i++) {
        const struct link *link = &incident->links[i];
        timed |= link->timed;
        if (i >= LINKS_SPELLED_OUT)
            continue;
        const char *site = in_site(summary_lock(summary, link->lock), arena);
        steps = arena_printf(arena, "%s%s%s", steps, i ? "; " : "",
                             describe_link(summary, incident, i, arena));
        places = arena_printf(arena, "%s%s (%d) waits%s. ", places, link->name, link->tid,
                              *site ? site : " without running");
    }
    const char *now =
        timed ? "Only a timeout will end it. Keep these stacks."
              : "It will not end by itself. Keep these stacks or a core (gcore), and restart.";
    const char *then =
        count == 1
            ? "find the path on which the thread takes the lock twice."
            : "make every path take these locks in one order, and join no thread with one held.";
    return (struct finding_text){
        .summary =
            arena_printf(arena, "Deadlock of %zu thread%s: %s%s", count, text_plural((double)count),
                         steps, count > LINKS_SPELLED_OUT ? "; and so on" : ""),
        .evidence = arena_printf(arena, "%sTwo looks at the owners agree. %s", places,
                                 duration_of(summary, incident, arena)),
        .advice = arena_printf(arena, "%s Then %s", now, then)};
}

struct finding_text word_abandoned_lock(const struct summary *summary,
                                        const struct finding *finding, struct arena *arena)
{
    const char *label = describe_lock(finding->lock, arena);
    pid_t owner = finding->incident->owner;
    return (struct finding_text){
        .subject = label,
        .summary = arena_printf(arena, "%.1f threads wait for %s, whose owner%s is gone",
                                finding->mean_threads, label,
                                owner ? arena_printf(arena, ", thread %d,", owner) : ""),
        .evidence = arena_printf(arena,
                                 "They wait%s. On two looks the lock named an owner that is no "
                                 "live thread of this process. %s",
                                 in_site(finding->lock, arena),
                                 duration_of(summary, finding->incident, arena)),
        .advice = "Nothing will release it. Look for a return, exit or cancellation with the lock "
                  "held, or for a fork while another thread held it."};
}

static const char *advice_by_holder(const struct lock_row *lock)
{
    const struct holder_activity *held = &lock->held;
    if (!lock->holders.len)
        return "Its holder is not known. Look at what runs after the call site, and do less of it "
               "under the lock.";
    if (!lock->holders.at->thread && !held->gone)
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
        return "The holder waits for work with the lock held. That is harmless if the lock is "
               "there to park idle threads; if not, release it before that call.";
    if (held->state == STATE_RUNNABLE)
        return "The holder loses its CPU with the lock held. Run fewer threads, or give it more "
               "CPU.";
    return "The holder blocks with the lock held. Release the lock before that call, or hand the "
           "call to another thread.";
}

static const char *advice_for_lock(const struct finding *finding)
{
    if (finding->figures.one_lock.may_be_deadlock)
        return "Nobody has got it in all this time, and a holder is not known, so this may be a "
               "deadlock. See in the stacks which locks each thread has taken (jstack does that "
               "for Java).";
    if (wait_wording_of(finding->lock->kind)->advice)
        return wait_wording_of(finding->lock->kind)->advice;
    if (finding->kind == FINDING_BARRIER_WAIT)
        return "The slowest thread sets the pace. Even out the work, or see what holds up those "
               "that are not here.";
    return advice_by_holder(finding->lock);
}

static const char *evidence_for_lock(const struct lock_row *lock, struct arena *arena)
{
    const char *text = arena_printf(
        arena, "Contended %.0f%% of the time, with up to %zu waiting; they lost %.1f s in all.",
        lock_row_contended(lock) * 100, lock->waiter_histogram.len - 1, lock->wait_seconds);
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

struct finding_text word_one_lock(const struct summary *summary, const struct finding *finding,
                                  struct arena *arena)
{
    const struct lock_row *lock = finding->lock;
    const char *label = describe_lock(lock, arena), *rest = in_site(lock, arena);
    if (lock->holders.len)
        rest = arena_printf(arena, ", %s %s%s%s", describe_held_by(lock, arena),
                            describe_holder_chain(summary, finding->chain, arena),
                            *rest ? ". They wait" : "", rest);
    return (struct finding_text){.subject = label,
                                 .summary =
                                     arena_printf(arena, "%.1f threads wait %s %s%s", lock->waiters,
                                                  preposition(finding), label, rest),
                                 .evidence = evidence_for_lock(lock, arena),
                                 .advice = advice_for_lock(finding)};
}

struct finding_text word_many_locks(const struct summary *summary, const struct finding *finding,
                                    struct arena *arena)
{
    const struct wait_row *top = finding->wait;
    if (!top->lock && !top->aggregate)
        return (struct finding_text){
            .summary = arena_printf(arena, "%.1f threads wait for a %s that cannot be named",
                                    finding->mean_threads, top->kind->label),
            .evidence = arena_printf(arena, "They wait in %s.", top->wchan ? top->wchan : "futex"),
            .advice = "Run threadtop with sudo to see the lock and its holder."};
    const struct lock_row *example = finding->figures.many_locks.example;
    return (struct finding_text){
        .summary = arena_printf(
            arena, "%.1f threads wait %s %s %s%s%s%s", finding->mean_threads, preposition(finding),
            finding->figures.many_locks.others_reported ? "other" : "many different",
            finding->kind == FINDING_BARRIER_WAIT ? "barriers" : "locks",
            describe_in_frame(finding->site.frame, arena), example ? ", such as " : "",
            example ? describe_lock(example, arena) : ""),
        .evidence = example && !top->aggregate
                        ? arena_printf(arena, "The largest of them holds up %.2f threads.",
                                       example->waiters)
                        : "Each holds up too little to be listed by itself.",
        .advice = "See them by call site: one piece of code may be behind them all."};
}

struct finding_text word_idle_pool(const struct summary *summary, const struct finding *finding,
                                   struct arena *arena)
{
    const char *label = describe_lock(finding->lock, arena);
    return (struct finding_text){
        .subject = label,
        .summary = arena_printf(
            arena, "%.1f threads wait for %s, probably as an idle pool that shares one channel",
            finding->mean_threads, label),
        .evidence = arena_printf(
            arena, "They wait%s. Meanwhile another waits for a message in the same function.",
            in_site(finding->lock, arena)),
        .advice = "If that lock guards the channel's receiver, nothing is held up."};
}
