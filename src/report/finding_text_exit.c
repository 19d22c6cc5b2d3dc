/* Words for findings about how the target ended. */
#include "finding_forms.h"
#include "threadtop/base/text.h"

#include <math.h>
#include <signal.h>

static const char *advice_for_signal(int signal, bool dumped)
{
    if (signal == SIGKILL)
        return "Find what sent it: dmesg shows whether the kernel did, for lack of memory.";
    if (signal == SIGPIPE)
        return "It wrote to a pipe or socket whose reader had gone.";
    bool own_fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGILL ||
                     signal == SIGFPE || signal == SIGABRT || signal == SIGTRAP;
    if (dumped || own_fault)
        return "Open the core in gdb. coredumpctl or kernel.core_pattern says where it goes, and "
               "ulimit -c whether one is written.";
    return "Find what sent the signal, or the limit that it stands for (ulimit -a).";
}

static const char *evidence_for_crash(const struct finding *finding, struct arena *arena)
{
    double seconds = finding->figures.crash.dump_seconds;
    if (finding->figures.crash.dumping)
        return arena_printf(
            arena, "The dump has taken %.1f s or more. It ends when that is written.", seconds);
    if (finding->figures.crash.dumped && seconds >= seconds_of(SLOT))
        return arena_printf(arena, "Writing its core dump took %.1f s or more.", seconds);
    return "That is the status that it ended with.";
}

struct finding_text word_crash(const struct summary *summary, const struct finding *finding,
                               struct arena *arena)
{
    const struct process_row *process = finding->process;
    const struct thread_row *dumper = finding->thread;
    int signal = finding->figures.crash.signal;
    const char *name = signal ? text_signal(signal, arena) : NULL;
    const char *where = dumper && dumper->tid != process->pid
                            ? arena_printf(arena, " in thread %s", describe_thread(dumper, arena))
                            : "";
    return (struct finding_text){
        .subject = name,
        .summary = arena_printf(arena,
                                finding->figures.crash.dumping
                                    ? "%s (pid %d) has crashed with %s%s, and is dumping core"
                                    : "%s (pid %d) died of %s%s",
                                process->name, process->pid, name ? name : "a signal", where),
        .evidence = evidence_for_crash(finding, arena),
        .advice = advice_for_signal(signal, finding->figures.crash.dumped)};
}

struct finding_text word_too_short(const struct summary *summary, const struct finding *finding,
                                   struct arena *arena)
{
    double samples = summary->seconds > 0 ? round(summary->sample_hz * summary->seconds) : 0;
    const struct process_row *left = finding->process;
    return (struct finding_text){
        .summary = arena_printf(arena, "It ended after %.3f s, too soon to tell what limits it",
                                summary->seconds),
        .evidence =
            arena_printf(arena, "There was time for %.0f sample%s.", samples, text_plural(samples)),
        .advice =
            left ? arena_printf(arena,
                                "It has left %s running, as a daemon does: watch that with -p %d.",
                                left->name, left->pid)
                 : "Give it more work, or sample faster: --rate 1000 --max-overhead 100."};
}
