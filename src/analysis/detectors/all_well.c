/* Nothing is held up: the target is either working or idle. */
#include "../detection.h"

#define IDLE_CPUS 0.05 /* a target that uses less is idle */

void detect_all_well(struct detection *detection)
{
    const struct summary *summary = detection->summary;
    double running = summary->states[STATE_RUNNING];
    if (detection_holds(detection, FINDING_HEALTHY, 0, running, IDLE_CPUS)) {
        struct candidate *candidate =
            detection_add(detection, FINDING_HEALTHY, FORM_ALL_WELL, 0, running);
        candidate->finding.site = code_sites_leader(&summary->hotspots, running);
        return;
    }
    double idle = 0;
    for (enum state state = 0; state < STATES; state++)
        idle += summary->idle[state];
    detection_add(detection, FINDING_IDLE, FORM_ALL_WELL, 0, idle);
}
