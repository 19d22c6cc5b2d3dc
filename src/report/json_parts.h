/* Values that several parts of the JSON report have. */
#pragma once

#include "threadtop/analysis/summary.h"
#include "threadtop/base/json.h"

/* null for 0. */
json_t *id_json(pid_t id);
/* null if it is unclear, or `wait` is NULL. */
json_t *idle_json(const struct wait_row *wait);
/* `frame` may be NULL. */
json_t *place_json(const char *name, const struct frame *frame);
json_t *site_json(const struct call_site *site, struct arena *arena);
