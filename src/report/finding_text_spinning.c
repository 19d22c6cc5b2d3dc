/* Words for findings about CPU time that goes on waiting. */
#include "finding_forms.h"
#include "hot_code.h"
#include "threadtop/runtime/rules/waiting_code.h"

#include <math.h>

#define NO_WORK 0.05 /* CPUs */

struct finding_text word_spinning(const struct summary *summary, const struct finding *finding,
                                  struct arena *arena)
{
    const struct frame *site = finding->site.frame;
    double locking = finding->figures.spinning.locking;
    return (struct finding_text){
        .subject = site ? frame_label(site, arena) : NULL,
        .summary =
            arena_printf(arena, "Busy, but fighting over a lock: it spends %s in use on locking%s",
                         sentence_part_of_cpus(locking, summary->states[STATE_RUNNING], arena),
                         describe_in_frame(site, arena)),
        .evidence =
            arena_printf(arena,
                         "%.0f%% of its time in user space is in locking code. Threads spin, "
                         "or find the lock free again before they can sleep.",
                         100 * locking / finding->figures.spinning.sampled),
        .advice = "More CPUs or threads will not help. Take the lock less often: work in batches, "
                  "or give each thread its own data."};
}

/* "in a wait loop in await_flag", "on sched_yield, under take_job". */
static const char *describe_loop(struct code_site site, struct arena *arena)
{
    if (runtime_is_openmp(site.frame)) {
        site.name = "the OpenMP runtime";
        return arena_printf(arena, "in %s", describe_hot_code(site, arena));
    }
    if (!site.caller) /* with no symbol, the offset is all there is to go by */
        site.name = frame_name(site.frame, arena);
    const char *place = describe_hot_code(site, arena);
    switch (runtime_waiting_code(site.frame)) {
    case WAITING_CODE_YIELD:
        return arena_printf(arena, "on %s", place);
    case WAITING_CODE_POLL:
        return arena_printf(arena, "on %s, which returns at once", place);
    case WAITING_CODE_NONE:
        break;
    }
    return arena_printf(arena, "in a wait loop in %s", place);
}

/* What the rest of the target does. */
static const char *describe_meanwhile(const struct summary *summary, const struct finding *finding,
                                      struct arena *arena)
{
    const char *work = describe_hot_code(finding->figures.busy_waiting.work, arena);
    if (finding->thread)
        return arena_printf(arena, ", while thread %s works alone%s%s",
                            describe_thread(finding->thread, arena), work ? " in " : "",
                            work ? work : "");
    if (finding->figures.busy_waiting.working < NO_WORK)
        return ", and no other thread is busy";
    return arena_printf(arena, ": waiting takes %s in use",
                        sentence_part_of_cpus(finding->figures.busy_waiting.spinning,
                                              summary->states[STATE_RUNNING], arena));
}

static const char *advise_on_loop(const struct finding *finding)
{
    const struct frame *frame = finding->site.frame;
    if (runtime_is_openmp(frame))
        return finding->thread
                   ? "The team waits through a serial part, or for one thread's share of a loop. "
                     "Run that part in parallel, or share the loop out evenly. "
                     "OMP_WAIT_POLICY=passive frees the CPUs, but gains no speed."
                   : "The team waits at barriers or between parallel regions. Make the regions "
                     "longer and even (schedule(dynamic)), and run no more threads than CPUs. "
                     "OMP_WAIT_POLICY=passive frees the CPUs.";
    if (runtime_waiting_code(frame) == WAITING_CODE_POLL)
        return "Its timeout is zero, or a descriptor is always ready and is never served. Unless "
               "it polls on purpose, for latency, let the call block.";
    if (finding->figures.busy_waiting.endless && !finding->thread)
        return "What it waits for has not come. Look for a flag or spin lock that was left set, or "
               "at the thread that should change it. If it only waits for work, let it sleep.";
    return "Speed up what it waits for. Unless it spins on purpose, for latency, let it sleep on a "
           "mutex or a condition variable after a short spin.";
}

struct finding_text word_busy_waiting(const struct summary *summary, const struct finding *finding,
                                      struct arena *arena)
{
    size_t count = finding->tids.len;
    const char *who =
        count ? sentence_threads((double)count, "spin", arena) : "Short-lived threads spin";
    double spinning = finding->figures.busy_waiting.spinning;
    const struct frame *caller = finding->site.caller;
    bool is_call = runtime_waiting_code(finding->site.frame) != WAITING_CODE_NONE;
    return (struct finding_text){
        .subject = is_call && caller ? caller->function : finding->site.name,
        .summary = arena_printf(arena, "%s %s%s", who, describe_loop(finding->site, arena),
                                describe_meanwhile(summary, finding, arena)),
        .evidence = arena_printf(
            arena, "%.2f CPUs go on waiting without sleeping, and %.2f on work.%s", spinning,
            fmax(finding->figures.busy_waiting.working, 0),
            finding->figures.busy_waiting.endless ? " A thread did nothing else the whole time."
                                                  : ""),
        .advice = advise_on_loop(finding)};
}
