/* Adds time up by place in the code. */
#include "threadtop/analysis/builder.h"

#include <string.h>

/* A function is named as what a thread is busy in from this share on. */
#define LEADING_SHARE 0.35

void code_sites_add(code_site_list *code_sites, struct indexes *index, uint64_t key,
                    struct code_site code_site)
{
    size_t at = indexes_find(index, key, code_sites->len);
    if (at >= code_sites->len)
        VEC_PUSH(*code_sites, code_site);
    else
        code_sites->at[at].mean_threads += code_site.mean_threads;
}

static int compare_code_sites(const void *left, const void *right)
{
    const struct code_site *a = left, *b = right;
    return a->mean_threads != b->mean_threads ? ORDER(b->mean_threads, a->mean_threads)
                                              : strcmp(a->name, b->name);
}

void code_sites_sort(code_site_list *code_sites)
{
    VEC_SORT(*code_sites, compare_code_sites);
}

static bool is_under(const struct stack *stack, const char *function)
{
    for (size_t i = 0; stack && i < stack->depth; i++)
        if (stack->frames[i]->function && strcmp(stack->frames[i]->function, function) == 0)
            return true;
    return false;
}

code_site_list code_sites_hottest(struct summary *summary, const struct thread_row *thread,
                                  const char *under)
{
    code_site_list code_sites = {0};
    struct indexes index = {0};
    for (const struct thread_row *row = thread ? thread : summary_next_row(summary, NULL); row;
         row = thread ? NULL : summary_next_row(summary, row)) {
        STACK_TIME_EACH (stack_time, row) {
            if (stack_time->wait || (under ? !is_under(stack_time->stack, under)
                                           : !stack_time->stack && !stack_time->in_kernel))
                continue;
            /* Code with no symbols counts by the file: its addresses would each be too small. */
            const struct frame *leaf = stack_time->stack ? stack_leaf(stack_time->stack) : NULL;
            const char *name = !leaf ? "[kernel]" : leaf->function ? leaf->function : leaf->module;
            code_sites_add(&code_sites, &index, hash_text(0, name),
                           (struct code_site){leaf, name, stack_time->mean_threads});
        }
    }
    indexes_free(&index);
    code_sites_sort(&code_sites);
    return code_sites;
}

const char *code_sites_leader(const code_site_list *code_sites, double total)
{
    if (!code_sites->len || code_sites->at->mean_threads < LEADING_SHARE * total)
        return NULL;
    return code_sites->at->frame ? code_sites->at->name : "the kernel";
}
