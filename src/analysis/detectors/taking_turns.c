/* Only one thread runs at a time, but not always the same one, as in make without -j. */
#include "../detection.h"

#include <math.h>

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
    VEC_EACH (row, summary->threads)
        if (thread_row_mean(row, STATE_RUNNING) >= NOTABLE_SHARE)
            VEC_PUSH(candidate->finding.tids, row->tid);
}
