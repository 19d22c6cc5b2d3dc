/* The phases of a report's range, under a graph of its parallelism. */
#pragma once

#include "threadtop/report/table.h"

/* Puts nothing for a steady run, and otherwise begins with an empty line. */
void phase_list_put(const struct canvas *canvas);
