#include "process_demand.h"

#include "idleness.h"
#include "thresholds.h"

#include <string.h>

/* Seconds after which a client that has not been read is kept waiting. */
#define LATE_TO_READ 0.25

static void keep_larger(const struct demand_row **kept, const struct demand_row *row)
{
    if (!*kept || row->connections > (*kept)->connections)
        *kept = row;
}

struct process_demand *process_demand_of(struct map *processes, pid_t pid)
{
    if (!map_get(processes, (uint64_t)pid))
        map_put(processes, (uint64_t)pid, NEW(struct process_demand));
    return map_get(processes, (uint64_t)pid);
}

static bool is_late(const struct demand_row *row, double seconds)
{
    return row->oldest > 0 ? row->oldest >= seconds && row->share >= MOSTLY_PENDING
                           : row->share >= THROUGHOUT && row->kind == DEMAND_UNACCEPTED;
}

static void add_row(struct map *processes, const struct demand_row *row)
{
    struct process_demand *demand = process_demand_of(processes, row->pid);
    switch (row->kind) {
    case DEMAND_UNACCEPTED:
    case DEMAND_UNREAD:
        demand->clients += row->connections;
        if (is_late(row, LATE_TO_READ))
            keep_larger(&demand->unserved, row);
        break;
    case DEMAND_UNANSWERED:
        demand->clients += row->connections;
        if (is_late(row, LATE_TO_ANSWER))
            keep_larger(&demand->unanswered, row);
        break;
    case DEMAND_OUTSTANDING:
        /* A client that serves nobody is bound by its peer, however fast that answers. */
        if (demand->listens ? is_late(row, SLOW_PEER) : row->share >= MOSTLY_PENDING)
            keep_larger(&demand->outstanding, row);
        break;
    case DEMAND_LISTENING:
        demand->clients += row->unjudged;
        break;
    case DEMAND_OVER_LIMIT:
    case DEMAND_QUIET:
    case DEMAND_IN_USE:
    case DEMAND_KINDS:
        break;
    }
}

static bool is_for(const struct wait_row *wait, const struct demand_row *row)
{
    return row && wait->resource.kind == RESOURCE_OUTBOUND && wait->resource.name && row->address &&
           strcmp(wait->resource.name, row->address) == 0;
}

/* A listen queue is counted for one process, but any that listens there could empty it. */
static void share_listen_queues(const struct summary *summary, struct map *processes)
{
    struct map queues = {0};
    VEC_EACH (row, summary->demand)
        if (row->kind == DEMAND_UNACCEPTED && is_late(row, LATE_TO_READ))
            map_put(&queues, hash_text(0, row->address), row);
    VEC_EACH (row, summary->demand) {
        const struct demand_row *queue = map_get(&queues, hash_text(0, row->address));
        if (queue && row->kind == DEMAND_LISTENING)
            keep_larger(&process_demand_of(processes, row->pid)->unserved, queue);
    }
    map_free(&queues);
}

struct map process_demand_read(const struct summary *summary)
{
    struct map processes = {0};
    VEC_EACH (row, summary->demand)
        process_demand_of(&processes, row->pid)->listens |= row->kind == DEMAND_LISTENING;
    VEC_EACH (row, summary->demand)
        add_row(&processes, row);
    share_listen_queues(summary, &processes);
    VEC_EACH (row, summary->threads) {
        struct process_demand *demand = process_demand_of(&processes, row->pid);
        demand->threads++;
        demand->at_work += thread_row_mean(row, STATE_RUNNING);
        demand->running += thread_row_mean(row, STATE_RUNNING);
        for (size_t i = 0; i < row->wait_time_count; i++) {
            const struct wait_row *wait = row->wait_times[i].wait;
            double mean_threads = row->wait_times[i].mean_threads;
            demand->blocked += is_for(wait, demand->outstanding) ? mean_threads : 0;
            demand->held_up += wait->idleness == IDLENESS_HELD_UP ? mean_threads : 0;
            demand->serves |=
                wait->kind->flags & KIND_AWAITS_EVENTS || wait->kind->id == WAIT_SIGNAL;
            if (wait->kind->flags & KIND_AWAITS_EVENTS && wait->site.stack &&
                wait->resource.kind != RESOURCE_ACCEPTED) {
                demand->poller = !demand->has_pollers || demand->poller == wait ? wait : NULL;
                demand->has_pollers = true;
            }
            demand->at_work +=
                wait_row_is_rest(wait) || wait_row_is_suspected(wait) ? 0 : mean_threads;
            demand->parks_requests |= wait->kind->id == WAIT_IDLE_EPOLL;
            demand->woken |= wait_row_is_event_loop(wait) && row->cpu_seconds > 0;
        }
    }
    VEC_EACH (row, summary->goroutines) {
        const struct wait_row *wait = row->main_wait;
        if (!wait || wait->idleness != IDLENESS_HELD_UP)
            continue;
        struct process_demand *demand = process_demand_of(&processes, row->pid);
        demand->held_up += row->mean_threads;
        if (is_for(wait, demand->outstanding) || wait->kind->id == WAIT_GO_REPLY)
            demand->blocked += row->mean_threads;
    }
    return processes;
}
