/* Sums a set of waits into one finding. For detectors. */
#pragma once

#include "detection.h"

/* The waits that have this cause in the range. Those that are idle, or part of an incident, belong
 * to no group. */
struct wait_group {
    enum wait_cause cause;
    bool (*excludes)(const void *context, const struct wait_row *wait); /* may be NULL */
    const void *context;
};

double wait_group_mean_threads(const struct summary *summary, const struct wait_group *group);
/* Sets the finding's tids, wait, chain and site, and returns the group's figures. The group must
 * not be empty. */
struct wait_figures wait_group_describe(const struct summary *summary,
                                        const struct wait_group *group, struct finding *finding);
