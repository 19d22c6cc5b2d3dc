/* One entry of a thread dump: who, their state, wait and locks, and their stack. */
#pragma once

#include "threadtop/analysis/dump.h"
#include "threadtop/report/table.h"

/* "held up", "running". */
const char *dump_rank_name(enum dump_rank rank);
void dump_group_put(const struct canvas *canvas, const struct dump_group *group);
