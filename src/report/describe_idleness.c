/* Words for the evidence by which a wait counts as idle or held up. */
#include "sentence.h"
#include "threadtop/base/text.h"
#include "threadtop/report/describe.h"

static const char *by_kind(const struct wait_row *wait, struct arena *arena)
{
    if (wait->idleness == IDLENESS_UNCLEAR)
        return "no evidence either way";
    if (wait_row_is_idle(wait) && !(wait->kind->flags & KIND_AMBIGUOUS))
        return "a known wait for work";
    return arena_printf(arena, "usual for %s, and nothing contradicts it", wait->kind->label);
}

static const char *hint(const struct wait_row *wait, struct arena *arena)
{
    if (wait->site.in_request)
        return "its place in a request";
    if (wait->site.hinted_by)
        return arena_printf(arena, "the name %s", frame_name(wait->site.hinted_by, arena));
    return wait->kind->cause == CAUSE_RESOURCE ? wait->kind->label
                                               : "its place below the pool's loop";
}

const char *describe_demand(const struct demand_row *row, struct arena *arena)
{
    static const struct {
        const char *noun, *predicate;
    } words[DEMAND_KINDS] = {
        [DEMAND_UNACCEPTED] = {"connection", "wait to be accepted on"},
        [DEMAND_UNREAD] = {"request", "wait to be read on"},
        [DEMAND_UNANSWERED] = {"request", "have no answer on"},
        [DEMAND_OUTSTANDING] = {"request", "wait for an answer from"},
    };
    const char *text =
        sentence_count(row->connections, words[row->kind].noun, words[row->kind].predicate, arena);
    text = arena_printf(arena, "%s %s", text, row->address ? row->address : "a socket");
    if (row->oldest < seconds_of(SLOT))
        return text;
    return arena_printf(arena, "%s, for up to %s", text, sentence_duration(row->oldest, arena));
}

static const char *option_of(const struct user_rule *rule)
{
    return rule->idleness == IDLENESS_IDLE ? "--idle-in" : "--held-in";
}

const char *describe_user_rule(const struct user_rule *rule, struct arena *arena)
{
    return arena_printf(arena, "%s %s", option_of(rule), text_shell_word(rule->glob, arena));
}

const char *describe_idleness(enum idleness idleness)
{
    static const char *const words[] = {
        [IDLENESS_UNCLEAR] = "unclear", [IDLENESS_HELD_UP] = "held up", [IDLENESS_IDLE] = "idle"};
    return words[idleness];
}

static const char *brief_evidence(const struct wait_row *wait)
{
    switch (wait->because) {
    case BECAUSE_USER:
        return "your rule";
    case BECAUSE_CHAIN:
        return "behind idle";
    case BECAUSE_AWAITED:
        return "blocks others";
    case BECAUSE_STUCK:
        return "no waker";
    case BECAUSE_SIGNAL_ONLY:
        return "signal only";
    case BECAUSE_NOTHING_DUE:
        return "nothing due";
    case BECAUSE_OUTSTANDING:
        return "reply due";
    case BECAUSE_BACKLOG:
        return "clients wait";
    case BECAUSE_QUICK:
        return "quick peer";
    case BECAUSE_NO_REQUESTS:
        return "no clients";
    case BECAUSE_AT_REST:
        return "lone thread";
    case BECAUSE_NOBODY_WORKS:
        return "nobody works";
    case BECAUSE_PACED:
        return "others busy";
    case BECAUSE_BETWEEN_QUEUES:
        return "its waker";
    case BECAUSE_NAME:
        return "function name";
    case BECAUSE_PLACE:
        return "its stack";
    case BECAUSE_REQUEST:
        return "in a request";
    case BECAUSE_CONFIRMED:
        return "in mid-task";
    case BECAUSE_KIND:
        break;
    }
    if (wait->idleness == IDLENESS_UNCLEAR)
        return "no evidence";
    return wait->kind->flags & KIND_AMBIGUOUS ? "assumed" : "its type";
}

const char *describe_because_briefly(const struct wait_row *wait, struct arena *arena)
{
    return arena_printf(arena, "%s: %s", describe_idleness(wait->idleness), brief_evidence(wait));
}

const char *describe_because(const struct wait_row *wait, struct arena *arena)
{
    switch (wait->because) {
    case BECAUSE_USER:
        return arena_printf(arena, "%s %s", option_of(wait->site.user_rule),
                            wait->site.user_rule->glob);
    case BECAUSE_CHAIN:
        return "it waits behind a thread that waits for work";
    case BECAUSE_AWAITED:
        return "other threads are held up behind it";
    case BECAUSE_STUCK:
        return "nothing can wake it";
    case BECAUSE_SIGNAL_ONLY:
        return "only a signal can wake it, and it handles some";
    case BECAUSE_NOTHING_DUE:
        return "no request awaits a reply from that peer";
    case BECAUSE_OUTSTANDING:
    case BECAUSE_BACKLOG:
        return describe_demand(wait->demand, arena);
    case BECAUSE_QUICK:
        return "its peer answers within half a second";
    case BECAUSE_NO_REQUESTS:
        return "the process listens, and no client waits";
    case BECAUSE_AT_REST:
        return "one thread that rests while the others go on";
    case BECAUSE_NOBODY_WORKS:
        return "no thread is at work on what it waits for";
    case BECAUSE_PACED:
        return "it is ahead of threads that are busy";
    case BECAUSE_BETWEEN_QUEUES:
        return "its waker sleeps and wakes two groups in step, as a slow stage between two queues "
               "does";
    case BECAUSE_NAME:
    case BECAUSE_PLACE:
    case BECAUSE_REQUEST:
        return arena_printf(arena, wait_row_is_idle(wait) ? "%s" : "only a hint: %s",
                            hint(wait, arena));
    case BECAUSE_CONFIRMED:
        if (wait->site.in_request && !wait->inferred && !wait_row_has_turnover(wait))
            return hint(wait, arena);
        return arena_printf(arena, "%s, and %s", hint(wait, arena),
                            wait->inferred && wait->inferred->traced
                                ? "other threads keep waking it"
                            : wait->inferred              ? "other threads are past it"
                            : wait_row_has_turnover(wait) ? "its threads keep coming back"
                                                          : "its place in a task");
    case BECAUSE_KIND:
        break;
    }
    return by_kind(wait, arena);
}
