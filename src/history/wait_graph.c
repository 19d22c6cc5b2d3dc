#include "threadtop/history/wait_graph.h"

#include <assert.h>

typedef VEC(struct wait_node *) node_list;

static uint64_t key_of(struct node_id id)
{
    return hash_number(id.kind, (uintptr_t)id.subject);
}

/* The end of `added` has led back to `entry`. Fills in the nodes of that cycle, and removes them.
 */
static void close_cycle(node_list *added, const struct wait_node *entry)
{
    size_t first = added->len;
    bool guessed = false;
    do {
        first--;
        guessed |= wait_node_is_guess(added->at[first]);
    } while (added->at[first] != entry);
    for (size_t i = first; i < added->len; i++) {
        struct wait_node *node = added->at[i];
        node->guessed = guessed;
        node->last = added->at[i == first ? added->len - 1 : i - 1];
        node->cycle = entry;
        node->on_cycle = true;
    }
    added->len = first;
}

static void fill_from_successor(struct wait_node *node)
{
    const struct wait_node *next = node->next;
    node->guessed = wait_node_is_guess(node) || (next && next->guessed);
    node->last = next ? next->last : node;
    node->cycle = next ? next->cycle : NULL;
}

const struct wait_node *wait_graph_follow(struct wait_graph *graph, struct node_id start,
                                          successor_function *successor, void *context)
{
    assert(start.kind != NODE_NONE);
    node_list added = {0};
    const struct wait_node *known = NULL;
    for (struct node_id id = start; id.kind != NODE_NONE; id = successor(context, id)) {
        known = map_get(&graph->nodes, key_of(id));
        if (known)
            break;
        struct wait_node *node = ARENA_NEW(&graph->arena, struct wait_node);
        node->id = id;
        map_put(&graph->nodes, key_of(id), node);
        VEC_PUSH(added, node);
    }
    const struct wait_node *first = added.len ? added.at[0] : known;
    for (size_t i = 0; i < added.len; i++)
        added.at[i]->next = i + 1 < added.len ? added.at[i + 1] : known;
    /* Only the nodes of this call have no `last` yet. */
    if (added.len && known && !known->last)
        close_cycle(&added, known);
    for (size_t i = added.len; i-- > 0;)
        fill_from_successor(added.at[i]);
    VEC_FREE(added);
    return first;
}

void wait_graph_free(struct wait_graph *graph)
{
    map_free(&graph->nodes);
    arena_free(&graph->arena);
}
