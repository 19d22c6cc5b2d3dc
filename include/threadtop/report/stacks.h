/* Stacks merged across threads, and the ways to print them. */
#pragma once

#include "threadtop/analysis/summary.h"
#include "threadtop/report/table.h"

/* Time with one stack and in one wait. */
struct merged {
    struct trace trace;
    const struct thread_row *first; /* of its threads */
    size_t members;
};
typedef VEC(struct merged) merged_list;

typedef bool trace_test(const void *subject, const struct thread_row *row,
                        const struct trace *trace);

/* The traces that pass the test, or all with NULL. Idle waits go last; else the largest go first.
 * The caller frees the list. */
merged_list stacks_merge(const struct summary *summary, trace_test *test, const void *subject);

bool trace_is_idle(const struct trace *trace);
/* "running", or its wait. */
const char *trace_label(const struct trace *trace, struct arena *arena);
style trace_look(const struct trace *trace);

/* The first `most` that have a stack. `brief` leaves out libraries' frames, source and outer
 * frames. */
void stacks_put(const struct canvas *canvas, const merged_list *list, size_t most, bool brief);

/* A line for each stack, with its microseconds, as flame graph tools read them. */
void stacks_write_folded(FILE *file, const struct summary *summary);
