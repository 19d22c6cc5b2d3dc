/* The `goroutines` of the JSON report. */
#pragma once

#include "threadtop/analysis/summary.h"
#include "threadtop/base/json.h"

/* null if no process's goroutines have been read. */
json_t *goroutines_json(const struct summary *summary, struct arena *arena);
