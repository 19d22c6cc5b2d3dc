/* The stacks that the user has selected, merged into a tree: for Stacks and the flame graph. */
#pragma once

#include "state.h"
#include "threadtop/report/stacks.h"

#define SHOWN_THREADS 0.005 /* the least that does not round to 0.00 */

/* What the nodes on a path from the root are. */
enum tree_shape {
    TREE_BOTTOM_UP, /* the frame that tells most, together with the wait; then its callers */
    TREE_TOP_DOWN,  /* the frames from the outermost in; then the wait */
    TREE_BY_STATE,  /* the state; then as TREE_TOP_DOWN */
    TREE_SHAPES,
};

struct stack_node {
    uint64_t key;              /* a hash of the shape and of the path from the root */
    const char *name;          /* in full; NULL for a bottom-up group that has no telling frame */
    const struct frame *frame; /* in `largest`; NULL for a state, a wait or a mark */
    struct stack_time largest; /* of its stacks; an idle one only if all are idle */
    const struct thread_row *task; /* one that has `largest` */
    bool tasks_differ;             /* it has others too */
    bool targets_differ;       /* some of its stacks wait on something else than `largest` does */
    double mean_threads, busy; /* `busy` is the part that is not idle */
    double goroutines;         /* the part that is goroutines */
    size_t depth;              /* 0 for the root */
    struct stack_node *parent, **children;
    size_t child_count;
};

/* The root, which like all nodes is in the ui's scratch arena. Children are sorted by `compare`,
 * which is given pointers to elements of `children`. */
struct stack_node *stack_tree_build(struct ui *ui, enum tree_shape shape,
                                    int (*compare)(const void *, const void *));
/* The selected stacks that pass through the node with this key. The caller frees the list. */
merged_list stack_tree_stacks_of(struct ui *ui, uint64_t key);

/* "all states", "on a CPU" or "held up". */
const char *stack_tree_mode_title(const struct ui *ui);
void stack_tree_next_mode(struct ui *ui);
/* Puts a line that says why the tree is empty. */
void stack_tree_explain_empty(const struct ui *ui, struct page *page);

#define CHILD_EACH(child, node)                                                                    \
    for (struct stack_node *const *child = (node)->children;                                       \
         child && child < (node)->children + (node)->child_count; child++)
