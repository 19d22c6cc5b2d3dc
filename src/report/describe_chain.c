/* Words for chains of waits. */
#include "hot_code.h"
#include "sentence.h"
#include "threadtop/report/describe.h"

#include <string.h>

#define ABOUT_ONE 1.1 /* mean threads */

enum { MAX_STEPS = 8 }; /* more could not fit in any sentence */

/* What the step before was held up by. */
static enum wait_cause cause_before(const struct wait_node *previous)
{
    if (!previous || previous->id.kind != NODE_WAIT)
        return CAUSE_NONE;
    return ((const struct wait_row *)previous->id.subject)->kind->cause;
}

const char *describe_server(const struct resource *resource, struct arena *arena)
{
    const struct related_task *peer = &resource->peer;
    if (!resource->name || !peer->name || peer->role == ROLE_HOLDS ||
        !resource_peer_process(resource))
        return NULL;
    return arena_printf(arena, "%s%s by %s (pid %d)", peer->certain ? "" : "probably ",
                        resource->kind == RESOURCE_ACCEPTED ? "opened" : "served", peer->name,
                        peer->task.pid);
}

static const char *describe_peer_activity(const struct summary *summary,
                                          const struct wait_node *previous,
                                          const struct wait_node *node, struct arena *arena)
{
    const struct thread_row *thread = node->id.subject;
    if (thread_row_is_busy(thread)) {
        const char *function = describe_hot_code(code_sites_thread_leader(summary, thread), arena);
        return function ? arena_printf(arena, "which is busy in %s", function) : "which is busy";
    }
    const struct wait_row *wait = thread->main_wait;
    /* The next stage of a pipeline. */
    if (node->next && resource_peer_process(&wait->resource) &&
        wait->kind->cause == cause_before(previous))
        return arena_printf(arena, "which waits for %s", describe_resource(&wait->resource, arena));
    const char *who = node->id.kind == NODE_PROCESS
                          ? arena_printf(arena, "whose thread %s", describe_thread(thread, arena))
                          : "which";
    if (wait->lock)
        return arena_printf(arena, "%s waits for %s", who, describe_lock(wait->lock, arena));
    if (wait->kind->state == STATE_STOPPED)
        return arena_printf(arena, "%s is %s", who, wait->kind->label);
    const char *target = describe_wait_target(wait, arena);
    if (wait_kind_is_sleep(wait->kind))
        return arena_printf(arena, "%s is asleep%s", who,
                            call_site_function(&wait->site) ? describe_in_site(&wait->site, arena)
                                                            : "");
    if (wait->kind->id == WAIT_CHILD_PROCESS)
        return arena_printf(arena, "%s waits for %s to exit", who, target ? target : "a child");
    return arena_printf(arena, "%s waits in %s%s%s", who, wait->kind->label, target ? " for " : "",
                        target ? target : "");
}

/* The step before has named the resource. If that is an address or a path, the process is yet to be
 * named. */
static const char *describe_peer_step(const struct summary *summary,
                                      const struct wait_node *previous,
                                      const struct wait_node *node, struct arena *arena)
{
    const char *activity = describe_peer_activity(summary, previous, node, arena), *server = NULL;
    if (previous && previous->id.kind == NODE_WAIT)
        server = describe_server(&((const struct wait_row *)previous->id.subject)->resource, arena);
    else if (previous && previous->id.kind == NODE_HOLDER)
        server =
            describe_server(&((const struct lock_row *)previous->id.subject)->held.resource, arena);
    return server ? arena_printf(arena, "%s, %s", server, activity) : activity;
}

static bool is_step(const struct wait_node *node)
{
    return node->id.kind != NODE_LOCK && node->id.kind != NODE_WAIT;
}

/* "held by worker-1, which", to be followed by an activity. The lock must have a holder. */
static const char *describe_held_by(const struct lock_row *lock, struct arena *arena)
{
    return arena_printf(arena,
                        lock_row_has_sole_holder(lock)
                            ? "held by %s, which"
                            : "held by %s and others in turn; the holder",
                        describe_holder(lock->holders.at, arena));
}

/* describe_activity() gives the place only where it has no lock or target to name. */
static const char *describe_main_activity(const struct holder_activity *activity, bool placed,
                                          struct arena *arena)
{
    const char *text = describe_activity(activity, arena);
    const char *place = placed ? describe_in_site(&activity->site, arena) : "";
    return strstr(text, place)
               ? text
               : arena_printf(arena, "%s%s%s", text, activity->waits_for ? "" : ",", place);
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* A wait that ends before its descriptor is looked up has only a general kind, such as "socket
 * read" for "server reply". It is known by having the same system call and wait channel. */
static bool is_unidentified_form(const struct summary *summary,
                                 const struct holder_activity *activity, const struct wait_row *of)
{
    if (!of || !resource_has_label(&of->resource) || resource_has_label(&activity->resource))
        return false;
    VEC_EACH (wait, summary->waits)
        if ((*wait)->kind == activity->kind && !resource_has_label(&(*wait)->resource) &&
            same_text((*wait)->syscall, of->syscall) && same_text((*wait)->wchan, of->wchan))
            return true;
    return false;
}

/* What the holders do: their commonest activity, and the next if that ends the chain. */
static const char *describe_activities(const struct summary *summary, const struct wait_node *node,
                                       bool placed, struct arena *arena)
{
    const struct lock_row *lock = node->id.subject;
    const char *activity = describe_main_activity(&lock->held, placed, arena);
    if (lock->held_also.share <= 0 || lock->held.waits_for || node->next ||
        is_unidentified_form(summary, &lock->held_also, lock->held.wait))
        return activity;
    return arena_printf(arena, "%s, and %.0f%% of the time %s", activity,
                        lock->held_also.share * 100, describe_activity(&lock->held_also, arena));
}

/* How the inferred threads relate to the lock or wait before them. */
static const char *describe_relation(const struct wait_node *previous)
{
    if (previous->id.kind == NODE_LOCK) {
        const struct lock_row *lock = previous->id.subject;
        if (lock->kind->cause == CAUSE_BARRIER)
            return "probably waiting for";
        return lock->read_held ? "held for reading, probably by" : "probably held by";
    }
    const struct wait_row *wait = previous->id.subject;

    return wait->cause == CAUSE_FULL_QUEUE ? "probably emptied by" : "probably behind";
}

static const char *describe_inferred(const struct wait_node *previous,
                                     const struct inferred *inferred, bool placed,
                                     struct arena *arena)
{
    const char *relation = describe_relation(previous);
    const char *who = describe_thread(inferred->thread, arena),
               *activity = describe_main_activity(&inferred->activity, placed, arena);
    if (inferred->traced)
        return arena_printf(
            arena, "woken%s by %s %s", inferred->indirect ? ", through one another," : "",
            inferred->threads == 1
                ? arena_printf(arena, "%s, which", who)
                : arena_printf(arena, "%s and %zu more, each of which", who, inferred->threads - 1),
            activity);
    if (cause_before(previous) == CAUSE_FILE_LOCK)
        return arena_printf(arena, "and by others in turn; the holder probably %s", activity);
    if (inferred->by_title && inferred->threads > 1)
        return arena_printf(arena, "%s %s or one of %zu with such a title", relation, who,
                            inferred->threads);
    if (inferred->by_title)
        return arena_printf(arena, "%s %s", relation, who);
    if (inferred->goroutines && inferred->mean_threads < ABOUT_ONE)
        return arena_printf(arena, "%s a goroutine that %s", relation, activity);
    if (inferred->threads == 1 && !inferred->goroutines)
        return arena_printf(arena, "%s %s, which %s", relation, who, activity);
    if (inferred->mean_threads < ABOUT_ONE)
        return arena_printf(arena, "%s one thread at a time, which %s", relation, activity);
    return arena_printf(arena, "%s %s at a time, each of which %s", relation,
                        sentence_tasks(inferred->mean_threads, inferred->goroutines, NULL, arena),
                        activity);
}

const char *describe_step(const struct summary *summary, const struct wait_node *previous,
                          const struct wait_node *node, bool placed, struct arena *arena)
{
    if (!is_step(node))
        return NULL;
    if (node->id.kind == NODE_INFERRED)
        return describe_inferred(previous, node->id.subject, placed, arena);
    if (node->id.kind != NODE_HOLDER)
        return describe_peer_step(summary, previous, node, arena);
    const struct lock_row *lock = node->id.subject;
    return arena_printf(arena, "%s %s", describe_held_by(lock, arena),
                        describe_activities(summary, node, placed, arena));
}

const char *describe_chain_end(const struct wait_node *first)
{
    if (first->cycle)
        return first->guessed ? NULL : "and that closes a cycle";
    return first->last->id.kind == NODE_LOCK ? "whose holder is not known" : NULL;
}

typedef VEC(const char *) step_list;

/* Of a long chain, the first steps and the last. Returns how many there are in all. */
static size_t list_steps(const struct summary *summary, const struct wait_node *first,
                         step_list *steps, struct arena *arena)
{
    size_t count = 0;
    const struct wait_node *previous = first, *last = NULL, *before_last = NULL;
    CHAIN_EACH (node, first) {
        if (node != first && is_step(node)) {
            last = node;
            before_last = previous;
            if (++count < MAX_STEPS)
                VEC_PUSH(*steps, describe_step(summary, previous, node, false, arena));
        }
        previous = node;
    }
    if (count >= MAX_STEPS)
        VEC_PUSH(*steps, describe_step(summary, before_last, last, false, arena));
    return count;
}

/* The first `told` of the steps, and the last. */
static const char *join_steps(const step_list *steps, size_t count, size_t told,
                              struct arena *arena)
{
    const char *text = "", *last = steps->at[steps->len - 1];
    for (size_t i = 0; i < told; i++)
        text = arena_printf(arena, "%s, %s", text, steps->at[i]);
    if (told + 1 == count)
        return arena_printf(arena, "%s, %s", text, last);
    return arena_printf(arena, "%s, and so on through %zu more to one %s", text, count - told - 1,
                        last);
}

const char *describe_chain(const struct summary *summary, const struct wait_node *first,
                           const char *sentence, struct arena *arena)
{
    step_list steps = {0};
    size_t count = first ? list_steps(summary, first, &steps, arena) : 0;
    const char *text = "";
    for (size_t told = steps.len; told-- > 0;) {
        text = join_steps(&steps, count, told, arena);
        if (strlen(sentence) + strlen(text) <= LONGEST_SENTENCE)
            break;
    }
    VEC_FREE(steps);
    return text;
}
