/* Decides which waits are for work to arrive, and what the others are held up by. */
#pragma once

#include "threadtop/analysis/summary.h"

/* Sets the idleness and cause of each wait and lock, and the idle share of each thread and state.
 * The summary must have its threads, locks and waits. */
void idleness_decide(struct summary *summary);
/* As decided for the summary's range; its kind's default if the wait has no time there. */
enum idleness idleness_of_wait(const struct summary *summary, const struct wait *wait);
