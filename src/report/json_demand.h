#pragma once

#include "threadtop/analysis/summary.h"

#include <jansson.h>

/* The value of the key `backlog`. */
json_t *demand_json(const struct summary *summary);
