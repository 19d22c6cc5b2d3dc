#include "finding_forms.h"

#include <assert.h>

static form_function *const forms[FINDING_FORMS] = {
    [FORM_CRASH] = word_crash,
    [FORM_DEADLOCK] = word_deadlock,
    [FORM_ABANDONED_LOCK] = word_abandoned_lock,
    [FORM_ONE_LOCK] = word_one_lock,
    [FORM_MANY_LOCKS] = word_many_locks,
    [FORM_STUCK_PROCESS] = word_stuck_process,
    [FORM_PROBABLE_DEADLOCK] = word_probable_deadlock,
    [FORM_BLOCKED_TASKS] = word_blocked_tasks,
    [FORM_BACKLOG] = word_backlog,
    [FORM_THREAD_GROWTH] = word_thread_growth,
    [FORM_SPINNING] = word_spinning,
    [FORM_BUSY_WAITING] = word_busy_waiting,
    [FORM_SLOW_WAITS] = word_slow_waits,
    [FORM_UNCLEAR_WAITS] = word_unclear_waits,
    [FORM_KERNEL_CPU] = word_kernel_cpu,
    [FORM_QUOTA] = word_quota,
    [FORM_AFFINITY] = word_affinity,
    [FORM_SATURATION] = word_saturation,
    [FORM_RUNNABLE_GOROUTINES] = word_runnable_goroutines,
    [FORM_GC] = word_gc,
    [FORM_ONE_THREAD] = word_one_thread,
    [FORM_TAKING_TURNS] = word_taking_turns,
    [FORM_TOO_SHORT] = word_too_short,
    [FORM_ALL_WELL] = word_all_well,
};

struct finding_text finding_text(const struct summary *summary, const struct finding *finding,
                                 struct arena *arena)
{
    assert(forms[finding->form]);
    struct finding_text text = forms[finding->form](summary, finding, arena);
    text.summary = sentence_fit(text.summary, arena);
    if (finding->elsewhere > 0)
        text.summary = sentence_offer(
            text.summary,
            arena_printf(arena, "; %s",
                         sentence_more(finding->elsewhere, "wait likewise elsewhere", arena)),
            arena);
    if (finding->suspect_lock) {
        text.summary =
            sentence_fit(arena_printf(arena, "%s, perhaps in a fight over %s", text.summary,
                                      describe_lock(finding->suspect_lock, arena)),
                         arena);
        text.advice = arena_printf(arena,
                                   "There is no profile to tell locking from work. If that lock is "
                                   "taken very often, take it less often. Otherwise: %s",
                                   text.advice);
    }
    if (finding->knock_on.lock)
        text.summary = sentence_offer(
            text.summary,
            arena_printf(arena, "; this holds up %s more behind %s",
                         sentence_count(finding->knock_on.mean_threads, "", NULL, arena),
                         describe_lock(finding->knock_on.lock, arena)),
            arena);
    return text;
}

/* A phase keeps no summary, since that of a large process takes megabytes. */
struct finding_text finding_text_of_phase(const struct history *history,
                                          const struct summary *whole, const struct phase *phase,
                                          struct arena *arena)
{
    bool is_whole = phase->range.from == whole->range.from && phase->range.to == whole->range.to;
    struct summary *own = is_whole ? NULL : summary_new(history, phase->range, NULL);
    const struct summary *summary = own ? own : whole;
    struct finding_text text = finding_text(summary, summary->findings.at, arena);
    text = (struct finding_text){.summary = arena_strdup(arena, text.summary),
                                 .subject = arena_strdup(arena, text.subject)};
    summary_free(own);
    return text;
}
