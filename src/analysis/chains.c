/* The wait graph of a range of time. Each node leads to what it waited for most:
 *
 *   a lock      to its holder, known or inferred
 *   a holder    to the lock that it waits for, or to the process at the other end of its resource
 *   a wait      to its lock, to its inferred holder, or likewise to a process
 *   a thread    to its main wait, unless it is busy
 *   a process   likewise, but only to a pipe, as the stages of a pipeline do
 *
 * A process with one thread is that thread. In any other it is not known which thread is waited
 * for, so the one that sorts first by wait state stands for it. */
#include "builder.h"

struct representative {
    const struct thread_row *row;
    bool alone;
};

struct chains {
    const struct summary *summary;
    struct map representatives; /* by pid; filled when first needed */
};

static void choose_representatives(struct chains *chains)
{
    VEC_EACH (row, chains->summary->threads) {
        struct representative *chosen = map_get(&chains->representatives, (uint64_t)row->pid);
        if (!chosen) {
            chosen = NEW(struct representative);
            *chosen = (struct representative){.row = row, .alone = true};
            map_put(&chains->representatives, (uint64_t)row->pid, chosen);
            continue;
        }
        chosen->alone = false;
        if (thread_row_rank(row) < thread_row_rank(chosen->row))
            chosen->row = row;
    }
}

static struct node_id node_of(enum node_kind kind, const void *subject)
{
    return subject ? (struct node_id){kind, subject} : (struct node_id){0};
}

/* NULL if there is none, or it is not watched. */
static const struct representative *peer_of(struct chains *chains, const struct resource *resource)
{
    pid_t peer = resource_peer_process(resource);
    if (!peer || resource->kind == RESOURCE_OWN_PIPE)
        return NULL;
    if (!chains->representatives.len)
        choose_representatives(chains);
    return map_get(&chains->representatives, (uint64_t)peer);
}

static struct node_id node_of_peer(const struct representative *peer)
{
    return (struct node_id){peer->alone ? NODE_THREAD : NODE_PROCESS, peer->row};
}

/* That the holder's own process has the resource says nothing of which thread does. */
static struct node_id after_holder(struct chains *chains, const struct lock_row *lock)
{
    if (lock->held.waits_for)
        return node_of(NODE_LOCK, lock->held.waits_for);
    if (lock->held.wait && lock->held.wait->inferred)
        return node_of(NODE_WAIT, lock->held.wait);
    const struct representative *peer = peer_of(chains, &lock->held.resource);
    const struct thread_row *holder = summary_thread(chains->summary, lock->holders.at->thread);
    return peer && holder && holder->pid != peer->row->pid ? node_of_peer(peer)
                                                           : (struct node_id){0};
}

static struct node_id after_wait(struct chains *chains, const struct wait_row *wait)
{
    if (wait->lock)
        return node_of(NODE_LOCK, wait->lock);
    if (wait->inferred)
        return (struct node_id){NODE_INFERRED, wait->inferred, wait->inferred->traced};
    const struct representative *peer = peer_of(chains, &wait->resource);
    return peer && peer->row->main_wait != wait ? node_of_peer(peer) : (struct node_id){0};
}

static struct node_id after_thread(const struct thread_row *thread, bool pipes_only)
{
    if (thread_row_is_busy(thread) ||
        (pipes_only && !resource_kind_is(thread->main_wait->resource.kind, RESOURCE_IS_PIPE)))
        return (struct node_id){0};
    return node_of(NODE_WAIT, thread->main_wait);
}

static struct node_id after_inferred(const struct inferred *inferred)
{
    const struct wait_row *wait = inferred->activity.wait;
    if (wait && wait->lock)
        return node_of(NODE_LOCK, wait->lock);
    bool leads_on = wait && (wait->inferred || resource_peer_process(&wait->resource));
    return node_of(NODE_WAIT, leads_on ? wait : NULL);
}

static struct node_id successor_in_range(void *context, struct node_id node)
{
    const struct lock_row *lock = node.subject;
    switch (node.kind) {
    case NODE_LOCK:
        return lock->holders.len ? node_of(NODE_HOLDER, lock)
                                 : node_of(NODE_INFERRED, lock->inferred);
    case NODE_INFERRED:
        return after_inferred(node.subject);
    case NODE_HOLDER:
        return after_holder(context, lock);
    case NODE_WAIT:
        return after_wait(context, node.subject);
    case NODE_THREAD:
    case NODE_PROCESS:
        return after_thread(node.subject, node.kind == NODE_PROCESS);
    case NODE_NONE:
        break;
    }
    return (struct node_id){0};
}

const struct lock_row *lock_at_end_of_chain(const struct lock_row *lock)
{
    const struct node_id *end = &lock->chain->last->id;
    return !lock->chain->guessed && (end->kind == NODE_LOCK || end->kind == NODE_HOLDER)
               ? end->subject
               : NULL;
}

void builder_add_chains(struct builder *builder)
{
    struct summary *summary = builder->summary;
    struct chains chains = {.summary = summary};
    VEC_EACH (lock, summary->locks)
        (*lock)->chain = wait_graph_follow(&summary->graph, (struct node_id){NODE_LOCK, *lock},
                                           successor_in_range, &chains);
    VEC_EACH (wait, summary->waits)
        if ((*wait)->inferred || resource_peer_process(&(*wait)->resource))
            (*wait)->chain = wait_graph_follow(&summary->graph, (struct node_id){NODE_WAIT, *wait},
                                               successor_in_range, &chains);
    map_free_all(&chains.representatives);
}

/* NULL unless the step is one thread. */
static const struct thread_row *thread_of_step(const struct summary *summary, struct node_id step)
{
    const struct lock_row *lock = step.subject;
    const struct inferred *inferred = step.subject;
    if (step.kind == NODE_HOLDER && lock_row_has_sole_holder(lock))
        return summary_thread(summary, lock->holders.at->thread);
    if (step.kind == NODE_INFERRED && !inferred->goroutines &&
        (inferred->threads == 1 || inferred->by_title))
        return inferred->thread;
    return step.kind == NODE_THREAD ? step.subject : NULL;
}

void builder_mark_blockers(struct builder *builder)
{
    struct summary *summary = builder->summary;
    VEC_EACH (finding, summary->findings) {
        if (!finding->chain || !finding_is_warning(finding))
            continue;
        const struct thread_row *row = NULL;
        CHAIN_EACH (node, finding->chain)
            if (node->id.kind != NODE_WAIT && node->id.kind != NODE_LOCK)
                row = thread_of_step(summary, node->id);
        if (row && row->tid)
            summary->threads.at[row - summary->threads.at].blocks_others = true;
    }
}
