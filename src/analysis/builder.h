/* The steps by which summary.c makes a summary. */
#pragma once

#include "threadtop/analysis/summary.h"

/* A wait or lock is not said to be in one function if this share of it is in others. */
#define VARIED_SHARE 0.3

struct builder {
    const struct history *history;
    struct summary *summary;
    const struct summary *before; /* may be NULL; it has no thread rows */
    struct map process_rows;      /* by the address of the watched process */
    struct map call_sites;        /* by the address of the stack */
    struct tally scratch;
};

void builder_add_processes(struct builder *builder);
void builder_add_threads(struct builder *builder);
void builder_add_runtimes(struct builder *builder);
void builder_add_totals(struct builder *builder);
void builder_add_concurrency(struct builder *builder);
void builder_add_demand(struct builder *builder);
void builder_finish_locks(struct builder *builder);
void builder_add_incidents(struct builder *builder);
void builder_merge_small_waits(struct builder *builder);
void builder_describe_waits(struct builder *builder);
/* These two decide idleness: by each wait's own evidence, and then by what it waits for. */
void builder_judge_waits(struct builder *builder);
void builder_judge_chains(struct builder *builder);
void builder_add_wakers(struct builder *builder);
/* Continues chains through the wakers of the waits that have no inferred holder. Call it once
 * idleness is decided: that a wait has a waker is no sign that it is held up. */
void builder_link_wakers(struct builder *builder);
void builder_infer_holders(struct builder *builder);
void builder_add_idle_time(struct builder *builder);
void builder_order_waits(struct builder *builder);
void builder_add_chains(struct builder *builder);
void builder_add_findings(struct builder *builder);
/* Marks the thread at the root of each warning's chain. */
void builder_mark_blockers(struct builder *builder);

/* `stack` may be NULL. The result lasts as long as the builder. */
const struct call_site *builder_call_site(struct builder *builder, const struct stack *stack);

/* Threads' rows point to their waits as constants. */
static inline struct wait_row *summary_writable_wait(struct summary *summary,
                                                     const struct wait_row *wait)
{
    return map_get(&summary->waits_by_key, wait->key);
}

/* Each adds the row if it is new. */
struct lock_row *builder_lock_row(struct builder *builder, const struct lock *lock);
struct wait_row *builder_wait_row(struct builder *builder, const struct wait *wait);
/* Takes the peer of one of its waits, if it has none or with `latest`. */
void wait_row_set_peer(struct summary *summary, struct wait_row *row, const struct wait *wait,
                       bool latest);
/* The row's `wait_times` must have room. Finish one thread before the next is begun. */
void thread_row_add_wait_time(struct thread_row *row, struct wait_row *wait, double mean_threads);

/* Fills the lock's holders, from its history and the rows of the threads. */
void builder_add_holders(struct builder *builder, const struct lock *lock, struct lock_row *row);
