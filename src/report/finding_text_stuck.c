/* Words for findings about threads that will never go on. */
#include "finding_forms.h"

#include <string.h>

enum { LINKS_SPELLED_OUT = 4 };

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

/* What its thread does: "joins worker-1". */
static const char *describe_link(const struct summary *summary, const struct incident_row *incident,
                                 size_t index, struct arena *arena)
{
    const struct link *link = &incident->links[index];
    const char *next = incident->link_count == 1
                           ? "itself"
                           : name_of(incident, (index + 1) % incident->link_count, arena);
    const struct lock_row *lock = summary_lock(summary, link->lock);
    const struct wait_row *wait = summary_wait_of_link(summary, link);
    if (lock)
        return arena_printf(arena, "waits for %s, held by %s", describe_lock(lock, arena), next);
    if (wait && wait->kind->id == WAIT_JOIN)
        return arena_printf(arena, "joins %s", next);
    const char *file = wait && wait->resource.name ? wait->resource.name : "a file";
    switch (wait ? wait->resource.peer.role : ROLE_NONE) {
    case ROLE_HOLDS:
        return arena_printf(arena, "waits for the lock on %s, held by %s", file, next);
    case ROLE_READS:
        return arena_printf(arena, "writes to a full pipe that only %s reads", next);
    case ROLE_WRITES:
        return arena_printf(arena, "reads a pipe that only %s writes", next);
    case ROLE_EXITS:
        return arena_printf(arena, "waits for its child %s to exit", next);
    case ROLE_NONE:
        break;
    }
    return arena_printf(arena, "waits for %s", next);
}

/* Of the thread's own stack in that wait: a lock's waiters may be in several places. */
static const struct stack *stack_of_link(const struct summary *summary, const struct link *link)
{
    const struct thread_row *row = summary_thread(summary, link->thread);
    const struct stack_time *longest = NULL;
    if (row)
        STACK_TIME_EACH (time, row)
            if (time->wait && time->stack && time->wait->wait_key == link->wait &&
                (!longest || time->mean_threads > longest->mean_threads))
                longest = time;
    return longest ? longest->stack : NULL;
}

static const char *place_of_link(const struct summary *summary, const struct link *link,
                                 struct arena *arena)
{
    const struct stack *stack = stack_of_link(summary, link);
    struct call_site site = call_site_of(stack, NULL);
    const char *place = describe_in_site(&site, arena);
    return stack_has_function(stack, SIGNAL_FRAME)
               ? arena_printf(arena, "%s%s in a signal handler", place, *place ? "," : "")
               : place;
}

static const char *advice_for_cycle(const struct incident_row *incident)
{
    bool only_locks = true;
    for (size_t i = 0; i < incident->link_count; i++)
        only_locks &= incident->links[i].lock != 0;
    if (incident->link_count == 1)
        return "find the path on which the thread takes the lock twice.";
    return only_locks ? "make every path take these locks in one order."
                      : "take locks in one order, hold none while waiting for a thread or a child "
                        "to end, and "
                        "read a child's output first.";
}

static const char *offer_behind(const char *text, const struct finding *finding,
                                struct arena *arena)
{
    if (finding->behind <= 0)
        return text;
    return sentence_offer(
        text,
        arena_printf(arena, "; %s",
                     sentence_count(finding->behind, "more thread", "wait behind it", arena)),
        arena);
}

/* " in transfer" if all the threads wait in that function; else the first one's place. */
static const char *common_place(const struct summary *summary, const struct incident_row *incident,
                                struct arena *arena)
{
    const char *common = NULL;
    for (size_t i = 0; i < incident->link_count; i++) {
        struct call_site site = call_site_of(stack_of_link(summary, &incident->links[i]), NULL);
        const char *name = describe_site_name(&site, arena);
        if (!name || (common && strcmp(common, name) != 0)) {
            const char *first = place_of_link(summary, incident->links, arena);
            return *first ? arena_printf(arena, ", the first%s", first) : "";
        }
        common = name;
    }
    return arena_printf(arena, " in %s", common);
}

/* With as many of its links, and their places, as fit. */
static const char *describe_cycle(const struct summary *summary,
                                  const struct incident_row *incident, struct arena *arena)
{
    size_t count = incident->link_count;
    const char *start =
        arena_printf(arena, "Deadlock of %s", sentence_threads((double)count, NULL, arena));
    if (count > LINKS_SPELLED_OUT)
        start = arena_printf(arena, "%s%s", start, common_place(summary, incident, arena));
    const char *plain = start, *placed = start, *more = "; and so on";
    for (size_t i = 0; i < count; i++) {
        const char *who = arena_printf(arena, "%s%s", i ? "; " : ": ", name_of(incident, i, arena));
        const char *does = describe_link(summary, incident, i, arena);
        const char *step = arena_printf(arena, "%s %s", who, does);
        if (i == LINKS_SPELLED_OUT ||
            (i > 1 && strlen(plain) + strlen(step) + strlen(more) > LONGEST_SENTENCE))
            return arena_printf(arena, "%s%s", plain, more);
        plain = arena_printf(arena, "%s%s", plain, step);
        const struct link *link = &incident->links[i];
        struct call_site site = call_site_of(stack_of_link(summary, link), NULL);
        const char *place =
            link->lock || call_site_function(&site) ? place_of_link(summary, link, arena) : "";
        /* At the end of the step, the place would read as that of the next thread. */
        placed =
            arena_printf(arena, *place ? "%s%s,%s, %s" : "%s%s%s %s", placed, who, place, does);
    }
    if (strlen(placed) <= LONGEST_SENTENCE)
        return placed;
    placed = arena_printf(arena, "%s%s%s", start, common_place(summary, incident, arena),
                          plain + strlen(start));
    return strlen(placed) <= LONGEST_SENTENCE ? placed : plain;
}

struct finding_text word_deadlock(const struct summary *summary, const struct finding *finding,
                                  struct arena *arena)
{
    const struct incident_row *incident = finding->incident;
    const char *places = "";
    bool timed = false;
    for (size_t i = 0; i < incident->link_count; i++) {
        const struct link *link = &incident->links[i];
        timed |= link->timed;
        if (i >= LINKS_SPELLED_OUT)
            continue;
        const char *site = place_of_link(summary, link, arena);
        places = arena_printf(arena, "%s%s (%d) waits%s. ", places, link->name, link->tid,
                              *site ? site : " without running");
    }
    const char *now =
        timed ? "Only a timeout will end it. Keep these stacks."
              : "It will not end by itself. Keep these stacks or a core (gcore), and restart.";
    return (struct finding_text){
        .summary = offer_behind(describe_cycle(summary, incident, arena), finding, arena),
        .evidence = arena_printf(arena, "%sTwo readings agree. %s", places,
                                 duration_of(summary, incident, arena)),
        .advice = arena_printf(arena, "%s Then %s", now, advice_for_cycle(incident))};
}

struct finding_text word_abandoned_lock(const struct summary *summary,
                                        const struct finding *finding, struct arena *arena)
{
    const char *label = describe_lock(finding->lock, arena);
    pid_t owner = finding->incident->owner;
    const struct frame *site = finding->lock->site.frame;
    bool in_language = site && site->language != LANGUAGE_NATIVE;
    return (struct finding_text){
        .subject = label,
        .summary =
            offer_behind(arena_printf(arena, "%s for %s%s, whose owner%s is gone",
                                      sentence_threads(finding->mean_threads, "wait", arena), label,
                                      describe_lock_site(finding->lock, arena),
                                      owner ? arena_printf(arena, ", thread %d,", owner) : ""),
                         finding, arena),
        .evidence = arena_printf(arena,
                                 "In two readings the lock named an owner that is no "
                                 "live thread of this process. %s",
                                 duration_of(summary, finding->incident, arena)),
        .advice =
            in_language
                ? "Nothing will release it. Look for a path, such as an exception, on which it is "
                  "taken and not released."
                : "Nothing will release it. Look for a return, exit or cancellation with the lock "
                  "held, or for a fork while another thread held it."};
}

static bool is_stuck(const struct wait_row *wait)
{
    return wait->in_incident;
}

struct finding_text word_stuck_process(const struct summary *summary, const struct finding *finding,
                                       struct arena *arena)
{
    const struct incident_row *incident = finding->incident;
    const char *who =
        summary->processes.len > 1 ? arena_printf(arena, "process %d", incident->owner) : "it";
    if (finding->figures.stuck.processes > 1)
        who = arena_printf(arena, "%s and %zu more", who, finding->figures.stuck.processes - 1);
    const char *places = describe_wait_places(summary, is_stuck, arena);
    if (finding->kind != FINDING_STUCK)
        return (struct finding_text){
            .summary = arena_printf(
                arena, "Only a signal can wake %s; cannot tell whether that is by design%s%s", who,
                places ? ": " : "", places ? places : ""),
            .evidence = "Each of its threads waits with no timeout, and a signal handler could end "
                        "one of those waits.",
            .advice = "If it should be working, it is stuck: look at the stacks for a lock or a "
                      "wake-up that never came."};
    const char *text = arena_printf(arena, "Stuck: no thread is left to wake %s%s%s", who,
                                    places ? "; " : "", places ? places : "");
    if (finding->lock)
        text = sentence_offer(text,
                              arena_printf(arena, "; the main lock is %s%s",
                                           describe_lock(finding->lock, arena),
                                           describe_chain(summary, finding->chain, text, arena)),
                              arena);
    return (struct finding_text){
        .summary = text,
        .evidence = arena_printf(arena,
                                 "Each of its threads waits for another, with no timeout, so only "
                                 "a signal could end this. %s",
                                 duration_of(summary, incident, arena)),
        .advice = "Keep these stacks or a core (gcore), and restart. Then look for a wake-up that "
                  "was sent "
                  "before its wait began, a lock or permit that was never released, or a task that "
                  "waits for its own pool."};
}

static struct finding_text word_reentry(const struct finding *finding, struct arena *arena)
{
    const struct inferred *inferred = finding->lock->inferred;
    const char *label = describe_lock(finding->lock, arena);
    const char *text = arena_printf(arena,
                                    "Signal handler %s waits for %s, which its own thread %s "
                                    "probably holds: it was interrupted in %s",
                                    describe_name(frame_name(inferred->handler, arena), arena),
                                    label, describe_thread(inferred->thread, arena),
                                    describe_name(frame_name(inferred->interrupted, arena), arena));
    if (finding->lock->threads.len > 1)
        text = sentence_offer(text,
                              arena_printf(arena, "; %s",
                                           sentence_count((double)finding->lock->threads.len - 1,
                                                          "more thread", "wait behind it", arena)),
                              arena);
    return (struct finding_text){
        .subject = label,
        .summary = text,
        .evidence =
            "That function is on the thread's stack twice: inside the handler, and outside it.",
        .advice = "It will not end by itself. A handler may call only async-signal-safe functions: "
                  "set a flag or "
                  "write to a pipe there, and do the rest outside."};
}

struct finding_text word_probable_deadlock(const struct summary *summary,
                                           const struct finding *finding, struct arena *arena)
{
    if (finding->lock->inferred && finding->lock->inferred->handler)
        return word_reentry(finding, arena);
    const char *text = "Probably a deadlock";
    size_t locks = 0;
    CHAIN_EACH (node, finding->chain) {
        if (node->id.kind != NODE_LOCK)
            continue;
        const struct lock_row *lock = node->id.subject;
        const char *step =
            arena_printf(arena, "%s %s for %s%s", locks ? "," : ":",
                         locks ? sentence_count(lock->waiters, "", NULL, arena)
                               : sentence_tasks(lock->waiters, lock->goroutines, "wait", arena),
                         describe_lock(lock, arena), describe_lock_site(lock, arena));
        text =
            locks++ ? sentence_offer(text, step, arena) : arena_printf(arena, "%s%s", text, step);
    }
    return (struct finding_text){
        .subject = describe_lock(finding->lock, arena),
        .summary = sentence_offer(text, "; each holder waits for the next lock", arena),
        .evidence = "No waiter has run in all this time. A lock that records no owner is taken to "
                    "be held by the "
                    "thread that is past it in the same function.",
        .advice = "Keep these stacks or a core (gcore), and restart. Then make every path take "
                  "these locks in one order."};
}
