/* Words for findings about work that piles up: behind a queue or a resource, at a socket, or as
 * threads. */
#include "finding_forms.h"
#include "hot_code.h"
#include "wait_wording.h"

static const char *verb_of(const struct wait_row *wait)
{
    const char *verb = wait_wording_of(wait->kind)->verb;
    if (verb)
        return verb;
    if (wait->cause == CAUSE_FULL_QUEUE)
        return wait_wording_for_cause(wait->kind, wait->cause).verb;

    return wait->kind->state == STATE_SLEEP || wait_kind_is_sleep(wait->kind)
               ? "are asleep in mid-task"
               : "wait in mid-task";
}

struct finding_text word_blocked_tasks(const struct summary *summary, const struct finding *finding,
                                       struct arena *arena)
{
    const struct wait_row *wait = finding->wait;
    const char *text = arena_printf(
        arena, "%s%s",
        sentence_tasks(finding->mean_threads, finding->goroutines, verb_of(wait), arena),
        describe_in_site(&wait->site, arena));
    text = arena_printf(arena, "%s%s", text, describe_chain(summary, finding->chain, text, arena));
    if (wait->demand)
        text = sentence_offer(
            text, arena_printf(arena, "; %s", describe_demand(wait->demand, arena)), arena);
    const char *function = call_site_function(&wait->site);
    const char *advice = wait_wording_for_cause(wait->kind, wait->cause).advice;
    return (struct finding_text){
        .subject = describe_site_name(&wait->site, arena),
        .summary = text,
        .evidence = arena_printf(arena, "The wait is in %s. Signs that it is held up: %s.",
                                 describe_wait(wait, arena), describe_because(wait, arena)),
        .advice = function && wait->because == BECAUSE_CONFIRMED
                      ? arena_printf(arena, "%s If this is a wait for work, say so with --idle-in.",
                                     advice)
                      : advice};
}

static const char *what_it_does(const struct summary *summary, const struct finding *finding,
                                struct arena *arena)
{
    const struct wait_row *wait = finding->wait;
    const char *function = describe_hot_code(finding->site, arena);
    if (finding->figures.backlog.busy)
        return function ? arena_printf(arena, "it is busy in %s", function) : "it is busy";
    if (!wait) {
        const char *places = describe_wait_places(summary, wait_row_is_idle, arena);
        return places ? places : "it does nothing";
    }
    const char *text =
        sentence_tasks(wait->mean_threads, wait->goroutines, describe_waiting(wait, arena), arena);
    return arena_printf(arena, "%s%s", text, describe_in_site(&wait->site, arena));
}

struct finding_text word_backlog(const struct summary *summary, const struct finding *finding,
                                 struct arena *arena)
{
    const struct demand_row *clients = &finding->figures.backlog.clients;
    struct finding_text text = {
        .subject = clients->address,
        .summary = arena_printf(arena, "%s, while %s", describe_demand(clients, arena),
                                what_it_does(summary, finding, arena)),
        .evidence =
            arena_printf(arena, "Its sockets showed such clients in %.0f%% of the readings.",
                         clients->share * 100),
        .advice = "Nothing is free to serve them. Take that wait out of the event loop, or shorten "
                  "it, or "
                  "add workers."};
    if (finding->kind == FINDING_UNKNOWN_WAIT) {
        text.summary = arena_printf(arena, "Cannot tell whether it is idle: %s", text.summary);
        text.advice =
            "If clients are meant to wait, as in a long poll, nothing is wrong. Otherwise one of "
            "those waits is in the middle of a request: look at the stacks.";
    } else if (finding->figures.backlog.over_limit) {
        text.summary = arena_printf(arena, "%s: it has reached its limit of open files",
                                    describe_demand(clients, arena));
        text.advice = arena_printf(arena,
                                   "Look in /proc/%d/fd for descriptors that it fails to close. If "
                                   "it needs them all, raise the limit (ulimit -n, LimitNOFILE).",
                                   clients->pid);
    } else if (finding->figures.backlog.busy) {
        text.advice = "It has more work than it gets through. Make that code cheaper, or run it on "
                      "more threads.";
    } else if (!finding->wait) {
        text.advice = "No thread takes them on. Check its limits on connections and descriptors, "
                      "and its log.";
    }
    return text;
}

struct finding_text word_thread_growth(const struct summary *summary, const struct finding *finding,
                                       struct arena *arena)
{
    const struct wait_row *wait = finding->wait;
    double threads = finding->figures.growth.threads;
    return (struct finding_text){
        .subject = describe_site_name(&wait->site, arena),
        .summary =
            arena_printf(arena, "Threads pile up: %s a second, to %zu; the new ones %s%s",
                         sentence_count(threads / summary->seconds, "more thread", NULL, arena),
                         summary->live_threads, describe_waiting(wait, arena),
                         describe_in_site(&wait->site, arena)),
        .evidence = arena_printf(
            arena,
            "Their number rose by %.0f in %.1f s, and the new threads have stayed in their wait.",
            threads, summary->seconds),
        .advice = "Find what should end them, or use a pool of a fixed size. A pool that is still "
                  "filling "
                  "up looks the same."};
}
