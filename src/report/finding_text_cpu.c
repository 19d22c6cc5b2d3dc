/* Words for findings about CPU time: why threads wait for it, and what it goes on. */
#include "finding_forms.h"
#include "hot_code.h"
#include "threadtop/base/text.h"

#include <math.h>

#define SHOWN_QUEUE 0.1 /* mean threads; fewer are not mentioned */
/* A throttled process that uses less than this share of its quota is told why that can be. */
#define WHOLE_QUOTA 0.85

struct finding_text word_kernel_cpu(const struct summary *summary, const struct finding *finding,
                                    struct arena *arena)
{
    double cpus = finding->figures.kernel_cpu.cpus, queued = finding->figures.kernel_cpu.queued;
    double running = summary->states[STATE_RUNNING];
    const char *caller = finding->site.name, *hint = "";
    const struct wait_row *io = finding->figures.kernel_cpu.io;
    const struct code_site *second = finding->figures.kernel_cpu.second_site;
    if (io)
        hint = arena_printf(arena, "; the same threads also wait: %s",
                            describe_wait_and_site(io, arena));
    else if (caller)
        hint = arena_printf(arena, "; the rest is mostly in %s%s%s",
                            describe_hot_code(finding->site, arena), second ? " and " : "",
                            second ? describe_hot_code(*second, arena) : "");
    return (struct finding_text){
        .subject = caller,
        .summary = arena_printf(arena, "Busy, but in the kernel: %s that it uses%s",
                                sentence_part_of_cpus(cpus, running, arena), hint),
        .evidence = arena_printf(
            arena, "%.0f%% of its CPU time is system time%s.", 100 * cpus / running,
            queued < SHOWN_QUEUE
                ? ""
                : arena_printf(arena, ", and %s",
                               sentence_count(queued, "more thread", "queue behind that", arena))),
        .advice = "Look for a loop that yields or polls, a lock that changes hands very often, "
                  "many small reads or writes, or page faults on fresh memory. `perf top` shows "
                  "which kernel code it is."};
}

struct finding_text word_quota(const struct summary *summary, const struct finding *finding,
                               struct arena *arena)
{
    double quota = finding->figures.quota.cpus, running = finding->figures.quota.running;
    return (struct finding_text){
        .summary = arena_printf(arena, "%s for a CPU: the cgroup's quota of %.4g CPU%s runs out",
                                sentence_threads(finding->mean_threads, "wait", arena), quota,
                                text_plural(quota)),
        .evidence =
            arena_printf(arena, "Throttled in %.0f%% of the periods. It uses %.2f CPUs%s.",
                         finding->figures.quota.throttled * 100, running,
                         running < WHOLE_QUOTA * quota
                             ? ", so it comes in bursts or shares the quota with other processes"
                             : ""),
        .advice = "Raise the limit (cpu.max, docker --cpus, Kubernetes limits.cpu), or size the "
                  "pools for the quota and not for the host's CPUs."};
}

/* "3.7 threads want to run and 1 is running". */
static const char *describe_demand_for_cpus(double running, double queued, struct arena *arena)
{
    return arena_printf(arena, "%s and %s",
                        sentence_threads(running + queued, "want to run", arena),
                        sentence_count(running, "", "are running", arena));
}

struct finding_text word_affinity(const struct summary *summary, const struct finding *finding,
                                  struct arena *arena)
{
    double running = finding->figures.affinity.running;
    return (struct finding_text){
        .summary =
            arena_printf(arena, "%s for a CPU: the affinity allows only %d of the machine's %d",
                         sentence_threads(finding->mean_threads, "wait", arena),
                         finding->figures.affinity.cpus, summary->machine_cpus),
        .evidence = arena_printf(
            arena, "On that set of CPUs, %s.",
            describe_demand_for_cpus(running, finding->figures.affinity.queued, arena)),
        .advice = "Widen the affinity (taskset -ap, the cpuset, systemd's CPUAffinity), or run "
                  "fewer threads."};
}

struct finding_text word_saturation(const struct summary *summary, const struct finding *finding,
                                    struct arena *arena)
{
    const char *cause = "more CPU time is wanted than there is";
    const char *advice = "It is limited by CPU: more threads only queue. Make its hot functions "
                         "cheaper, or add CPUs.";
    switch (finding->figures.saturation.cause) {
    case SATURATED_BY_OWN_WORK:
        cause = summary->affinity_cpus == 1
                    ? "its own work fills the one CPU"
                    : arena_printf(arena, "its own work fills all %d", summary->affinity_cpus);
        cause = arena_printf(arena, "%s%s", cause,
                             describe_hot_clause(summary, ", chiefly in ", finding->site, arena));
        advice = advise_on_hot_code(summary, finding->site, advice);
        break;
    case SATURATED_BY_HYPERVISOR:
        cause = arena_printf(arena, "the hypervisor takes %s away",
                             sentence_cpus(summary->machine_steal, arena));
        advice =
            "The host is overcommitted, or the instance is out of CPU credit. Move or resize it.";
        break;
    case SATURATED_BY_OTHERS:
        cause = arena_printf(arena, "other processes use %s of the machine's %d",
                             sentence_count(finding->figures.saturation.others, "", NULL, arena),
                             summary->machine_cpus);
        advice = "Find them with top. Move them or lower their priority (renice, cpu.weight).";
        break;
    case SATURATED_IN_BURSTS:
        cause = "CPUs are free on average, but not when its threads wake";
        advice = "Many threads wake at once, or a limit that cannot be seen from here applies. "
                 "Wake fewer at a time, and check the quota of the container's parents.";
        break;
    case SATURATED_FOR_UNKNOWN_REASON:
        break;
    }
    double running = summary->states[STATE_RUNNING];
    return (struct finding_text){
        .subject = describe_function(finding->site),
        .summary = arena_printf(arena, "%s for a CPU: %s",
                                sentence_threads(finding->mean_threads, "wait", arena), cause),
        .evidence =
            arena_printf(arena, "%s, on %s.",
                         describe_demand_for_cpus(running, summary->states[STATE_RUNNABLE], arena),
                         sentence_cpus(summary->affinity_cpus, arena)),
        .advice = advice};
}

struct finding_text word_one_thread(const struct summary *summary, const struct finding *finding,
                                    struct arena *arena)
{
    const char *function = describe_function(finding->site);
    double others = fmax(summary->states[STATE_RUNNING] - finding->mean_threads, 0);
    const struct pacer_row *pacer = &summary->pacer;
    const char *followers =
        pacer->root && pacer->root->thread == finding->thread
            ? arena_printf(arena, ", and %s",
                           sentence_threads(pacer->mean_threads, "wait for it", arena))
            : "";
    return (struct finding_text){
        .subject = function ? function : finding->thread->name,
        .summary = arena_printf(
            arena, "One thread, %s, does nearly all the work%s%s; it may use %.4g CPUs",
            describe_thread(finding->thread, arena),
            describe_hot_clause(summary, ", in ", finding->site, arena), followers, summary->cpus),
        .evidence = arena_printf(
            arena, "Thread %d runs %.0f%% of the time; all others together use %.2f CPUs.",
            finding->thread->tid, finding->mean_threads * 100, others),
        .advice = advise_on_hot_code(
            summary, finding->site,
            "More CPUs or threads will not help. Make what this thread runs cheaper, or "
            "share it out.")};
}

struct finding_text word_taking_turns(const struct summary *summary, const struct finding *finding,
                                      struct arena *arena)
{
    struct finding_text text = {
        .subject = describe_function(finding->site),
        .evidence = arena_printf(arena, "Exactly one thread was running %.0f%% of the time.",
                                 summary->concurrency.at[1] * 100)};
    if (thread_row_mean(&summary->short_lived, STATE_RUNNING) > finding->mean_threads / 2) {
        text.summary = arena_printf(
            arena,
            "Short-lived threads or processes take turns: only one runs at a time%s; "
            "it may use %.4g CPUs",
            describe_hot_clause(summary, ", chiefly in ", finding->site, arena), summary->cpus);
        text.advice =
            "Each is started when the one before has ended. Start independent ones together.";
        return text;
    }
    if (finding->process) {
        text.subject = finding->process->name;
        text.summary = arena_printf(
            arena,
            "Processes take turns: only one runs at a time, chiefly %s; it may use %.4g CPUs",
            finding->process->name, summary->cpus);
        text.advice = "Each process waits for the one before. Start independent ones together. If "
                      "that has been asked for, look for a chain of dependencies between them.";
        return text;
    }
    text.summary = arena_printf(
        arena, "Threads take turns: only one runs at a time%s; it may use %.4g CPUs",
        describe_hot_clause(summary, ", chiefly in ", finding->site, arena), summary->cpus);
    text.advice = "Each thread waits for the one before, and the waits show where. Keep several "
                  "jobs in flight, or do the work outside the lock that they share.";
    return text;
}
