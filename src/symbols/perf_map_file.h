/* Finds a process's perf map. Anyone may write in /tmp, so not every such file is believed. */
#pragma once

#include "threadtop/os/target.h"

/* Opens /tmp/perf-PID.map as the process sees it. Returns -1 unless it is a regular file on a local
 * file system, belongs to the process's user or to root, and was written since the process began.
 */
int perf_map_file_open(struct target *target);
