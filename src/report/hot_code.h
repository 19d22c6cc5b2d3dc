/* Words for the code that CPU time goes on. Results are constants, or belong to the summary or to
 * `arena`. */
#pragma once

#include "threadtop/analysis/summary.h"

/* "crunch", "libz.so.1, under deflate", "the kernel"; NULL for a site of all zeros. */
const char *describe_hot_code(struct code_site site, struct arena *arena);
/* ", 93% of it on atomic instructions", to follow the site's name; "" if they take little. */
const char *describe_atomics(const struct summary *summary, struct code_site site,
                             struct arena *arena);
/* What to do about those instructions; NULL if they take little. */
const char *advise_on_atomics(const struct summary *summary, struct code_site site);
