/* Words for the findings that nothing is held up. They say where the threads are, so that even a
 * missed cause shows. */
#include "finding_forms.h"
#include "hot_code.h"
#include "threadtop/base/text.h"
#include "wait_wording.h"

#define SHOWN 0.05 /* the smallest figure that does not round to 0.0 */
/* A target that uses this share of its CPUs is limited by them. */
#define CPU_LIMITED 0.8
#define FEW_REQUESTS 0.5 /* at a time */

enum { LISTED_IDLE_WAITS = 4 };

static const char *list_idle_waits(const struct summary *summary, struct arena *arena)
{
    code_site_list kinds = {0};
    struct indexes index = {0};
    VEC_EACH (wait, summary->waits)
        if (wait_row_is_idle(*wait))
            code_sites_add(&kinds, &index, (*wait)->kind->id,
                           (struct code_site){.name = (*wait)->kind->label,
                                              .mean_threads = (*wait)->mean_threads});
    code_sites_sort(&kinds);
    const char *text = kinds.len ? "Waiting for work:" : "No thread waits for anything";
    for (size_t i = 0;
         i < kinds.len && i < LISTED_IDLE_WAITS && (!i || kinds.at[i].mean_threads >= SHOWN); i++)
        text = arena_printf(arena, "%s%s %.1f in %s", text, i ? "," : "", kinds.at[i].mean_threads,
                            kinds.at[i].name);
    text = arena_printf(arena, "%s.", text);
    VEC_FREE(kinds);
    indexes_free(&index);
    return text;
}

/* Trouble that would look like health in this target; NULL if none is known. */
static const char *blind_spot(const struct summary *summary)
{
    if (summary->missing_sources & MISSING_GOROUTINES)
        return "Goroutines that wait cannot be seen from outside: use Go's block profile.";
    VEC_EACH (wait, summary->waits)
        if (wait_wording_of((*wait)->kind)->blind_spot)
            return wait_wording_of((*wait)->kind)->blind_spot;
    if (summary->missing_sources & MISSING_PERF && summary->states[STATE_RUNNING] > 1)
        return "Without perf events, threads that spin on a lock look as if they worked.";
    return NULL;
}

/* "no request is waiting" or "3 requests are open"; NULL if it is no server, or its sockets
 * do not tell. */
static const char *describe_requests(const struct summary *summary, struct arena *arena)
{
    bool listens = false;
    double requests = 0, unjudged = 0;
    VEC_EACH (row, summary->demand) {
        listens |= row->kind == DEMAND_LISTENING;
        unjudged += row->unjudged;
        if (row->kind == DEMAND_UNACCEPTED || row->kind == DEMAND_UNREAD ||
            row->kind == DEMAND_UNANSWERED)
            requests += row->connections;
    }
    if (!listens || (requests < FEW_REQUESTS && unjudged >= FEW_REQUESTS))
        return NULL;
    return requests < FEW_REQUESTS ? "no request is waiting"
                                   : sentence_count(requests, "request", "are open", arena);
}

struct finding_text word_all_well(const struct summary *summary, const struct finding *finding,
                                  struct arena *arena)
{
    const char *nothing = summary->missing_sources & MISSING_GOROUTINES
                              ? "no thread (goroutines cannot be seen) is held up"
                              : "nothing is held up";
    double figure = finding->mean_threads;
    const char *function = describe_function(finding->site),
               *requests = describe_requests(summary, arena);
    struct finding_text text = {.subject = function, .evidence = list_idle_waits(summary, arena)};
    if (finding->kind == FINDING_IDLE) {
        bool blind = summary->missing_sources & MISSING_GOROUTINES;
        text.summary = arena_printf(arena, "Idle: %s", requests && !blind ? requests : nothing);
        text.advice = "If it should be busy, look at what sends it work, and at the stacks for a "
                      "wake-up that never came.";
    } else {
        text.summary = arena_printf(
            arena, "Uses %.1f of %.4g CPU%s%s, and %s", figure, summary->cpus,
            text_plural(summary->cpus),
            describe_hot_clause(summary, ", chiefly in ", finding->site, arena), nothing);
        text.advice =
            figure >= CPU_LIMITED * summary->cpus
                ? "It is limited by CPU: make its hot functions cheaper, or give it more CPUs."
                : "It has CPUs to spare: to go faster it needs more work at a time, or less sleep.";
        text.advice = advise_on_hot_code(summary, finding->site, text.advice);
    }
    const char *places = describe_wait_places(summary, wait_row_is_idle, arena);
    if (places)
        text.summary = sentence_offer(text.summary, arena_printf(arena, "; %s", places), arena);
    const char *caveat = blind_spot(summary);
    if (caveat)
        text.advice = arena_printf(arena, "%s %s", text.advice, caveat);
    return text;
}
