/* Decides which waits keep a process's clients waiting. */
#include "idleness.h"
#include "process_demand.h"
#include "thresholds.h"

/* This many threads that are held up, or running, explain why clients wait. */
#define EXPLAINING_THREADS 0.6

enum { DOUBTED = 1000, IN_A_TASK = 100, POSSIBLE = 10, UNLIKELY = 3, REMOTE = 1 };

/* A goroutine keeps no other from serving a client. So it must be serving one itself: it is in a
 * request, or there is about one for each client. */
static double suspicion_of_goroutines(const struct wait_row *wait,
                                      const struct process_demand *demand)
{
    enum name_hint hint = wait->site.hint;
    if (!wait_row_is_open(wait) || hint == HINT_WORK || hint == HINT_PERIODIC ||
        wait->idleness == IDLENESS_HELD_UP || !demand->unanswered)
        return 0;
    if (wait->site.in_request)
        return DOUBTED;
    double per_client = wait->mean_threads / demand->unanswered->connections;
    bool one_each = per_client >= MOSTLY_PENDING && per_client <= 1 / MOSTLY_PENDING;
    return one_each && (wait->site.in_task || hint == HINT_TASK || wait_row_is_suspected(wait))
               ? POSSIBLE
               : 0;
}

/* How likely it is that threads in this wait keep clients waiting; 0 if they do not. */
static double suspicion(const struct wait_row *wait, const struct process_demand *demand)
{
    if (wait->goroutines)
        return suspicion_of_goroutines(wait, demand);
    if (wait->idleness == IDLENESS_UNCLEAR && wait->because != BECAUSE_OUTSTANDING)
        return DOUBTED;
    /* Threads that are each tied to a silent client can serve no new one. */
    if (wait->resource.kind == RESOURCE_ACCEPTED)
        return demand->unserved ? POSSIBLE : 0;
    /* An event loop that leaves clients unread may be a nested one, as for a synchronous call. */
    if (wait_row_is_event_loop(wait) && wait_row_is_idle(wait))
        return demand->unserved && wait_row_has_turnover(wait) ? UNLIKELY : 0;
    enum name_hint hint = wait->site.hint;
    if (hint == HINT_LOOP && wait->members == 1 && !wait_row_has_turnover(wait) &&
        wait_row_is_open(wait))
        return demand->unserved ? REMOTE : 0;
    if (!wait_row_is_open(wait) || !wait_row_is_idle(wait) ||
        wait->kind->flags & KIND_AWAITS_EVENTS || wait->kind->id == WAIT_JOIN ||
        hint == HINT_WORK || hint == HINT_PERIODIC)
        return 0;
    /* A master waits for its workers. */
    if (wait->kind->id == WAIT_CHILD_PROCESS && !demand->unanswered &&
        !resource_peer_process(&wait->resource))
        return 0;
    if (hint == HINT_TASK || wait->site.in_request)
        return IN_A_TASK;
    /* A server may keep a request open on purpose, as for a long poll, but needs no thread for it.
     */
    bool one_each = demand->unanswered &&
                    wait->mean_threads >= MOSTLY_PENDING * demand->unanswered->connections;
    return demand->unserved || (one_each && hint != HINT_LOOP) ? POSSIBLE : 0;
}

static void consider_suspects(struct summary *summary, const struct thread_row *row,
                              struct process_demand *demand)
{
    for (size_t i = 0; i < row->wait_time_count; i++) {
        struct wait_row *wait = summary_writable_wait(summary, row->wait_times[i].wait);
        const struct wait_row *best = demand->suspect;
        double weight =
            wait->mean_threads < MIN_HELD_UP ? 0 : suspicion(wait, demand) * wait->mean_threads;
        if (weight > (best ? suspicion(best, demand) * best->mean_threads : 0))
            demand->suspect = wait;
    }
}

static void judge_backlog(struct summary *summary, const struct process_demand *demand)
{
    const struct demand_row *row = demand->unserved ? demand->unserved : demand->unanswered;
    struct wait_row *wait = demand->suspect;
    /* The known cause, or the CPU time, is a better explanation than a wait that seemed idle. */
    bool explained = demand->held_up >= EXPLAINING_THREADS || demand->running >= EXPLAINING_THREADS;
    if (wait && (!explained || wait_row_is_suspected(wait))) {
        wait->demand = row;
        wait_row_judge(wait, IDLENESS_HELD_UP,
                       wait_row_is_suspected(wait) ? wait->cause : CAUSE_BACKLOG, BECAUSE_BACKLOG);
    }
    if (demand->held_up < EXPLAINING_THREADS &&
        (!wait || wait->cause == CAUSE_BACKLOG || explained))
        VEC_PUSH(summary->late_clients, row);
}

static bool has_late_clients(const struct process_demand *demand)
{
    return demand->unserved || (demand->unanswered && !demand->parks_requests);
}

void idleness_judge_backlog(struct summary *summary)
{
    if (!summary->demand.len)
        return;
    struct map processes = process_demand_read(summary);
    TASK_EACH(row, summary)
    {
        struct process_demand *demand = process_demand_of(&processes, row->pid);
        if (has_late_clients(demand))
            consider_suspects(summary, row, demand);
    }
    VEC_EACH (process, summary->processes) {
        const struct process_demand *demand = process_demand_of(&processes, process->pid);
        if (has_late_clients(demand))
            judge_backlog(summary, demand);
    }
    map_free_all(&processes);
}
