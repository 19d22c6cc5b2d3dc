/* When to read a process's title again. Only a process that runs can change it. */
#pragma once

#include "threadtop/base/clock.h"

#include <stdbool.h>

/* All zeros is for a process that has not been read. */
struct title_schedule {
    bool has_read;
    nanos read_at, read_cpu; /* the time of the last read, and the process's CPU time then */
    nanos cpu;               /* at the last sample */
    bool ran;                /* between the last two samples */
    unsigned misses;         /* reads in a row that found no title */
};

/* Call it for each sample, with the process's CPU time. */
void title_schedule_observe(struct title_schedule *schedule, nanos cpu);
/* Whether a read is due. If so, it is taken to be made now. */
bool title_schedule_take(struct title_schedule *schedule, nanos now);
void title_schedule_record_result(struct title_schedule *schedule, bool has_title);
