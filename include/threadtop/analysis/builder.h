/* What the files that make a summary share. */
#pragma once

#include "threadtop/analysis/summary.h"
#include "threadtop/history/store.h"

struct builder {
    struct history *history;
    struct summary *summary;
    const struct summary *before;    /* may be NULL; it has no thread rows */
    struct map wait_rows, lock_rows; /* by key */
    struct map rests;                /* by the number of the wait */
    struct tally cpu_samples;
    size_t old_row;
};

#define SAY(builder, ...) arena_printf(&(builder)->summary->arena, __VA_ARGS__)

/* These go in this order, after the threads and waits. */
void builder_add_totals(struct builder *builder);
void builder_add_missing(struct builder *builder);
void builder_add_concurrency(struct builder *builder);
void builder_finish_locks(struct builder *builder);
void builder_finish_waits(struct builder *builder);
void builder_add_findings(struct builder *builder);

struct lock_row *builder_lock_row(struct builder *builder, const struct lock *lock);
struct wait_row *builder_wait_row(struct builder *builder, const struct wait *wait);
/* The row's `wait_times` must have room. Finish one thread before the next is begun. */
void thread_row_add_wait_time(struct thread_row *row, struct wait_row *wait, double threads);

/* spots.c. A list that is being added to needs its index. */
void code_sites_add(code_site_list *code_sites, struct indexes *index, uint64_t key,
                    struct code_site code_site);
void code_sites_sort(code_site_list *code_sites);
/* The functions that were running, in one thread or with NULL in all, under a function of this name
 * or with NULL under any. The caller frees the list. */
code_site_list code_sites_hottest(struct summary *summary, const struct thread_row *thread,
                                  const char *under);
/* The function with most of a list's time, or NULL if it is too spread out. */
const char *code_sites_leader(const code_site_list *code_sites, double total);

/* find_*.c. Each adds the findings of its own kinds. */
void find_crashes(struct builder *builder);
/* Whether writing core dumps may account for most of the CPU time, which is then not the program's.
 */
bool cpu_goes_on_core_dumps(const struct builder *builder);
void find_lock_trouble(struct builder *builder);
void find_cpu_trouble(struct builder *builder);
/* Returns the runnable threads that it accounts for. */
double find_spinning(struct builder *builder);
/* A lock that the CPU time may be going on, where there is no profile to tell; or NULL. */
const struct lock_row *find_suspect_lock(const struct summary *summary);
void find_slow_waits(struct builder *builder);
void find_unclear_waits(struct builder *builder);

/* A small effect is no finding: this many threads, on average, must be held up. */
#define MIN_HELD_UP 0.1

/* Whether `value` reaches `min`. A finding that the last summary had is kept a little below it.
 */
bool finding_holds(const struct builder *builder, enum finding_kind kind, uint64_t subject,
                   double value, double min);
/* The result lasts until the next one is added. */
struct finding *finding_add(struct builder *builder, enum finding_kind kind, uint64_t subject,
                            double threads);
