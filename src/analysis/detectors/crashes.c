/* A process that dumps core, or a command that a signal has killed. */
#include "../detection.h"

/* A descendant's dump is a finding if it takes this share of the time: test suites crash on
 * purpose. */
#define NOTABLE_DUMP 0.1

/* `signal` may be 0 if it is not known. */
static void add_crash(struct detection *detection, const struct process_row *process, int signal)
{
    const struct summary *summary = detection->summary;
    const struct core_dump *dump = &process->dump;
    struct candidate *candidate =
        detection_add(detection, FINDING_CRASHED, FORM_CRASH, (uint64_t)process->pid, 0);
    struct finding *finding = &candidate->finding;
    VEC_EACH (row, summary->threads) {
        if (row->process != process)
            continue;
        VEC_PUSH(finding->tids, row->tid);
        finding->mean_threads += row->mean_threads;
        if (row->tid == dump->tid)
            finding->thread = row;
    }
    finding->rank = finding->mean_threads;
    finding->process = process;
    bool dumping = dump->tid && (!process->exited || dump->range.to > summary->range.to);
    finding->figures.crash.signal = signal;
    finding->figures.crash.dumped = dump->tid != 0;
    finding->figures.crash.dumping = dumping;
    finding->figures.crash.dump_seconds =
        seconds_of((dumping ? summary->range.to : dump->range.to) - dump->range.from);
}

static bool has_notable_dump(const struct process_row *process, struct range range)
{
    double min = process->root ? 0 : NOTABLE_DUMP * range_seconds(range);
    return process->dump.tid && range_overlap(process->dump.range, range) >= min;
}

void detect_crashes(struct detection *detection)
{
    const struct summary *summary = detection->summary;
    const struct command_sample *command = &summary->command;
    VEC_EACH (process, summary->processes) {
        bool is_command = process == summary->processes.at && command->phase == COMMAND_ENDED;
        /* A user who ends a command with Ctrl-C wants to know what limited it until then. */
        if (is_command && command->signal && !command->interrupted)
            add_crash(detection, process, command->signal);
        else if (has_notable_dump(process, summary->range))
            add_crash(detection, process, process->dump.signal);
    }
}
