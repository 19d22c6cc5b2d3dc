/* Words for the code that CPU time goes on. Results are constants, or belong to the summary or to
 * `arena`. */
#pragma once

#include "threadtop/analysis/summary.h"

/* "crunch", "libz.so.1, under deflate", "the kernel"; NULL for a site of all zeros. */
const char *describe_hot_code(struct code_site site, struct arena *arena);
/* `lead`, the site, and how much of its time goes on atomic instructions if that is notable; "" for
 * a site of all zeros. */
const char *describe_hot_clause(const struct summary *summary, const char *lead,
                                struct code_site site, struct arena *arena);
/* What to do about those instructions; `otherwise` if they take little. */
const char *advise_on_hot_code(const struct summary *summary, struct code_site site,
                               const char *otherwise);
