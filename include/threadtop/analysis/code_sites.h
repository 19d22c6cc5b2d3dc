/* Adds time up by place in the code. */
#pragma once

#include "threadtop/evidence/stack.h"

struct summary;
struct thread_row;

/* Time on a CPU in one function, or waiting at one place in the source. */
struct code_site {
    const struct frame *frame; /* NULL for the kernel, and for time that was not sampled */
    const char *name;
    double mean_threads;
    /* For running code that has no symbol or is inlined: the named function that most of its time
     * is under. May be NULL. */
    const struct frame *caller;
};
typedef VEC(struct code_site) code_site_list;

/* A list that is being added to needs its index. */
void code_sites_add(code_site_list *sites, struct indexes *index, uint64_t key,
                    struct code_site site);
/* Adds the time to the stack's innermost frame in the program's own code. False if there is none.
 */
bool code_sites_add_caller(code_site_list *sites, struct indexes *index, const struct stack *stack,
                           double mean_threads);
/* Largest first. */
void code_sites_sort(code_site_list *sites);
/* All zeros for an empty list. */
struct code_site code_sites_largest(const code_site_list *sites);

/* The name by which running code is added up: its function, or with no symbol its file. */
const char *code_sites_name(const struct frame *frame);
/* If the stack's frame has no symbol or is inlined, its nearest named caller that says more about
 * it; else NULL. */
const struct frame *code_sites_telling_caller(const struct stack *stack, const struct frame *frame);

/* Adds running code up by code_sites_name(), and finds each site's caller. All zeros is empty. */
struct code_site_tally {
    code_site_list sites, calls;
    struct indexes site_index, call_index;
};
/* `frame` is NULL for the kernel, and `caller` may be NULL. */
void code_site_tally_add(struct code_site_tally *tally, const struct frame *frame,
                         const struct frame *caller, double mean_threads);
/* Frees the tally. The caller frees the list, which is sorted. */
code_site_list code_site_tally_finish(struct code_site_tally *tally);

/* The functions that were running, in one thread or with NULL in all, under a function of this name
 * or with NULL under any. The caller frees the list. */
code_site_list code_sites_hottest(const struct summary *summary, const struct thread_row *thread,
                                  const char *under);
/* The same for one thread, under any function. */
code_site_list code_sites_of_thread(const struct thread_row *thread);
/* The function with most of `total` in a sorted list; all zeros if the time is too spread out. */
struct code_site code_sites_leader(const code_site_list *sites, double total);
/* The same, over one thread's time on a CPU. */
struct code_site code_sites_thread_leader(const struct summary *summary,
                                          const struct thread_row *thread);
