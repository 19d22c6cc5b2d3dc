/* The graph of who waits for whom. All chains and cycles of waits are found here.
 *
 * A node has at most one successor: the thing that it mainly waits for. The graph's user says what
 * that is, for one moment (history/incidents.c) or for a range of time (analysis/chains.c). Each
 * node is visited once, however many chains share it, and a chain may have any length. */
#pragma once

#include "threadtop/base/map.h"

#include <stdbool.h>

enum node_kind {
    NODE_NONE,
    NODE_THREAD,
    NODE_PROCESS, /* of several threads; which of them is waited for is a guess */
    NODE_WAIT,
    NODE_LOCK,
    NODE_HOLDER,
    NODE_INFERRED, /* threads that probably have what the step before waits for */
};

/* All zeros is no node. */
struct node_id {
    enum node_kind kind;
    const void *subject; /* its type follows from the kind and from the graph's user */
    bool traced;         /* a NODE_INFERRED that has been seen to end the wait */
};

struct wait_node {
    struct node_id id;
    const struct wait_node *next; /* NULL if it waits for nothing that is known */

    /* The chain from here goes on until it ends, or until it would repeat a node. */
    const struct wait_node *last;  /* of the chain */
    const struct wait_node *cycle; /* equal for all chains that lead into one cycle; else NULL */
    bool on_cycle;
    bool guessed; /* the chain passes through a node that is a guess */
};

static inline bool wait_node_is_guess(const struct wait_node *node)
{
    return node->id.kind == NODE_PROCESS || (node->id.kind == NODE_INFERRED && !node->id.traced);
}

/* All zeros is an empty graph. */
struct wait_graph {
    struct map nodes;
    struct arena arena;
};

typedef struct node_id successor_function(void *context, struct node_id node);

/* Adds `start` and all that it leads to. Nodes last as long as the graph. */
const struct wait_node *wait_graph_follow(struct wait_graph *graph, struct node_id start,
                                          successor_function *successor, void *context);
void wait_graph_free(struct wait_graph *graph);

#define CHAIN_EACH(node, first)                                                                    \
    for (const struct wait_node *node = (first); node;                                             \
         node = node == (first)->last ? NULL : node->next)
