/* A thread dump as data: where each thread and goroutine is at the latest sample, with like ones
 * grouped. report/dump.h puts it into words. */
#pragma once

#include "threadtop/analysis/summary.h"

/* In the order in which they are listed. */
enum dump_rank { DUMP_HELD_UP, DUMP_UNCLEAR, DUMP_RUNNING, DUMP_IDLE, DUMP_RANKS };

enum stack_origin {
    STACK_LACKING,
    STACK_PRESENT,      /* of the wait that it is in now */
    STACK_CPU_SAMPLE,   /* its commonest in the summary's range */
    STACK_EARLIER_WAIT, /* likewise */
};

/* Threads with the same wait, stack and locks, or one row of goroutines. */
struct dump_group {
    enum dump_rank rank;
    const struct wait_row *wait; /* NULL if they run */
    const struct stack *stack;   /* NULL for STACK_LACKING */
    enum stack_origin origin;
    bool assumed; /* as in struct resource */
    /* The thread that holds the lock that they wait for, or that they join; NULL if not known. */
    const struct thread_row *awaited;
    VEC(const struct lock_row *) holds;  /* only locks with waiters are known */
    VEC(const struct thread_row *) rows; /* in order of id */
    size_t count;                        /* of threads or goroutines */
};

/* Its pointers are into its summary. */
struct dump {
    struct summary *summary;       /* of the last few seconds */
    VEC(struct dump_group) groups; /* in the order in which they are listed */
    size_t lacking;                /* threads with no stack */
};

struct dump *dump_new(const struct history *history);
void dump_free(struct dump *dump);

/* Whether it has all the stacks and names that look-ups could still bring, and no incident is
 * about to be confirmed. */
bool dump_is_complete(const struct dump *dump);
/* Whether it is of a Go program whose goroutines are still being read. */
bool dump_lacks_goroutines(const struct dump *dump);

/* Whether there is a stack to be read. A main thread that has exited has none, and that of a
 * goroutine on a CPU is its thread's. */
static inline bool dump_row_has_stack(const struct thread_row *row)
{
    return !row->goroutines && !(row->wait_now && row->wait_now->kind->id == WAIT_EXITED);
}

static inline const struct goroutine_figures *dump_group_goroutines(const struct dump_group *group)
{
    return group->rows.at[0]->goroutines;
}
