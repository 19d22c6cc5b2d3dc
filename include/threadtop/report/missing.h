/* Words for the evidence that could not be read. The caller frees each list. */
#pragma once

#include "threadtop/analysis/summary.h"

struct missing {
    const char *source; /* its name in JSON */
    const char *why;    /* with the remedy */
    const char *brief;  /* the same for the screen, in a few words */
    bool root_helps;
};
typedef VEC(struct missing) missing_list;

/* The most important first. */
missing_list missing_of_summary(const struct summary *summary, struct arena *arena);
/* The same and then, with no `brief`, what is not worth a line of the screen. */
missing_list missing_in_full(const struct summary *summary, struct arena *arena);
/* The command that watches the same processes as root. `program` is how threadtop is called under
 * sudo, or NULL for its plain name. */
const char *missing_command(const struct summary *summary, const char *program,
                            struct arena *arena);
/* For one process's enum missing_source flags. */
missing_list missing_of_sources(unsigned missing_sources);
