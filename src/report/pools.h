/* Folds the threads of a pool, such as worker-1, worker-2, ..., into one row. */
#pragma once

#include "threadtop/evidence/title.h"
#include "threadtop/report/tables.h"

/* A thread's name with its last run of digits replaced by a star. */
void pools_name(const char *name, char pool[TITLE_SIZE]);

/* The new rows are made in `arena`. With `only_idle`, a thread keeps its row unless it is idle or
 * has exited. */
void pools_fold(row_list *rows, bool only_idle, struct arena *arena);
