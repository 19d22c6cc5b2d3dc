#include "json_chain.h"

#include "threadtop/base/json.h"
#include "threadtop/report/describe.h"

/* `resource` is what the tasks wait for; NULL if they are running. */
static void add_step(json_t *steps, json_t *tasks, const char *resource, bool certain)
{
    json_array_append_new(steps, json_pack("{so so sb}", "tasks", tasks, "resource",
                                           json_text(resource), "certain", certain));
}

static json_t *one_task(pid_t tid)
{
    return tid ? json_pack("[i]", tid) : json_array();
}

static const char *resource_of_wait(const struct wait_row *wait, struct arena *arena)
{
    if (!wait)
        return NULL;
    if (wait->lock)
        return describe_lock(wait->lock, arena);
    const char *target = describe_wait_target(wait, arena);
    target = !target && wait->demand && wait->demand->kind == DEMAND_OUTSTANDING
                 ? wait->demand->address
                 : target;
    return target ? arena_printf(arena, "%s %s", wait->kind->label, target) : wait->kind->label;
}

static const char *resource_of_activity(const struct holder_activity *activity, struct arena *arena)
{
    if (activity->waits_for)
        return describe_lock(activity->waits_for, arena);
    return activity->wait   ? resource_of_wait(activity->wait, arena)
           : activity->kind ? activity->kind->label
                            : NULL;
}

static void add_node(json_t *steps, const struct wait_node *node, struct arena *arena)
{
    if (node->id.kind == NODE_HOLDER) {
        const struct lock_row *lock = node->id.subject;
        json_t *tasks = json_array();
        VEC_EACH (holder, lock->holders)
            if (holder->tid)
                json_array_append_new(tasks, json_integer(holder->tid));
        add_step(steps, tasks, resource_of_activity(&lock->held, arena), true);
    } else if (node->id.kind == NODE_INFERRED) {
        const struct inferred *inferred = node->id.subject;
        add_step(steps, one_task(inferred->thread->tid),
                 resource_of_activity(&inferred->activity, arena), inferred->traced);
    } else if (node->id.kind == NODE_THREAD || node->id.kind == NODE_PROCESS) {
        const struct thread_row *row = node->id.subject;
        add_step(steps, one_task(row->tid),
                 thread_row_is_busy(row) ? NULL : resource_of_wait(row->main_wait, arena),
                 node->id.kind == NODE_THREAD);
    }
}

json_t *chain_json(const struct summary *summary, const struct finding *finding,
                   struct arena *arena)
{
    json_t *steps = json_array();
    if (finding->form == FORM_DEADLOCK) {
        for (size_t i = 0; i < finding->incident->link_count; i++) {
            const struct link *link = &finding->incident->links[i];
            add_step(steps, one_task(link->tid),
                     resource_of_wait(summary_wait_of_link(summary, link), arena), true);
        }
        return steps;
    }
    if (!finding->lock && !finding->wait)
        return steps;
    json_t *waiters = json_array();
    VEC_EACH (tid, finding->tids)
        json_array_append_new(waiters, json_integer(*tid));
    add_step(steps, waiters,
             finding->lock ? describe_lock(finding->lock, arena)
                           : resource_of_wait(finding->wait, arena),
             true);
    CHAIN_EACH (node, finding->chain)
        add_node(steps, node, arena);
    return steps;
}
