/* The lines that head both the screen and the report. */
#pragma once

#include "threadtop/report/table.h"

/* Who is watched, for how long and at what cost. `period` is "last 5 s" or the like; `status`, if
 * not NULL, is shown prominently. */
void header_title(const struct canvas *canvas, const char *period, const char *status);
/* With `with_graph`, the rest of the line is a graph of the recent past. */
void header_parallelism(const struct canvas *canvas, bool with_graph);
void header_states(const struct canvas *canvas);
/* The CPUs that the target may use, and what else is using them. */
void header_machine(const struct canvas *canvas);
/* As many of the busiest wait channels as fit on a line. */
void header_wait_channels(const struct canvas *canvas);
void header_concurrency(const struct canvas *canvas);
/* The first finding, cut only past `most` lines. Within `usual` lines, others that fit whole, and a
 * count of the rest. Returns the number of lines. */
int header_findings(const struct canvas *canvas, int usual, int most);
/* Each source that could not be read, in full. */
void header_missing(const struct canvas *canvas);
