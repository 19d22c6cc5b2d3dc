/* How a thread dump names threads. Results belong to `arena`. */
#pragma once

#include "threadtop/analysis/dump.h"

/* " in pid 4121" if the dump has several processes; else "". */
const char *dump_name_process(const struct summary *summary, const struct thread_row *row,
                              struct arena *arena);
/* "worker-1" tid 4133, and then the above. */
const char *dump_name_thread(const struct summary *summary, const struct thread_row *row,
                             struct arena *arena);

typedef VEC(const char *) dump_lines;

/* A line for each thread of a small group. In a large one, threads whose names differ only from
 * their first digit on share a line: "worker-*" (16) tids 4133-4140, 4150-4157. The caller frees
 * the list. */
dump_lines dump_name_members(const struct summary *summary, const struct dump_group *group,
                             struct arena *arena);
