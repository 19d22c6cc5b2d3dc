/* Keeps the titles of the watched processes (evidence/title.h) up to date. Reading one takes the
 * target's mmap_lock, so a worker does it, and the result comes with a later sample. */
#pragma once

#include "threadtop/evidence/sample.h"

struct titles;

struct titles *titles_new(void);
/* Does not wait for a read that is blocked. */
void titles_free(struct titles *titles);

/* Sets the title of each process in the sample. They are valid until the next call. */
void titles_annotate(struct titles *titles, struct sample *sample);
/* The worker's CPU time so far. */
nanos titles_cpu(const struct titles *titles);
