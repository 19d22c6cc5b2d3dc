/* Says how to get names for JIT code, where their lack matters. */
#pragma once

#include "threadtop/analysis/summary.h"

/* The reason and the remedy, for an entry of `missing`; NULL if there is nothing to say. */
const char *jit_hint(const struct summary *summary);
