/* Waits that are not known to be idle, and have no known cause. */
#include "../wait_group.h"

/* They may not matter, so it takes more of them than of waits that do. */
#define MIN_UNCLEAR 0.25

static void add_group(struct detection *detection, enum wait_cause cause, enum finding_kind kind)
{
    struct wait_group group = {.cause = cause};
    double mean_threads = wait_group_mean_threads(detection->summary, &group);
    if (!detection_holds(detection, kind, 0, mean_threads, MIN_UNCLEAR))
        return;
    struct candidate *candidate =
        detection_add(detection, kind, FORM_UNCLEAR_WAITS, 0, mean_threads);
    candidate->finding.figures.waits =
        wait_group_describe(detection->summary, &group, &candidate->finding);
}

void detect_unclear_waits(struct detection *detection)
{
    add_group(detection, CAUSE_UNKNOWN_FUTEX, FINDING_FUTEX_WAIT);
    add_group(detection, CAUSE_NONE, FINDING_UNKNOWN_WAIT);
}
