/* Words for findings about groups of waits: slow ones and unclear ones. */
#include "finding_forms.h"
#include "wait_wording.h"

/* Of an aggregate, an example. */
static const char *target_of(const struct wait_row *wait, struct arena *arena)
{
    return wait->aggregate ? describe_resource(&wait->resource, arena)
                           : describe_wait_target(wait, arena);
}

/* " 2 in read, 0.5 in fsync". */
static const char *list_figures(const struct code_site *items, size_t count, struct arena *arena)
{
    const char *text = "";
    for (size_t i = 0; i < count; i++)
        text = arena_printf(arena, "%s%s %s in %s", text, i ? "," : "",
                            sentence_count(items[i].mean_threads, "", NULL, arena), items[i].name);
    return text;
}

static const char *evidence_for_waits(const struct finding *finding, struct arena *arena)
{
    const struct wait_figures *figures = &finding->figures.waits;
    const char *text = list_figures(figures->calls, figures->call_count, arena);
    if (finding->wait->wchan && finding->wait->syscall)
        text = arena_printf(arena, "%s; the main wait channel is %s", text, finding->wait->wchan);
    if (finding->site.frame && finding->kind != FINDING_STOPPED) {
        const char *site = frame_label(finding->site.frame, arena);
        /* Few are caught when the wait is for mmap_lock, which copying a stack needs too. */
        text = figures->with_site < finding->mean_threads / 2
                   ? arena_printf(arena, "%s. Few stacks were caught; the commonest is in %s", text,
                                  site)
                   : arena_printf(arena, "%s. %s in %s", text,
                                  sentence_tasks(finding->site.mean_threads, finding->goroutines,
                                                 "wait", arena),
                                  site);
    }
    return arena_printf(arena, "Mean %s:%s.", finding->goroutines ? "goroutines" : "threads", text);
}

/* NULL if all the waits are for one file, pipe or peer. */
static const char *other_targets(const struct finding *finding, struct arena *arena)
{
    const struct wait_figures *figures = &finding->figures.waits;
    enum resource_kind kind = finding->wait->resource.kind;
    const char *noun = resource_kind_is(kind, RESOURCE_IS_PIPE)     ? "other pipe"
                       : resource_kind_is(kind, RESOURCE_IS_SOCKET) ? "other peer"
                                                                    : "other file";
    if (figures->has_aggregate)
        return arena_printf(arena, "; likewise with many %ss", noun);
    if (figures->resources <= 1)
        return NULL;
    return arena_printf(arena, "; likewise with %s",
                        sentence_count((double)figures->resources - 1, noun, NULL, arena));
}

/* An event loop's wait says nothing by itself. */
static struct finding_text word_slow_peer(const struct summary *summary,
                                          const struct finding *finding, struct arena *arena)
{
    const struct wait_row *wait = finding->wait;
    const char *who =
        summary->processes.len > 1 && wait->members == 1 && wait->example && !wait->goroutines
            ? arena_printf(arena, "%s waits", describe_thread(wait->example, arena))
            : sentence_threads(wait->mean_threads, "wait", arena);
    return (struct finding_text){
        .subject = wait->demand->address,
        .summary = arena_printf(arena, "%s, while %s in %s", describe_demand(wait->demand, arena),
                                who, wait->kind->label),
        .evidence =
            arena_printf(arena, "Its sockets showed such requests in %.0f%% of the readings.",
                         wait->demand->share * 100),
        .advice = "Look at that server; ss -ti shows whether the network is at fault. A long poll "
                  "looks the same."};
}

struct finding_text word_slow_waits(const struct summary *summary, const struct finding *finding,
                                    struct arena *arena)
{
    const struct wait_row *top = finding->wait;
    if (top->demand && !(top->kind->flags & KIND_AWAITS_REPLY))
        return word_slow_peer(summary, finding, arena);
    struct wait_wording words = wait_wording_for_cause(top->kind, top->cause);
    const char *target = target_of(top, arena),
               *text =
                   sentence_tasks(finding->mean_threads, finding->goroutines, words.verb, arena);
    if (target && words.before_target) {
        /* Several processes have that end of the pipe. */
        bool guessed = !top->resource.name && !top->resource.peer.certain &&
                       resource_kind_is(top->resource.kind, RESOURCE_IS_PIPE);
        text = arena_printf(arena, "%s%s%s%s", text, words.before_target,
                            guessed ? "several processes, perhaps " : "", target);
        if (top->cause == CAUSE_FILE_LOCK && top->peer_varies && !top->inferred)
            text = arena_printf(arena, "%s and others in turn", text);
        /* A server that is watched is named by the chain. */
        const char *server = describe_server(&top->resource, arena);
        if (server && (top->inferred || !finding->chain || !finding->chain->next))
            text = arena_printf(arena, "%s, %s", text, server);
        text =
            arena_printf(arena, "%s%s", text, describe_chain(summary, finding->chain, text, arena));
        text = sentence_offer(text, other_targets(finding, arena), arena);
    } else if (top->syscall && finding->kind != FINDING_STOPPED) {
        text = arena_printf(arena, "%s, mostly in %s", text, finding->figures.waits.calls->name);
    }
    if (top->demand && top->demand->oldest >= seconds_of(SLOT))
        text = sentence_offer(text,
                              arena_printf(arena, "; a request has waited up to %s",
                                           sentence_duration(top->demand->oldest, arena)),
                              arena);
    bool sure_of_site = finding->figures.waits.with_site >= finding->mean_threads / 2;
    if (sure_of_site && call_site_function(&top->site) && finding->kind != FINDING_STOPPED)
        text = sentence_offer(
            text, arena_printf(arena, "; the call is%s", describe_in_site(&top->site, arena)),
            arena);
    return (struct finding_text){.subject = target,
                                 .summary = text,
                                 .evidence = evidence_for_waits(finding, arena),
                                 .advice = words.advice};
}

static const char *how_to_find_out(const struct finding *finding)
{
    unsigned missing_sources = finding->figures.waits.missing_sources;
    bool needs_wchan =
        missing_sources & MISSING_WCHAN && finding->wait->kind->state == STATE_UNKNOWN;
    if (missing_sources & MISSING_SYSCALL_OWNER || needs_wchan)
        return "Run threadtop with sudo to find out.";
    if (missing_sources & MISSING_SYSCALL_PTRACE)
        return "Run threadtop with sudo, or start the program with threadtop -- CMD, to find out.";
    if (missing_sources & (MISSING_STALLED | MISSING_SYMBOLS))
        return "The look-ups have not returned yet: watch for longer.";
    if (resource_peer_process(&finding->wait->resource) &&
        !(finding->chain && finding->chain->next))
        return "Watch that process too: add it to -p, or use --children.";
    return "The stacks show where the wait is. Say which it is with --idle-in or --held-in.";
}

static const char *where_they_wait(const struct finding *finding, struct arena *arena)
{
    const struct wait_row *top = finding->wait;
    if (finding->kind == FINDING_FUTEX_WAIT)
        return top->kind->id == WAIT_FUTEX ? "are blocked in futexes"
                                           : describe_waiting(top, arena);
    const char *place = top->kind->state != STATE_UNKNOWN ? top->kind->label : top->wchan;
    if (!place)
        return "are blocked";
    const char *target = target_of(top, arena);
    return arena_printf(arena, "wait in %s%s%s%s", place, target ? " for " : "",
                        target ? target : "", finding->figures.waits.mixed ? " and elsewhere" : "");
}

static const char *what_is_unclear(const struct finding *finding)
{
    if (finding->wait->idleness == IDLENESS_HELD_UP)
        return "cannot tell what for";
    if (finding->figures.waits.missing_sources & (MISSING_SYSCALL_OWNER | MISSING_SYSCALL_PTRACE))
        return "permissions hide whether that is idle or held up";
    return "cannot tell whether that is idle or held up";
}

struct finding_text word_unclear_waits(const struct summary *summary, const struct finding *finding,
                                       struct arena *arena)
{
    struct finding_text text = {.subject = target_of(finding->wait, arena),
                                .evidence = evidence_for_waits(finding, arena)};
    if (finding->wait->kind->id == WAIT_GAP) {
        text.summary = arena_printf(
            arena, "No samples were taken for %.1f s; cannot tell what %s waited for",
            summary->gap_seconds, sentence_threads(finding->mean_threads, NULL, arena));
        text.advice = "Look at the time before or after the gap, or watch again.";
    } else {
        const struct wait_row *top = finding->wait;
        const char *who = sentence_tasks(finding->mean_threads, finding->goroutines,
                                         where_they_wait(finding, arena), arena);
        text.summary = arena_printf(arena, "%s%s; %s", who, describe_in_site(&top->site, arena),
                                    what_is_unclear(finding));
        if (top->demand)
            text.summary = sentence_offer(
                text.summary, arena_printf(arena, ": %s", describe_demand(top->demand, arena)),
                arena);
        if (top->inferred)
            text.summary = sentence_offer(
                text.summary,
                arena_printf(arena, ";%s",
                             describe_chain(summary, finding->chain, text.summary, arena) + 1),
                arena);
        text.advice = how_to_find_out(finding);
    }
    return text;
}
