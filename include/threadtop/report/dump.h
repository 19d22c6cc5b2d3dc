/* The text of --dump. Write errors are left in the FILE for the caller. */
#pragma once

#include "threadtop/report/report.h"

/* Of the history's latest sample. `then_exited` says that the target was gone by the next one. */
void report_dump(FILE *file, const struct history *history, const struct listing *listing,
                 bool then_exited);
