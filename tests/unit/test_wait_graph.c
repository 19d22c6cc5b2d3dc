#include "threadtop/history/wait_graph.h"
#include "unit.h"

enum { NODES = 60, NO_SUCCESSOR = -1 };

struct table {
    int next[NODES];
    int visits[NODES];
};

static struct node_id node_at(const struct table *table, int index)
{
    return index == NO_SUCCESSOR ? (struct node_id){0}
                                 : (struct node_id){NODE_THREAD, &table->next[index]};
}

static int index_of(const struct table *table, struct node_id node)
{
    return (int)((const int *)node.subject - table->next);
}

static struct node_id successor_in_table(void *context, struct node_id node)
{
    struct table *table = context;
    table->visits[index_of(table, node)]++;
    return node_at(table, table->next[index_of(table, node)]);
}

/* Compares a node with a plain walk from it. */
static void check_chain(const struct table *table, const struct wait_node *first)
{
    bool seen[NODES] = {0};
    int start = index_of(table, first->id), at = start;
    CHAIN_EACH (node, first) {
        assert_int_equal(index_of(table, node->id), at);
        assert_false(seen[at]);
        assert_ptr_equal(node->cycle, first->cycle);
        seen[at] = true;
        at = table->next[at];
    }
    assert_true(at == NO_SUCCESSOR || seen[at]);
    assert_int_equal(first->cycle != NULL, at != NO_SUCCESSOR);
    assert_int_equal(first->on_cycle, at == start);
}

TEST(chains_in_random_graphs_agree_with_a_plain_walk_and_visit_each_node_once)
{
    uint64_t seed = 12;
    for (int round = 0; round < 300; round++) {
        struct table table = {0};
        for (int i = 0; i < NODES; i++)
            table.next[i] = unit_random(&seed, 15) ? (int)unit_random(&seed, NODES) : NO_SUCCESSOR;
        struct wait_graph graph = {0};
        for (int i = 0; i < NODES; i++)
            check_chain(&table,
                        wait_graph_follow(&graph, node_at(&table, i), successor_in_table, &table));
        for (int i = 0; i < NODES; i++)
            assert_int_equal(table.visits[i], 1);
        wait_graph_free(&graph);
    }
}
