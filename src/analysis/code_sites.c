#include "threadtop/analysis/code_sites.h"

#include "threadtop/analysis/summary.h"
#include "threadtop/runtime/rules.h"

#include <string.h>

/* A function is named as what a thread is busy in from this share on. */
#define LEADING_SHARE 0.35

void code_sites_add(code_site_list *sites, struct indexes *index, uint64_t key,
                    struct code_site site)
{
    size_t at = indexes_find(index, key, sites->len);
    if (at >= sites->len)
        VEC_PUSH(*sites, site);
    else
        sites->at[at].mean_threads += site.mean_threads;
}

bool code_sites_add_caller(code_site_list *sites, struct indexes *index, const struct stack *stack,
                           double mean_threads)
{
    const struct frame *caller = stack_site(stack);
    if (caller)
        code_sites_add(sites, index, caller->key,
                       (struct code_site){
                           .frame = caller, .name = caller->module, .mean_threads = mean_threads});
    return caller != NULL;
}

static int compare_sites(const void *left, const void *right)
{
    const struct code_site *a = left, *b = right;
    return a->mean_threads != b->mean_threads ? ORDER(b->mean_threads, a->mean_threads)
                                              : strcmp(a->name, b->name);
}

void code_sites_sort(code_site_list *sites)
{
    VEC_SORT(*sites, compare_sites);
}

struct code_site code_sites_largest(const code_site_list *sites)
{
    const struct code_site *largest = NULL;
    VEC_EACH (site, *sites)
        if (!largest || compare_sites(site, largest) < 0)
            largest = site;
    return largest ? *largest : (struct code_site){0};
}

/* Code with no symbols counts by the file: its addresses would each be too small. */
const char *code_sites_name(const struct frame *frame)
{
    return frame->function ? frame->function : frame->module;
}

const struct frame *code_sites_telling_caller(const struct stack *stack, const struct frame *frame)
{
    size_t start = stack_site_start(stack);
    if (start && stack->frames[start] != frame)
        return stack->frames[start];
    if (frame->function && !frame->inlined)
        return NULL;
    bool passed = false;
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *caller = stack->frames[i];
        /* The C library's start of a thread says nothing about the program's code. */
        if (passed && caller->function &&
            (!stack_is_runtime(caller) ||
             (caller->module == frame->module && stack_is_runtime(frame))))
            return caller;
        passed |= caller == frame;
    }
    return NULL;
}

void code_site_tally_add(struct code_site_tally *tally, const struct frame *frame,
                         const struct frame *caller, double mean_threads)
{
    struct code_site site = {.frame = frame,
                             .name = frame ? code_sites_name(frame) : "[kernel]",
                             .mean_threads = mean_threads};
    uint64_t key = hash_text(0, site.name);
    code_sites_add(&tally->sites, &tally->site_index, key, site);
    site.caller = caller;
    if (caller && caller->function)
        code_sites_add(&tally->calls, &tally->call_index, hash_text(key, caller->function), site);
}

code_site_list code_site_tally_finish(struct code_site_tally *tally)
{
    code_site_list sites = tally->sites;
    VEC_EACH (call, tally->calls) {
        size_t at = indexes_find(&tally->site_index, hash_text(0, call->name), sites.len);
        if (at < sites.len && call->mean_threads > sites.at[at].mean_threads / 2)
            sites.at[at].caller = call->caller;
    }
    VEC_FREE(tally->calls);
    indexes_free(&tally->site_index);
    indexes_free(&tally->call_index);
    code_sites_sort(&sites);
    return sites;
}

static void tally_thread(struct code_site_tally *tally, const struct thread_row *row,
                         const char *under)
{
    STACK_TIME_EACH (stack_time, row) {
        const struct stack *stack = stack_time->stack;
        if (stack_time->wait ||
            (under ? !stack_has_function(stack, under) : !stack && !stack_time->in_kernel))
            continue;
        const struct frame *leaf = stack ? stack_leaf(stack) : NULL;
        code_site_tally_add(tally, leaf, leaf ? code_sites_telling_caller(stack, leaf) : NULL,
                            stack_time->mean_threads);
    }
}

code_site_list code_sites_hottest(const struct summary *summary, const struct thread_row *thread,
                                  const char *under)
{
    struct code_site_tally tally = {0};
    if (thread)
        tally_thread(&tally, thread, under);
    else
        ROW_EACH (row, summary)
            tally_thread(&tally, row, under);
    return code_site_tally_finish(&tally);
}

code_site_list code_sites_of_thread(const struct thread_row *thread)
{
    struct code_site_tally tally = {0};
    tally_thread(&tally, thread, NULL);
    return code_site_tally_finish(&tally);
}

struct code_site code_sites_leader(const code_site_list *sites, double total)
{
    if (!sites->len || sites->at->mean_threads < LEADING_SHARE * total)
        return (struct code_site){0};
    return *sites->at;
}

struct code_site code_sites_thread_leader(const struct summary *summary,
                                          const struct thread_row *thread)
{
    code_site_list sites = code_sites_hottest(summary, thread, NULL);
    struct code_site leader = code_sites_leader(&sites, thread_row_mean(thread, STATE_RUNNING));
    VEC_FREE(sites);
    return leader;
}
