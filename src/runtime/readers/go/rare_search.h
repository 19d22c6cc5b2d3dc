/* Searches a long list of goroutines for the few that differ from the sample. It reads only each g,
 * which costs far less than a stack, and so covers the list sooner than the samples do. */
#pragma once

#include "goroutines.h"

enum { RARE_SEARCH_SIZE = 16384 }; /* goroutines in one search */

typedef VEC(bool) goroutine_flags; /* by index in the runtime's list */

/* All zeros is a new one. */
struct rare_search {
    struct indexes common; /* a set of signatures; see go_g_signature() */
    size_t next;           /* the index at which the next search starts */
};

void rare_search_add_common(struct rare_search *search, uint64_t signature);
/* Reads the next part of the list, and sets the flags of some goroutines whose signatures are not
 * common. Then it forgets which were common. With none, it does nothing. */
void rare_search_run(struct rare_search *search, const struct goroutines *goroutines,
                     goroutine_flags *found);
void rare_search_free(struct rare_search *search);
