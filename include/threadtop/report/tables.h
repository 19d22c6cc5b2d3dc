/* The tables, and the rows that go in them. */
#pragma once

#include "threadtop/analysis/summary.h"
#include "threadtop/report/table.h"

extern const struct table thread_table; /* of struct thread_row */
extern const struct table wait_table;   /* of struct wait_row */
extern const struct table lock_table;   /* of struct lock_row */

/* What a row is called: its name, or for a main thread the title of its process, if any. */
static inline const char *thread_row_label(const struct thread_row *row)
{
    return thread_row_title(row) ? thread_row_title(row) : row->name;
}

/* Whether it is the row with this key, a copy of that, or a pool with that member. */
bool thread_row_includes(const struct thread_row *row, uint64_t key);

/* Which rows the user wants to see. */
struct selection {
    const char *filter; /* part of a name, title, id, state, reason, target, call or wait channel */
    bool hide_idle;
    bool fold;       /* one row for a pool such as worker-1, worker-2, ... */
    bool goroutines; /* list the groups of them that wait, after the threads */
    size_t room; /* if there are more threads than this, the idle ones are folded; 0 for never */
};

static inline bool selection_has_filter(const struct selection *selection)
{
    return selection->filter && *selection->filter;
}

/* Whether the filter is part of the text, in any case. The text may be NULL. */
bool filter_in(const char *text, const char *filter);

/* Each replaces what `rows` holds. A folded pool's row is made in `arena`. */
void rows_of_threads(const struct summary *summary, const struct selection *selection,
                     struct arena *arena, row_list *rows);
/* The thread or the folded pool that has this key; NULL if there is none. */
const struct thread_row *rows_find_thread(const struct summary *summary,
                                          const struct selection *selection, uint64_t key,
                                          struct arena *arena);
void rows_of_waits(const struct summary *summary, const struct selection *selection,
                   row_list *rows);
void rows_of_locks(const struct summary *summary, const struct selection *selection,
                   row_list *rows);
