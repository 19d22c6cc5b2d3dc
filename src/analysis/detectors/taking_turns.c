/* Only one thread runs at a time, but not always the same one, as in make without -j. */
#include "../detection.h"

#include <math.h>
#include <string.h>

/* If the turns are taken by processes, one of the program that runs most; else NULL. */
static const struct process_row *leading_program(const struct summary *summary)
{
    code_site_list programs = {0};
    struct indexes index = {0};
    const struct thread_row *top = NULL;
    VEC_EACH (row, summary->threads) {
        if (row->cpu_seconds <= 0)
            continue;
        top = !top || row->cpu_seconds > top->cpu_seconds ? row : top;
        code_sites_add(&programs, &index, hash_text(0, row->process->name),
                       (struct code_site){.name = row->process->name,
                                          .mean_threads = thread_row_mean(row, STATE_RUNNING)});
    }
    const char *name = code_sites_largest(&programs).name;
    VEC_FREE(programs);
    indexes_free(&index);
    if (!top)
        return NULL;

    const struct process_row *leader = NULL;
    double in_top_process = 0, total = 0;
    VEC_EACH (row, summary->threads) {
        if (row->cpu_seconds <= 0)
            continue;
        total += row->cpu_seconds;
        in_top_process += row->process == top->process ? row->cpu_seconds : 0;
        leader = strcmp(row->process->name, name) == 0 ? row->process : leader;
    }
    return in_top_process < SERIAL_SHARE * total ? leader : NULL;
}

void detect_taking_turns(struct detection *detection)
{
    const struct summary *summary = detection->summary;
    double running = summary->states[STATE_RUNNING];
    if (summary->cpus < 1 + FREE_CPU || summary->concurrency.len < 2 ||
        running * SERIAL_SHARE > 1 ||
        !detection_holds(detection, FINDING_SERIAL, 0, fmin(summary->concurrency.at[1], running),
                         SERIAL_BUSY))
        return;
    struct candidate *candidate =
        detection_add(detection, FINDING_SERIAL, FORM_TAKING_TURNS, 0, running);
    candidate->finding.site = code_sites_leader(&summary->hotspots, running);
    candidate->finding.process = leading_program(summary);
    VEC_EACH (row, summary->threads)
        if (thread_row_mean(row, STATE_RUNNING) >= NOTABLE_SHARE)
            VEC_PUSH(candidate->finding.tids, row->tid);
}
