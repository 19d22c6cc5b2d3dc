/* Words for findings about CPU time that goes on waiting. */
#include "finding_forms.h"

struct finding_text word_spinning(const struct summary *summary, const struct finding *finding,
                                  struct arena *arena)
{
    const struct frame *site = finding->site.frame;
    double locking = finding->figures.spinning.locking;
    return (struct finding_text){
        .subject = site ? frame_label(site, arena) : NULL,
        .summary = arena_printf(
            arena, "Busy, but fighting over a lock: %.1f of its %.1f CPUs go on locking%s", locking,
            summary->states[STATE_RUNNING], describe_in_frame(site, arena)),
        .evidence = arena_printf(arena,
                                 "%.0f%% of its time in user space is in locking code. They spin, "
                                 "or find the lock free again before they can sleep.",
                                 100 * locking / finding->figures.spinning.sampled),
        .advice = "More CPUs or threads will not help. Take the lock less often: work in batches, "
                  "or give each thread its own data."};
}

struct finding_text word_busy_waiting(const struct summary *summary, const struct finding *finding,
                                      struct arena *arena)
{
    return (struct finding_text){0};
}
