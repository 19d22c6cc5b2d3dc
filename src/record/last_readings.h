/* The last reading of each process's runtime, for a replay that starts in the middle. A process
 * that does not run is not read again, so that reading may be long before the start. */
#pragma once

#include "threadtop/evidence/sample.h"

/* All zeros is empty. */
struct last_readings {
    struct map by_pid;
};

/* Keeps a copy of the sample's readings, and forgets those of the processes that have gone. */
void last_readings_update(struct last_readings *readings, const struct sample *sample);
/* Replaces the sample's readings with all that are kept. They stay valid until the next call. */
void last_readings_put(const struct last_readings *readings, struct sample *sample);
void last_readings_free(struct last_readings *readings);
