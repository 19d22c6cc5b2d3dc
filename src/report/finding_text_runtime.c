/* Words for findings about a language's runtime: its garbage collector and its scheduler. */
#include "finding_forms.h"
#include "hot_code.h"
#include "threadtop/base/text.h"

#include <math.h>

#define SHOWN_PAUSE 0.05 /* share of the time */
#define SHOWN_FIGURE 0.1
/* A target that uses this share of its CPUs is limited by them. */
#define CPU_LIMITED 0.85

static const char *advice_for_gc(const struct finding *finding)
{
    if (finding->process->goroutines)
        return "It allocates fast, or its live heap is close to GOMEMLIMIT. GODEBUG=gctrace=1 "
               "shows "
               "which. Allocate less, or raise GOGC or the limit.";
    if (!isnan(finding->process->gc_pause_share))
        return "It allocates fast, or its live objects nearly fill the heap: jstat -gcutil shows "
               "which. Raise -Xmx, or find what keeps them with jmap -histo.";
    return "It makes many objects, or keeps many alive. Make fewer, or collect less often: in "
           "Python, with gc.set_threshold() or gc.freeze().";
}

struct finding_text word_gc(const struct summary *summary, const struct finding *finding,
                            struct arena *arena)
{
    double paused = finding->process->gc_pause_share, cpus = finding->figures.gc.cpus;
    const char *text =
        summary->processes.len > 1
            ? arena_printf(arena, "The garbage collector of process %d", finding->process->pid)
            : "The garbage collector";
    const char *joint = "";
    if (paused >= SHOWN_PAUSE) {
        text =
            arena_printf(arena, "%s stops the program for %.0f%% of the time", text, paused * 100);
        joint = ", and";
    }
    if (cpus >= SHOWN_FIGURE) {
        text = arena_printf(arena, "%s%s takes %s that it uses", text, joint,
                            sentence_part_of_cpus(cpus, finding->figures.gc.running, arena));
        joint = ", and";
    }
    if (finding->figures.gc.waiting >= SHOWN_FIGURE)
        text = arena_printf(
            arena, "%s%s holds up %s", text, joint,
            sentence_tasks(finding->figures.gc.waiting, finding->goroutines, NULL, arena));
    return (struct finding_text){
        .subject = "garbage collection",
        .summary = sentence_offer(
            text,
            describe_hot_clause(summary, "; its own work is chiefly in ", finding->site, arena),
            arena),
        .evidence =
            isnan(paused)
                ? "The stacks of its CPU samples and waits are in the collector's code."
                : arena_printf(arena, "By the runtime's own counters, pauses took %s of %s.",
                               sentence_duration(paused * summary->seconds, arena),
                               sentence_duration(summary->seconds, arena)),
        .advice = advice_for_gc(finding)};
}

struct finding_text word_runnable_goroutines(const struct summary *summary,
                                             const struct finding *finding, struct arena *arena)
{
    double running = finding->figures.runnable_goroutines.running;
    bool full = running >= CPU_LIMITED * summary->cpus;
    return (struct finding_text){
        .subject = describe_function(finding->site),
        .summary =
            arena_printf(arena, "%s for a CPU: it uses %.1f of %.4g CPU%s%s",
                         sentence_tasks(finding->mean_threads, true, "wait", arena), running,
                         summary->cpus, text_plural(summary->cpus),
                         describe_hot_clause(summary, ", chiefly in ", finding->site, arena)),
        .evidence = arena_printf(arena, "Several were runnable for %.0f%% of the time.",
                                 finding->process->queueing_share * 100),
        .advice = full ? "It is limited by CPU: more goroutines only queue. Make its hot functions "
                         "cheaper, or add CPUs."
                       : "Go runs at most GOMAXPROCS goroutines at once. Raise that, unless other "
                         "processes take the remaining CPUs."};
}
