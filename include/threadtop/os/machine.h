/* The whole machine's CPU use and load, through libproc2. */
#pragma once

#include "threadtop/evidence/sample.h"

struct machine {
    struct stat_info *stat; /* NULL if /proc/stat is hidden */
};

void machine_open(struct machine *machine);
void machine_close(struct machine *machine);
struct machine_sample machine_read(struct machine *machine);
