/* Words for chains of waits. */
#include "threadtop/report/describe.h"

/* One holder is named alone from this share of the time on. */
#define SOLE_HOLDER 0.9

/* A longer chain is told by its first steps and its last. */
enum { MAX_STEPS = 8, FIRST_STEPS = 2 };

/* What the step before was held up by. */
static enum wait_cause cause_before(const struct wait_node *previous)
{
    if (!previous || previous->id.kind != NODE_WAIT)
        return CAUSE_NONE;
    return ((const struct wait_row *)previous->id.subject)->kind->cause;
}

static const char *describe_thread(const struct summary *summary, const struct wait_node *previous,
                                   const struct wait_node *node, struct arena *arena)
{
    const struct thread_row *thread = node->id.subject;
    if (thread_row_is_busy(thread)) {
        const char *function = describe_function(code_sites_thread_leader(summary, thread));
        return function ? arena_printf(arena, "which is busy in %s", function) : "which is busy";
    }
    const struct wait_row *wait = thread->main_wait;
    /* The next stage of a pipeline. */
    if (node->next && resource_peer_process(&wait->resource) &&
        wait->kind->cause == cause_before(previous))
        return arena_printf(arena, "which waits for %s", describe_resource(&wait->resource, arena));
    const char *who = node->id.kind == NODE_PROCESS
                          ? arena_printf(arena, "whose thread %s", thread->name)
                          : "which";
    if (wait->lock)
        return arena_printf(arena, "%s waits for %s", who, describe_lock(wait->lock, arena));
    const char *target = describe_wait_target(wait, arena);
    return arena_printf(arena, "%s waits in %s%s%s", who, wait->kind->label, target ? " for " : "",
                        target ? target : "");
}

static bool is_step(const struct wait_node *node)
{
    return node->id.kind != NODE_LOCK && node->id.kind != NODE_WAIT;
}

const char *describe_held_by(const struct lock_row *lock, struct arena *arena)
{
    return arena_printf(arena,
                        lock->holders.at->share >= SOLE_HOLDER
                            ? "held by %s, which"
                            : "held by %s and others in turn; the holder",
                        describe_holder(lock->holders.at, arena));
}

const char *describe_step(const struct summary *summary, const struct wait_node *previous,
                          const struct wait_node *node, struct arena *arena)
{
    if (!is_step(node))
        return NULL;
    if (node->id.kind != NODE_HOLDER)
        return describe_thread(summary, previous, node, arena);
    const struct lock_row *lock = node->id.subject;
    return arena_printf(arena, "%s %s", describe_held_by(lock, arena),
                        describe_activity(&lock->held, arena));
}

const char *describe_chain_end(const struct wait_node *first)
{
    if (first->cycle)
        return first->guessed ? NULL : "and that closes a cycle";
    return first->last->id.kind == NODE_LOCK ? "whose holder is not known" : NULL;
}

/* The chain from `first`, without that node or `told`, which may be NULL. */
static const char *describe_steps(const struct summary *summary, const struct wait_node *first,
                                  const struct wait_node *told, struct arena *arena)
{
    size_t count = 0, index = 0;
    CHAIN_EACH (node, first)
        count += node != first && node != told && is_step(node);
    const char *text = "";
    const struct wait_node *previous = NULL;
    CHAIN_EACH (node, first) {
        const struct wait_node *before = previous;
        previous = node;
        if (node == first || node == told || !is_step(node))
            continue;
        index++;
        if (count > MAX_STEPS && index == count)
            text = arena_printf(arena, "%s, and so on through %zu more to one", text,
                                count - FIRST_STEPS - 1);
        if (count <= MAX_STEPS || index <= FIRST_STEPS || index == count)
            text = arena_printf(arena, "%s%s%s", text,
                                count > MAX_STEPS && index == count ? " " : ", ",
                                describe_step(summary, before, node, arena));
    }
    return text;
}

const char *describe_chain(const struct summary *summary, const struct wait_node *first,
                           struct arena *arena)
{
    return first ? describe_steps(summary, first, NULL, arena) : "";
}

const char *describe_holder_chain(const struct summary *summary, const struct wait_node *chain,
                                  struct arena *arena)
{
    const struct lock_row *lock = chain->id.subject;
    if (!lock->holders.len)
        return NULL;
    const char *activity = describe_activity(&lock->held, arena);
    if (lock->held_also.share > 0 && !lock->held.waits_for)
        return arena_printf(arena, "%s, and %.0f%% of the time %s", activity,
                            lock->held_also.share * 100,
                            describe_activity(&lock->held_also, arena));
    return arena_printf(arena, "%s%s", activity,
                        describe_steps(summary, chain, chain->next, arena));
}
