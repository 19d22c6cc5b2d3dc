/* The wait graph of a range of time. Each node leads to what it waited for most:
 *
 *   a lock     to its holder
 *   a holder   to the lock that it waits for, or to the process at the other end of its resource
 *   a wait     to its lock, or likewise to a process
 *   a thread   to its main wait, unless it is busy
 *
 * A process is represented by its thread that sorts first by wait state. */
#include "builder.h"

/* A thread that is running or runnable for this share of its time ends a chain. */
#define BUSY_SHARE 0.6

struct chains {
    const struct summary *summary;
    struct map representatives; /* a thread row, by pid; filled when first needed */
};

static void choose_representatives(struct chains *chains)
{
    VEC_EACH (row, chains->summary->threads) {
        const struct thread_row *chosen = map_get(&chains->representatives, (uint64_t)row->pid);
        if (!chosen || thread_row_rank(row) < thread_row_rank(chosen))
            map_put(&chains->representatives, (uint64_t)row->pid, row);
    }
}

static struct node_id node_of(enum node_kind kind, const void *subject)
{
    return subject ? (struct node_id){kind, subject} : (struct node_id){0};
}

static struct node_id peer_of(struct chains *chains, const struct resource *resource)
{
    pid_t peer = resource_peer_process(resource);
    if (!peer || resource->kind == RESOURCE_OWN_PIPE)
        return (struct node_id){0};
    if (!chains->representatives.len)
        choose_representatives(chains);
    return node_of(NODE_THREAD, map_get(&chains->representatives, (uint64_t)peer));
}

static struct node_id lock_or_peer(struct chains *chains, const struct lock_row *lock,
                                   const struct resource *resource)
{
    return lock ? node_of(NODE_LOCK, lock) : peer_of(chains, resource);
}

static struct node_id successor_in_range(void *context, struct node_id node)
{
    const struct lock_row *lock = node.subject;
    const struct wait_row *wait = node.subject;
    const struct thread_row *thread = node.subject;
    switch (node.kind) {
    case NODE_LOCK:
        return node_of(NODE_HOLDER, lock->holders.len ? lock : NULL);
    case NODE_HOLDER:
        return lock_or_peer(context, lock->held.waits_for, &lock->held.resource);
    case NODE_WAIT:
        return lock_or_peer(context, wait->lock, &wait->resource);
    case NODE_THREAD:
        if (thread->shares[STATE_RUNNING] + thread->shares[STATE_RUNNABLE] < BUSY_SHARE)
            return node_of(NODE_WAIT, thread->main_wait);
        break;
    case NODE_NONE:
        break;
    }
    return (struct node_id){0};
}

void builder_add_chains(struct builder *builder)
{
    struct summary *summary = builder->summary;
    struct chains chains = {.summary = summary};
    VEC_EACH (lock, summary->locks)
        (*lock)->chain = wait_graph_follow(&summary->graph, (struct node_id){NODE_LOCK, *lock},
                                           successor_in_range, &chains);
    VEC_EACH (wait, summary->waits)
        if (resource_peer_process(&(*wait)->resource))
            (*wait)->chain = wait_graph_follow(&summary->graph, (struct node_id){NODE_WAIT, *wait},
                                               successor_in_range, &chains);
    map_free(&chains.representatives);
}
