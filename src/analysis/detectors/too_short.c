/* The target ended too soon for any other finding. */
#include "../detection.h"

void detect_too_short(struct detection *detection)
{
    const struct summary *summary = detection->summary;
    if (!summary->too_short)
        return;
    struct candidate *candidate = detection_add(detection, FINDING_TOO_SHORT, FORM_TOO_SHORT, 0, 0);
    VEC_EACH (process, summary->processes)
        if (!process->exited && process != summary->processes.at)
            candidate->finding.process = process;
}
