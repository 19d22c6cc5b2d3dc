/* A wait starts with the idleness and cause of its kind (wait_kinds.def). The rules here revise
 * those by its own stack, and by the other waits of its threads. */
#include "idleness.h"

#include <math.h>

/* A condition variable, a semaphore or the like: what queues and pools are built from. */
static bool is_building_block(const struct wait_row *wait)
{
    return wait_row_is_open(wait) && wait->kind->id != WAIT_JOIN && !wait_row_is_sleep(wait) &&
           (wait->kind->state == STATE_FUTEX || wait->kind->id == WAIT_SYSV_SEMAPHORE);
}

static void suspect(struct wait_row *wait, enum wait_cause cause, enum because because)
{
    wait_row_judge(wait, IDLENESS_UNCLEAR, cause, because);
}

static void judge_by_name(struct wait_row *wait)
{
    bool block = is_building_block(wait), sleep = wait_row_is_open(wait) && wait_row_is_sleep(wait);
    /* A sleep or a timeout is also how a thread does something now and then. */
    bool periodic = (sleep || (wait->timed && wait->members == 1)) && !wait->site.names_queue;
    switch (wait->site.hint) {
    case HINT_WORK:
    case HINT_PERIODIC:
        if (block || sleep)
            wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_NAME);
        break;
    case HINT_QUEUE:
        if ((block || sleep) && !periodic)
            suspect(wait, CAUSE_FULL_QUEUE, BECAUSE_NAME);
        break;
    case HINT_RESOURCE:
    case HINT_DELAY:
        if (block || sleep)
            suspect(wait, CAUSE_RESOURCE, BECAUSE_NAME);
        break;
    case HINT_LOCK: /* a sleep there is as likely the holder's */
        if (block)
            suspect(wait, CAUSE_RESOURCE, BECAUSE_NAME);
        break;
    case HINT_TASK:
    case HINT_LOOP:
    case HINT_NONE:
        /* A goroutine often waits there for others that it has started. */
        if (block && wait->site.in_request && !wait->goroutines && wait_row_is_idle(wait))
            suspect(wait, CAUSE_RESOURCE, BECAUSE_REQUEST);
        break;
    }
}

static bool awaits_client(const struct wait_row *wait)
{
    return wait_row_is_idle(wait) && wait->resource.kind == RESOURCE_ACCEPTED;
}

/* A thread that serves one connection rests by waiting for its client. If such a thread waits on a
 * condition variable, it is probably serving a request. */
static void judge_by_place(struct summary *summary)
{
    struct map entries = {0};
    VEC_EACH (wait, summary->waits)
        if (awaits_client(*wait) && (*wait)->site.entry && call_site_function(&(*wait)->site) &&
            (*wait)->parked)
            map_put(&entries, (*wait)->site.entry, *wait);
    VEC_EACH (entry, summary->waits) {
        struct wait_row *wait = *entry;
        const struct wait_row *rest = map_get(&entries, wait->site.entry);
        if (!rest || !is_building_block(wait) || wait->because != BECAUSE_KIND ||
            wait->site.hint == HINT_LOOP || !wait->site.frame)
            continue;
        /* The threads of a pool wait for their next connection right in their loop. */
        const struct stack *stack = wait->site.stack;
        if (stacks_share_own_code(stack, rest->site.stack) &&
            stack->depth - stacks_shared_depth(stack, rest->site.stack) > wait->site.depth + 1)
            suspect(wait, CAUSE_RESOURCE, BECAUSE_PLACE);
    }
    map_free(&entries);
}

static void judge_alone(struct wait_row *wait)
{
    wait_row_judge(wait, wait->kind->idleness, wait->kind->cause, BECAUSE_KIND);
    const struct user_rule *rule = wait->site.user_rule;
    if (rule) {
        bool has_cause = wait->cause != CAUSE_NONE && wait->cause != CAUSE_UNKNOWN_FUTEX;
        wait_row_judge(wait, rule->idleness, has_cause ? wait->cause : CAUSE_RESOURCE,
                       BECAUSE_USER);
    } else if (wait->in_incident && wait->idleness != IDLENESS_HELD_UP) {
        wait_row_judge(wait, wait->may_await_signal ? IDLENESS_UNCLEAR : IDLENESS_HELD_UP,
                       CAUSE_NONE, wait->may_await_signal ? BECAUSE_SIGNAL_ONLY : BECAUSE_STUCK);
    } else {
        judge_by_name(wait);
    }
}

void builder_judge_waits(struct builder *builder)
{
    VEC_EACH (wait, builder->summary->waits)
        judge_alone(*wait);
    judge_by_place(builder->summary);
    idleness_judge_demand(builder->summary);
    idleness_judge_goroutines(builder->summary);
}

static void add_idle_time(struct summary *summary, struct thread_row *row)
{
    double idle = 0;
    for (size_t i = 0; i < row->wait_time_count; i++) {
        const struct wait_time *time = &row->wait_times[i];
        if (!wait_row_is_idle(time->wait))
            continue;
        idle += time->mean_threads;
        if (!row->goroutines)
            summary->idle[time->wait->kind->state] += time->mean_threads;
    }
    row->idle_share = idle > 0 ? fmin(idle / row->mean_threads, 1) : 0;
}

void builder_add_idle_time(struct builder *builder)
{
    struct summary *summary = builder->summary;
    VEC_EACH (row, summary->threads)
        add_idle_time(summary, row);
    add_idle_time(summary, &summary->short_lived);
    VEC_EACH (row, summary->goroutines)
        add_idle_time(summary, row);
    VEC_EACH (lock, summary->locks)
        (*lock)->held_up = (*lock)->waiters;
    VEC_EACH (wait, summary->waits)
        if ((*wait)->lock && wait_row_is_idle(*wait))
            (*wait)->lock->held_up = fmax((*wait)->lock->held_up - (*wait)->mean_threads, 0);
}
