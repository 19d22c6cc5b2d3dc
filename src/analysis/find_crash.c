/* Findings about a process that is dumping core, or a command that a signal has killed. */
#include "threadtop/analysis/builder.h"

#include "threadtop/base/text.h"

#include <math.h>
#include <signal.h>

/* A descendant's dump is a finding if it takes this share of the time: test suites crash on
 * purpose. */
#define NOTABLE_DUMP 0.1

static const char *advice_for(int signal, bool dumped)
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

/* Returns the name of the thread that wrote the dump; NULL for the main one, or none. */
static const char *add_threads(struct builder *builder, struct finding *finding,
                               const struct watched_process *process)
{
    const char *dumper = NULL;
    VEC_EACH (row, builder->summary->threads) {
        if (row->pid != process->pid)
            continue;
        VEC_PUSH(finding->tids, row->tid);
        finding->mean_threads += row->mean_threads;
        if (row->tid == process->dump.tid && row->tid != row->pid)
            dumper = row->name;
    }
    finding->rank = finding->mean_threads;
    return dumper;
}

/* `signal` may be 0 if it is not known. */
static void add_crash(struct builder *builder, const struct watched_process *process, int signal)
{
    struct summary *summary = builder->summary;
    const struct core_dump *dump = &process->dump;
    struct finding *finding = finding_add(builder, FINDING_CRASHED, (uint64_t)process->pid, 0);
    const char *dumper = add_threads(builder, finding, process);
    const char *cause = signal ? text_signal(signal, &summary->arena) : "a signal";
    bool dumping = dump->tid && (!process->gone || dump->range.to > summary->range.to);
    finding->subject = signal ? cause : NULL;
    finding->summary =
        SAY(builder,
            dumping ? "%s (pid %d) has crashed with %s%s%s, and is dumping core"
                    : "%s (pid %d) died of %s%s%s",
            process->name, process->pid, cause, dumper ? " in thread " : "", dumper ? dumper : "");
    double seconds = seconds_of((dumping ? summary->range.to : dump->range.to) - dump->range.from);
    if (dumping)
        finding->evidence = SAY(
            builder, "The dump has taken %.1f s or more. It ends when that is written.", seconds);
    else if (dump->tid && seconds >= seconds_of(SLOT))
        finding->evidence = SAY(builder, "Writing its core dump took %.1f s or more.", seconds);
    else
        finding->evidence = "That is the status that it ended with.";
    finding->advice = advice_for(signal, dump->tid);
}

/* The seconds of the range in which it was dumping core; below 0 if it never was. */
static double dump_seconds(const struct watched_process *process, struct range range)
{
    const struct core_dump *dump = &process->dump;
    if (!dump->tid)
        return -1;
    return fmin(seconds_of(dump->range.to), seconds_of(range.to)) -
           fmax(seconds_of(dump->range.from), seconds_of(range.from));
}

static bool has_notable_dump(const struct watched_process *process, struct range range)
{
    return dump_seconds(process, range) >=
           (process->root ? 0 : NOTABLE_DUMP * range_seconds(range));
}

bool cpu_goes_on_core_dumps(const struct builder *builder)
{
    const struct summary *summary = builder->summary;
    double seconds = 0;
    VEC_EACH (process, builder->history->processes)
        seconds += fmax(dump_seconds(*process, summary->range), 0);
    return seconds > summary->states[STATE_RUNNING] * summary->seconds / 2;
}

void find_crashes(struct builder *builder)
{
    const struct summary *summary = builder->summary;
    const struct history *history = builder->history;
    VEC_EACH (entry, history->processes) {
        const struct watched_process *process = *entry;
        bool is_command = entry == history->processes.at && summary->command.phase == COMMAND_ENDED;
        /* A user who ends a command with Ctrl-C wants to know what limited it until then. */
        if (is_command && summary->command.signal && !summary->command.interrupted)
            add_crash(builder, process, summary->command.signal);
        else if (has_notable_dump(process, summary->range))
            add_crash(builder, process, process->dump.signal);
    }
}
