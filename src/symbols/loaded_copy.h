/* Rebuilds what a process has loaded of a file that cannot be opened: the vDSO, a deleted library,
 * or a file on a stalled mount. */
#pragma once

#include "threadtop/os/target.h"

/* Fills in `file` with a memfd of at most `limit` bytes. Of a file that is `stalled`, or on
 * FUSE or a network file system, only pages that are in the process's memory already are read. */
void loaded_copy(struct target *target, const struct mapping *mapping, bool stalled, uint64_t limit,
                 struct opened_file *file);
