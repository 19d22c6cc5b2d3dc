/* Words for the findings that nothing is held up. They say where the threads are, so that even a
 * missed cause shows. */
#include "finding_forms.h"
#include "hot_code.h"
#include "threadtop/base/text.h"
#include "wait_wording.h"

#include <math.h>

#define SHOWN 0.05 /* the smallest figure that does not round to 0.0 */
/* A target that uses this share of its CPUs is limited by them. */
#define CPU_LIMITED 0.8
#define SOME_WORK 0.003  /* CPUs; more than timers alone take */
#define FEW_REQUESTS 0.5 /* at a time */

enum { LISTED_IDLE_WAITS = 4 };

static const char *list_idle_waits(const struct summary *summary, struct arena *arena)
{
    code_site_list kinds = {0};
    struct indexes index = {0};
    VEC_EACH (wait, summary->waits)
        if (wait_row_is_idle(*wait))
            code_sites_add(&kinds, &index, hash_text(0, (*wait)->kind->label),
                           (struct code_site){.name = (*wait)->kind->label,
                                              .mean_threads = (*wait)->mean_threads});
    code_sites_sort(&kinds);
    const char *text = kinds.len ? "Waiting for work:" : "No thread waits for anything";
    for (size_t i = 0;
         i < kinds.len && i < LISTED_IDLE_WAITS && (!i || kinds.at[i].mean_threads >= SHOWN); i++)
        text = arena_printf(arena, "%s%s %s in %s", text, i ? "," : "",
                            sentence_count(kinds.at[i].mean_threads, "", NULL, arena),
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

/* What all the processes' sockets say together. */
struct sockets {
    bool listens;
    double requests, unjudged, oldest;
    const struct demand_row *quiet; /* the largest; may be NULL */
};

static struct sockets sum_sockets(const struct summary *summary)
{
    struct sockets sum = {0};
    VEC_EACH (row, summary->demand) {
        sum.listens |= row->kind == DEMAND_LISTENING;
        sum.unjudged += row->unjudged;
        sum.quiet = !sum.quiet && row->kind == DEMAND_QUIET ? row : sum.quiet;
        if (row->kind != DEMAND_UNACCEPTED && row->kind != DEMAND_UNREAD &&
            row->kind != DEMAND_UNANSWERED)
            continue;
        sum.requests += row->connections;
        sum.oldest = fmax(sum.oldest, row->oldest);
    }
    return sum;
}

/* NULL if its sockets do not tell. */
static const char *describe_sockets(const struct sockets *sockets, struct arena *arena)
{
    if (!sockets->listens)
        return sockets->quiet
                   ? arena_printf(arena, "nothing seems due from %s", sockets->quiet->address)
                   : NULL;
    if (sockets->requests < FEW_REQUESTS)
        return sockets->unjudged < FEW_REQUESTS ? "no connection has a request waiting" : NULL;
    const char *text = arena_printf(arena, "it keeps %s open",
                                    sentence_count(sockets->requests, "request", NULL, arena));
    return sockets->oldest < seconds_of(SLOT)
               ? text
               : arena_printf(arena, "%s, for up to %s", text,
                              sentence_duration(sockets->oldest, arena));
}

/* NULL if no waits of a language are hidden. */
static const char *hidden_waits(const struct summary *summary)
{
    static const struct {
        enum missing_source source;
        const char *what;
    } hidden[] = {{MISSING_GOROUTINES, "goroutines"},
                  {MISSING_JAVA, "Java's own locks"},
                  {MISSING_PYTHON, "Python's own locks"},
                  {MISSING_VIRTUAL_THREADS, "virtual threads"}};
    ARRAY_EACH (row, hidden)
        if (summary->missing_sources & row->source)
            return row->what;
    return NULL;
}

static const char *nothing_is_held_up(const struct summary *summary, struct arena *arena)
{
    const char *hidden = hidden_waits(summary);
    return hidden ? arena_printf(arena, "no thread (%s cannot be seen) is held up", hidden)
                  : "nothing is held up";
}

static struct finding_text word_idle(const struct summary *summary, struct arena *arena)
{
    struct sockets sockets = sum_sockets(summary);
    const char *state = hidden_waits(summary) ? NULL : describe_sockets(&sockets, arena);
    bool works = summary->states[STATE_RUNNING] >= SOME_WORK;
    struct finding_text text = {
        .summary = arena_printf(arena, "%s: %s", works ? "Nearly idle" : "Idle",
                                state ? state : nothing_is_held_up(summary, arena)),
        .advice = "If it should be busy, look at what sends it work, and "
                  "at the stacks for a wake-up that never came."};
    if (works)
        text.advice = "It does a little work between its waits. If it should do more, look at what "
                      "sends it work, or for a rate limit or a delay where it sleeps.";
    else if (sockets.quiet && !sockets.listens)
        text.advice =
            "A reply that has stalled halfway looks the same. If one is due, look at that server.";
    return text;
}

static struct finding_text word_healthy(const struct summary *summary,
                                        const struct finding *finding, struct arena *arena)
{
    const char *advice =
        "It has CPUs to spare: to go faster it needs more work at a time, or less sleep.";
    if (finding->mean_threads >= CPU_LIMITED * summary->cpus)
        advice = "It is limited by CPU: make its hot functions cheaper, or give it more CPUs.";
    else if (sum_sockets(summary).listens)
        advice = "It has CPUs to spare, and its clients set the pace.";
    return (struct finding_text){
        .subject = describe_function(finding->site),
        .summary = arena_printf(arena, "Uses %.1f of %.4g CPU%s%s, and %s", finding->mean_threads,
                                summary->cpus, text_plural(summary->cpus),
                                describe_hot_clause(summary, ", chiefly in ", finding->site, arena),
                                nothing_is_held_up(summary, arena)),
        .advice = advise_on_hot_code(summary, finding->site, advice)};
}

struct finding_text word_all_well(const struct summary *summary, const struct finding *finding,
                                  struct arena *arena)
{
    struct finding_text text = finding->kind == FINDING_IDLE
                                   ? word_idle(summary, arena)
                                   : word_healthy(summary, finding, arena);
    text.evidence = list_idle_waits(summary, arena);
    const char *pacer = finding->kind == FINDING_IDLE ? describe_pacer(summary, arena) : NULL;
    if (pacer)
        text.summary = sentence_offer(text.summary, arena_printf(arena, "; %s", pacer), arena);
    const char *places = describe_wait_places(summary, wait_row_is_idle, arena);
    if (places)
        text.summary = sentence_offer(text.summary, arena_printf(arena, "; %s", places), arena);
    const char *caveat = blind_spot(summary);
    if (caveat)
        text.advice = arena_printf(arena, "%s %s", text.advice, caveat);
    return text;
}
