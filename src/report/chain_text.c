#include "chain_text.h"

#include "hot_code.h"
#include "pools.h"
#include "sentence.h"
#include "threadtop/report/describe.h"
#include "wait_wording.h"

#include <math.h>
#include <string.h>

/* A main thread stands for its process, since chains cross from one to another. */
static const char *name_thread(const struct thread_row *row, struct arena *arena)
{
    return row->tid == row->pid && !thread_row_title(row)
               ? arena_printf(arena, "%s (pid %d)", row->name, row->pid)
               : describe_thread(row, arena);
}

static const char *name_several(const struct waiters *waiters, struct arena *arena)
{
    if (waiters->wait->goroutines || !waiters->other)
        return waiters->wait->goroutines ? "goroutines" : "threads";
    const char *first = waiters->first->name;
    bool mains =
        waiters->first->tid == waiters->first->pid && waiters->other->tid == waiters->other->pid;
    const char *noun = mains ? "processes" : "threads";
    if (!waiters->one_pool)
        return waiters->threads == 2 ? arena_printf(arena, "%s and %s", first, waiters->other->name)
                                     : arena_printf(arena, "%s and other %s", first, noun);
    if (strcmp(first, waiters->other->name) == 0)
        return arena_printf(arena, "%s %s", first, noun);
    char pool[TITLE_SIZE];
    pools_name(first, pool);
    return arena_printf(arena, "%s %s", pool, noun);
}

/* In the plural. With `peer_follows`, the next step names the process at the other end. */
static const char *predicate_of(const struct wait_row *wait, bool peer_follows, struct arena *arena)
{
    if (wait->lock)
        return arena_printf(arena, "wait for %s", describe_lock(wait->lock, arena));
    const char *target = peer_follows ? wait->resource.name : describe_wait_target(wait, arena);
    if (wait->kind->id == WAIT_JOIN || wait->kind->id == WAIT_CHILD_PROCESS)
        return arena_printf(arena, "wait for %s to exit",
                            target                        ? target
                            : wait->kind->id == WAIT_JOIN ? "a thread"
                                                          : "a child");
    struct wait_wording words = wait_wording_for_cause(wait->kind, wait->kind->cause);
    if (wait->kind->state == STATE_STOPPED)
        return words.verb;
    if (wait_wording_has_verb(wait->kind) && words.before_target && !wait_row_is_idle(wait))
        return target ? arena_printf(arena, "%s%s%s,", words.verb, words.before_target, target)
                      : words.verb;
    if (wait->kind->state == STATE_FUTEX || wait_kind_is_sleep(wait->kind) ||
        wait_wording_of(wait->kind)->verb)
        return describe_waiting(wait, arena);
    if (wait->kind->id == WAIT_SIGNAL)
        return "wait for a signal";
    if (wait->kind->state == STATE_UNKNOWN)
        return wait->wchan ? arena_printf(arena, "wait in %s,", wait->wchan) : "are blocked";
    return arena_printf(arena, "wait in %s%s%s,", wait->kind->label, target ? " for " : "",
                        target ? target : "");
}

/* Whether the blocker is the task at the other end of the waiters' resource. */
static bool is_peer(const struct blocker *blocker)
{
    return blocker && (!blocker->node || blocker->node->id.kind == NODE_THREAD ||
                       blocker->node->id.kind == NODE_PROCESS);
}

/* `waiters` are those in the wait, and may be NULL. */
static const char *describe_placed_wait(const struct wait_row *wait, const struct waiters *waiters,
                                        const struct call_site *site, struct arena *arena)
{
    const char *text = predicate_of(wait, waiters && is_peer(waiters->blocker), arena);
    const char *place = describe_in_site(site, arena);
    size_t len = strlen(text);
    bool needless_comma = !*place && text[len - 1] == ',';
    return arena_printf(arena, "%.*s%s", (int)(len - needless_comma), text, place);
}

/* NULL if the wait's kind says enough. */
static const char *remark_on(const struct wait_row *wait, struct arena *arena)
{
    if (wait->demand)
        return describe_demand(wait->demand, arena);
    if (wait->idleness == IDLENESS_UNCLEAR)
        return "cannot tell whether that is idle";
    /* The next step says what they wait for, which tells more. */
    if (wait_row_is_idle(wait) && wait->wakers && wait->because == BECAUSE_KIND)
        return NULL;
    if (wait_row_is_idle(wait))
        return arena_printf(arena, "idle: %s", describe_because(wait, arena));
    bool tells_more = wait->because == BECAUSE_STUCK || wait->because == BECAUSE_USER;
    return tells_more ? describe_because(wait, arena) : NULL;
}

const char *chain_text_of_head(const struct branch *branch, struct arena *arena)
{
    const struct waiters *waiters = branch->head;
    const struct wait_row *wait = waiters->wait;
    const char *text = describe_placed_wait(wait, waiters, &wait->site, arena);
    if (branch->also)
        return arena_printf(arena, "other %s %s", wait->goroutines ? "goroutines" : "threads",
                            text);
    if (waiters->threads == 1 && !wait->goroutines)
        text = arena_printf(arena, "%s %s", name_thread(waiters->first, arena),
                            sentence_singular(text, arena));
    else if (wait->goroutines && wait->members == 1 && round(waiters->mean_threads) <= 1)
        text = arena_printf(arena, "a goroutine %s", sentence_singular(text, arena));
    else
        text = arena_printf(arena, "%s %s", name_several(waiters, arena), text);
    if (waiters->similar)
        text = arena_printf(arena, "%s, or in %s", text,
                            sentence_count((double)waiters->similar, "similar wait", NULL, arena));
    /* The evidence for a wait with a deadlock in it need not be true of its other threads. */
    const char *remark = branch->deadlock || waiters->split ? NULL : remark_on(wait, arena);
    return remark ? arena_printf(arena, "%s; %s", text, remark) : text;
}

/* How a thread relates to the wait of those who wait for it. */
static const char *relation_to(const struct wait_row *wait)
{
    if (wait->lock || wait->kind->cause == CAUSE_FILE_LOCK)
        return "held by";
    if (wait->kind->id == WAIT_JOIN || wait->resource.kind == RESOURCE_CHILD)
        return "waiting for";
    if (!resource_kind_is(wait->resource.kind, RESOURCE_IS_PIPE))
        return "served by";
    return wait->kind->cause == CAUSE_SLOW_READER ? "read by" : "written by";
}

static const char *describe_thread_activity(const struct summary *summary,
                                            const struct blocker *blocker, struct arena *arena)
{
    const struct thread_row *row = blocker->thread;
    if (!blocker->wait) {
        const char *function = describe_hot_code(code_sites_thread_leader(summary, row), arena);
        return function ? arena_printf(arena, "is busy in %s", function) : "is busy";
    }
    /* The threads of one wait may be in several places. */
    struct call_site site = row->main_wait == blocker->wait
                                ? thread_row_site_in(row, row->main_wait)
                                : blocker->wait->site;
    return sentence_singular(describe_placed_wait(blocker->wait, blocker->next, &site, arena),
                             arena);
}

const char *chain_text_of_blocker(const struct summary *summary, const struct waiters *waiters,
                                  struct arena *arena)
{
    const struct wait_row *wait = waiters->wait;
    const struct blocker *blocker = waiters->blocker;
    if (!is_peer(blocker))
        return describe_step(summary, wait->lock ? wait->lock->chain : wait->chain, blocker->node,
                             true, arena);
    const struct thread_row *row = blocker->thread;
    const char *who = blocker->node && blocker->node->id.kind == NODE_PROCESS
                          ? arena_printf(arena, "%s (pid %d), probably its thread %s",
                                         row->process->name, row->pid, describe_thread(row, arena))
                          : name_thread(row, arena);
    bool certain = blocker->deadlock || wait->resource.peer.certain;
    return arena_printf(arena, "%s%s %s, which %s", certain ? "" : "probably ", relation_to(wait),
                        who, describe_thread_activity(summary, blocker, arena));
}

static bool is_probable_deadlock(const struct summary *summary, const struct branch *branch)
{
    const struct lock_row *lock = branch->head->wait->lock;
    const struct wait_node *node = lock ? lock->chain : branch->head->wait->chain;
    VEC_EACH (finding, summary->findings)
        if (finding->form == FORM_PROBABLE_DEADLOCK && node && finding->chain->cycle == node->cycle)
            return true;
    return false;
}

static const char *describe_cycle(const struct summary *summary, const struct branch *branch,
                                  struct arena *arena)
{
    const struct incident_row *deadlock = branch->deadlock;
    if (deadlock) {
        bool ended = deadlock->range.to < summary->range.to && !deadlock->until_exit;
        return arena_printf(arena, "cycle: a deadlock of %s%s",
                            sentence_threads((double)deadlock->link_count, NULL, arena),
                            ended ? ", which has ended" : "");
    }
    if (is_probable_deadlock(summary, branch))
        return "cycle: probably a deadlock";
    return branch->guessed ? "probably a cycle; no deadlock has been proved"
                           : "cycle over this window; no deadlock has been proved";
}

/* A server that is no step of the graph. NULL if the resource has none. */
static const char *describe_last_server(const struct summary *summary,
                                        const struct resource *resource, struct arena *arena)
{
    const char *text = describe_server(resource, arena);
    VEC_EACH (process, summary->processes)
        if (process->pid == resource_peer_process(resource))
            return text;
    return text ? arena_printf(arena, "%s, which is not under watch", text) : NULL;
}

const char *chain_text_of_end(const struct summary *summary, const struct branch *branch,
                              struct arena *arena)
{
    const struct waiters *last = branch->last;
    if (branch->cycle && last)
        return arena_printf(arena, "%s %s again; %s", relation_to(last->wait),
                            name_thread(last->blocker->thread, arena),
                            describe_cycle(summary, branch, arena));
    if (branch->cycle)
        return describe_cycle(summary, branch, arena);
    if (!last || last->blocker || last->similar || last->wait->aggregate)
        return NULL;
    const struct lock_row *lock = last->wait->lock;
    if (last->wait->waking_process)
        return arena_printf(arena, "woken by %s, which is not under watch",
                            describe_waker(last->wait->waking_process, arena));
    if (!lock)
        return describe_last_server(summary, &last->wait->resource, arena);
    if (lock->kind->flags & KIND_NO_HOLDER)
        return NULL;
    return lock->kind->cause == CAUSE_BARRIER ? "who is late is not known"
           : lock->read_held                  ? "held by readers, who are not known"
                                              : "its holder is not known";
}
