/* Adds time up by place in the code. */
#include "threadtop/analysis/builder.h"

#include <string.h>

/* A function is named as what a thread is busy in from this share on. */
#define LEADING_SHARE 0.35

void spots_add(spot_list *spots, struct indexes *index, uint64_t key, struct spot spot)
{
    size_t at = indexes_find(index, key, spots->len);
    if (at >= spots->len)
        VEC_PUSH(*spots, spot);
    else
        spots->at[at].threads += spot.threads;
}

static int compare_spots(const void *left, const void *right)
{
    const struct spot *a = left, *b = right;
    return a->threads != b->threads ? ORDER(b->threads, a->threads) : strcmp(a->name, b->name);
}

void spots_sort(spot_list *spots)
{
    VEC_SORT(*spots, compare_spots);
}

static bool is_under(const struct stack *stack, const char *function)
{
    for (size_t i = 0; stack && i < stack->depth; i++)
        if (stack->frames[i]->function && strcmp(stack->frames[i]->function, function) == 0)
            return true;
    return false;
}

spot_list spots_hottest(struct summary *summary, const struct thread_row *thread, const char *under)
{
    spot_list spots = {0};
    struct indexes index = {0};
    for (const struct thread_row *row = thread ? thread : summary_next_row(summary, NULL); row;
         row = thread ? NULL : summary_next_row(summary, row)) {
        TRACE_EACH (trace, row) {
            if (trace->wait ||
                (under ? !is_under(trace->stack, under) : !trace->stack && !trace->in_kernel))
                continue;
            /* Code with no symbols counts by the file: its addresses would each be too small. */
            const struct frame *leaf = trace->stack ? stack_leaf(trace->stack) : NULL;
            const char *name = !leaf ? "[kernel]" : leaf->function ? leaf->function : leaf->module;
            spots_add(&spots, &index, hash_text(0, name),
                      (struct spot){leaf, name, trace->threads});
        }
    }
    indexes_free(&index);
    spots_sort(&spots);
    return spots;
}

const char *spots_leader(const spot_list *spots, double total)
{
    if (!spots->len || spots->at->threads < LEADING_SHARE * total)
        return NULL;
    return spots->at->frame ? spots->at->name : "the kernel";
}
