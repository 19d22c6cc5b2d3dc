/* Time on atomic instructions, which grows when CPUs take turns with a cache line. */
#pragma once

#include "threadtop/analysis/code_sites.h"

/* The share of a hot function's time that goes on atomic instructions and fences; 0 for a site with
 * no frame. */
double code_sites_atomic_share(const struct summary *summary, struct code_site site);
