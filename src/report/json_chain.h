/* A finding's chain in JSON. */
#pragma once

#include "threadtop/analysis/summary.h"

#include <jansson.h>

/* The steps from the finding's waiters to their root; empty if it is about no wait. */
json_t *chain_json(const struct summary *summary, const struct finding *finding,
                   struct arena *arena);
