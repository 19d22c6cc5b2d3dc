/* Finds the file whose missing symbols hide the most. */
#pragma once

#include "threadtop/analysis/summary.h"

/* A frame with no symbol in that file; NULL if the code that runs or is held up has names. */
const struct frame *unnamed_code_largest(const struct summary *summary);
