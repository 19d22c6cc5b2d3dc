/* Where goroutines are judged otherwise than threads. They are cheap, so programs park hundreds of
 * them in every kind of wait, and use a blocked send as an ordinary way to be ahead. */
#include "idleness.h"
#include "process_demand.h"
#include "thresholds.h"

#include <string.h>

/* Fewer senders than this on one channel are one producer, which is simply ahead of its consumers.
 */
#define SEVERAL 1.5

enum { MAX_LONG_POLLS = 3 };

/* The caller of an HTTP or RPC client waits on a channel, so its peer is taken from the sockets. */
static void find_peer(const struct summary *summary, struct wait_row *wait)
{
    const struct demand_row *largest = NULL;
    double all = 0;
    VEC_EACH (row, summary->demand) {
        if (row->kind != DEMAND_OUTSTANDING || row->pid != wait->example->pid)
            continue;
        largest = !largest || row->connections > largest->connections ? row : largest;
        all += row->connections;
    }
    if (!largest || largest->connections < THROUGHOUT * all)
        return;
    wait->demand = largest;
    wait->resource = (struct resource){.kind = RESOURCE_OUTBOUND, .name = largest->address};
}

static bool listens_on(const struct summary *summary, pid_t pid, const char *address)
{
    VEC_EACH (row, summary->demand)
        if (row->kind == DEMAND_LISTENING && row->pid == pid && strcmp(row->address, address) == 0)
            return true;
    return false;
}

static void judge_reply(const struct summary *summary, struct wait_row *wait)
{
    find_peer(summary, wait);
    /* A gateway calls its own process. The goroutines that serve it are the finding, if any is. */
    if (wait->demand && listens_on(summary, wait->example->pid, wait->demand->address))
        wait->cause = CAUSE_OWN_TASK;
    else if (wait->members <= MAX_LONG_POLLS && !wait_row_has_turnover(wait) && wait->no_requests)
        wait_row_judge(wait, IDLENESS_UNCLEAR, CAUSE_NONE, BECAUSE_KIND);
}

/* A server has as many goroutines as requests, so as with an event loop only slow answers count. */
static bool is_answered_quickly(const struct wait_row *wait, const struct process_demand *demand)
{
    return wait->kind->cause == CAUSE_NETWORK && wait->idleness == IDLENESS_HELD_UP &&
           demand->listens && !demand->outstanding && !demand->unanswered &&
           wait->parked <= wait->members / 2 && wait_row_has_turnover(wait);
}

/* Of many or brief connections only some are looked up. The others are judged like those with the
 * same stack, or failing that by being brief. */
static void judge_unknown_descriptor(const struct summary *summary, struct wait_row *wait)
{
    const struct wait_row *like = NULL;
    VEC_EACH (other, summary->waits)
        if ((*other)->goroutines && (*other)->site.stack == wait->site.stack &&
            resource_has_label(&(*other)->resource) &&
            (!like || (*other)->mean_threads > like->mean_threads))
            like = *other;
    if (like ? wait_row_is_idle(like) : !wait->parked)
        wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, like ? BECAUSE_KIND : BECAUSE_QUICK);
}

/* Groups that wait on many different objects have no more on each than any of the others. */
static double most_on_one_object(const struct summary *summary, const struct wait_row *wait)
{
    double most = 0;
    VEC_EACH (row, summary->goroutines)
        if (row->main_wait == wait && row->goroutines->resource.address && row->mean_threads > most)
            most = row->mean_threads;
    return most;
}

/* Services wait in this way for the end of their loops, but a job has workers at work. */
static bool may_await_forgotten_task(const struct summary *summary, const struct wait_row *wait)
{
    enum name_hint hint = wait->site.hint;
    return wait->kind->id == WAIT_GO_WAIT_GROUP && !wait_row_has_turnover(wait) &&
           wait->site.frame && !wait->site.in_entry && !wait->no_requests &&
           (hint == HINT_NONE || hint == HINT_TASK) && summary->states[STATE_RUNNING] < MIN_HELD_UP;
}

void idleness_judge_goroutines(struct summary *summary)
{
    if (!summary->goroutines.len)
        return;
    struct map processes = process_demand_read(summary);
    VEC_EACH (entry, summary->waits) {
        struct wait_row *wait = *entry;
        if (!wait->goroutines || !wait->example || wait->because == BECAUSE_USER)
            continue;
        if (wait->kind->id == WAIT_GO_REPLY)
            judge_reply(summary, wait);
        if (is_answered_quickly(wait, process_demand_of(&processes, wait->example->pid)))
            wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_QUICK);
        else if (may_await_forgotten_task(summary, wait) && wait->because == BECAUSE_KIND &&
                 process_demand_of(&processes, wait->example->pid)->held_up < MIN_HELD_UP)
            wait_row_judge(wait, IDLENESS_UNCLEAR, CAUSE_UNKNOWN_FUTEX, BECAUSE_NOBODY_WORKS);
        else if (wait->kind->id == WAIT_GO_SEND && wait->site.in_request)
            wait_row_judge(wait, IDLENESS_UNCLEAR, CAUSE_FULL_QUEUE, BECAUSE_KIND);
        else if (wait->kind->id == WAIT_GO_SEND && most_on_one_object(summary, wait) < SEVERAL)
            wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_AT_REST);
    }
    map_free_all(&processes);
    VEC_EACH (wait, summary->waits)
        if ((*wait)->goroutines && (*wait)->kind->id == WAIT_SOCKET_READ &&
            (*wait)->because == BECAUSE_KIND && !resource_has_label(&(*wait)->resource))
            judge_unknown_descriptor(summary, *wait);
}

void idleness_clear_goroutine(struct wait_row *wait)
{
    if (wait->goroutines && wait_row_is_suspected(wait) && wait->kind->idleness == IDLENESS_IDLE)
        wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_KIND);
}
