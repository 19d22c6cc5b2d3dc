/* Folds the threads of a pool, such as worker-1, worker-2, ..., into one row. */
#pragma once

#include "threadtop/report/tables.h"

/* The new rows are made in `arena`. With `only_idle`, a thread keeps its row unless it is idle or
 * has exited. */
void pools_fold(row_list *rows, bool only_idle, struct arena *arena);
