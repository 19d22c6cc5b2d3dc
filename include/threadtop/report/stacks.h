/* Stacks merged across threads, and the ways to print them. */
#pragma once

#include "threadtop/analysis/summary.h"
#include "threadtop/report/table.h"

/* Time with one stack and in one wait. */
struct merged {
    struct stack_time stack_time;
    const struct thread_row *first, *last; /* of its threads */
    size_t members;
};
typedef VEC(struct merged) merged_list;

typedef bool stack_time_test(const void *subject, const struct thread_row *row,
                             const struct stack_time *stack_time);

/* The stack times that pass the test, or all with NULL. Idle waits go last; else the largest go
 * first. The caller frees the list. */
merged_list stacks_merge(const struct summary *summary, stack_time_test *test, const void *subject);

bool stack_time_is_idle(const struct stack_time *stack_time);
/* "running", or its wait. */
const char *stack_time_label(const struct stack_time *stack_time, struct arena *arena);
style stack_time_style(const struct stack_time *stack_time);
/* The frame by which a finding would name it: the hot function, or the wait's call site. May be
 * NULL. */
const struct frame *stack_time_head(const struct stack_time *stack_time);

/* The first `max` that have a stack. `brief` leaves out libraries' frames, source and outer
 * frames. */
void stacks_put(const struct canvas *canvas, const merged_list *list, size_t max, bool brief);

/* A line for each stack, with its microseconds, as flame graph tools read them. */
void stacks_write_folded(FILE *file, const struct summary *summary);
