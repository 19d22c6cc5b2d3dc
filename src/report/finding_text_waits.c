/* Words for findings about groups of waits: slow ones, unclear ones and idle ones. */
#include "finding_forms.h"
#include "threadtop/base/text.h"
#include "wait_wording.h"

#define SHOWN 0.05 /* the smallest figure that does not round to 0.0 */
/* A target that uses this share of its CPUs is limited by them. */
#define CPU_LIMITED 0.8

enum { LISTED_IDLE_WAITS = 4 };

/* Of an aggregate, an example. */
static const char *target_of(const struct wait_row *wait, struct arena *arena)
{
    return wait->aggregate ? describe_resource(&wait->resource, arena)
                           : describe_wait_target(wait, arena);
}

/* " 2.0 in read, 0.5 in fsync". */
static const char *list_figures(const struct code_site *items, size_t count, struct arena *arena)
{
    const char *text = "";
    for (size_t i = 0; i < count; i++)
        text = arena_printf(arena, "%s%s %.1f in %s", text, i ? "," : "", items[i].mean_threads,
                            items[i].name);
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
                   : arena_printf(arena, "%s. %.1f wait in %s", text, finding->site.mean_threads,
                                  site);
    }
    return arena_printf(arena, "Mean threads:%s.", text);
}

static const char *other_targets(const struct wait_figures *figures, struct arena *arena)
{
    if (figures->has_aggregate)
        return ", and many others";
    if (figures->resources <= 1)
        return "";
    size_t others = figures->resources - 1;
    return arena_printf(arena, ", and %zu other%s", others, text_plural((double)others));
}

struct finding_text word_slow_waits(const struct summary *summary, const struct finding *finding,
                                    struct arena *arena)
{
    const struct wait_row *top = finding->wait;
    struct wait_wording words = wait_wording_for_cause(top->kind, top->cause);
    const char *target = target_of(top, arena), *rest = "";
    if (target && words.before_target)
        rest = arena_printf(arena, "%s%s%s%s", words.before_target, target,
                            describe_chain(summary, finding->chain, arena),
                            other_targets(&finding->figures.waits, arena));
    else if (top->syscall && finding->kind != FINDING_STOPPED)
        rest = arena_printf(arena, ", mostly in %s", finding->figures.waits.calls->name);
    return (struct finding_text){.subject = target,
                                 .summary = arena_printf(arena, "%.1f threads %s%s",
                                                         finding->mean_threads, words.verb, rest),
                                 .evidence = evidence_for_waits(finding, arena),
                                 .advice = words.advice};
}

static const char *how_to_find_out(unsigned missing_sources)
{
    if (missing_sources & MISSING_SYSCALL_OWNER)
        return "Run threadtop with sudo to find out.";
    if (missing_sources & MISSING_SYSCALL_PTRACE)
        return "Run threadtop with sudo, or start the program with threadtop -- CMD, to find out.";
    if (missing_sources & (MISSING_STALLED | MISSING_SYMBOLS))
        return "The look at them has not come back yet: watch for longer.";
    return "Their stacks show what they wait in.";
}

static const char *where_they_wait(const struct finding *finding, struct arena *arena)
{
    const struct wait_row *top = finding->wait;
    if (finding->kind == FINDING_FUTEX_WAIT)
        return "are blocked in futexes";
    const char *place = top->kind->state != STATE_UNKNOWN ? top->kind->label : top->wchan;
    if (!place)
        return "are blocked";
    return arena_printf(arena, "wait in %s%s", place,
                        finding->figures.waits.mixed ? " and elsewhere" : "");
}

static const char *what_is_unclear(const struct finding *finding)
{
    if (finding->wait->idleness == IDLENESS_HELD_UP)
        return "cannot tell what for";
    if (finding->figures.waits.missing_sources & (MISSING_SYSCALL_OWNER | MISSING_SYSCALL_PTRACE))
        return "permissions hide whether they are idle or held up";
    return "cannot tell whether they are idle or held up";
}

struct finding_text word_unclear_waits(const struct summary *summary, const struct finding *finding,
                                       struct arena *arena)
{
    struct finding_text text = {.subject = target_of(finding->wait, arena),
                                .evidence = evidence_for_waits(finding, arena)};
    if (finding->wait->kind->id == WAIT_GAP) {
        text.summary = arena_printf(
            arena, "No samples were taken for %.1f s; cannot tell what %.1f threads waited for",
            summary->gap_seconds, finding->mean_threads);
        text.advice = "Look at the time before or after the gap, or watch again.";
    } else {
        text.summary = arena_printf(arena, "%.1f threads %s; %s", finding->mean_threads,
                                    where_they_wait(finding, arena), what_is_unclear(finding));
        text.advice = how_to_find_out(finding->figures.waits.missing_sources);
    }
    return text;
}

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
    size_t count = 0;
    while (count < kinds.len && count < LISTED_IDLE_WAITS &&
           (!count || kinds.at[count].mean_threads >= SHOWN))
        count++;
    const char *text =
        count ? arena_printf(arena, "Waiting for work:%s.", list_figures(kinds.at, count, arena))
              : "No thread waits for anything.";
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

struct finding_text word_all_well(const struct summary *summary, const struct finding *finding,
                                  struct arena *arena)
{
    const char *nothing = summary->missing_sources & MISSING_GOROUTINES
                              ? "no thread (goroutines cannot be seen)"
                              : "nothing";
    double figure = finding->mean_threads;
    struct finding_text text = {.subject = describe_function(finding->site),
                                .evidence = list_idle_waits(summary, arena)};
    if (finding->kind == FINDING_IDLE) {
        text.summary = arena_printf(arena, "Idle: %.0f thread%s for work, and %s is held up",
                                    figure, figure < 1.5 ? " waits" : "s wait", nothing);
        text.advice = "If it should be busy, look at what sends it work, and at the stacks for a "
                      "wake-up that never came.";
    } else {
        text.summary = arena_printf(arena, "Uses %.1f of %.4g CPU%s, and %s is held up", figure,
                                    summary->cpus, text_plural(summary->cpus), nothing);
        text.advice =
            figure >= CPU_LIMITED * summary->cpus
                ? "It is limited by CPU: make its hot functions cheaper, or give it more CPUs."
                : "It has CPUs to spare: to go faster it needs more work at a time, or less sleep.";
    }
    const char *caveat = blind_spot(summary);
    if (caveat)
        text.advice = arena_printf(arena, "%s %s", text.advice, caveat);
    return text;
}
