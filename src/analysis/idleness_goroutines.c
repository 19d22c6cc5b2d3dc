/* Where goroutines are judged otherwise than threads. They are cheap, so programs park hundreds of
 * them in every kind of wait, and use a blocked send as an ordinary way to be ahead. */
#include "idleness.h"
#include "process_demand.h"

/* Fewer senders than this at one place are one producer, which is simply ahead of its consumers. */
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

static void judge_reply(const struct summary *summary, struct wait_row *wait)
{
    find_peer(summary, wait);
    if (wait->members <= MAX_LONG_POLLS && !wait_row_has_turnover(wait) && wait->no_requests)
        wait_row_judge(wait, IDLENESS_UNCLEAR, CAUSE_NONE, BECAUSE_KIND);
}

void idleness_judge_goroutines(struct summary *summary)
{
    VEC_EACH (entry, summary->waits) {
        struct wait_row *wait = *entry;
        if (!wait->goroutines || !wait->example || wait->because == BECAUSE_USER)
            continue;
        if (wait->kind->id == WAIT_GO_REPLY)
            judge_reply(summary, wait);
        else if (wait->kind->id == WAIT_GO_SEND && wait->site.in_request)
            wait_row_judge(wait, IDLENESS_UNCLEAR, CAUSE_FULL_QUEUE, BECAUSE_KIND);
        else if (wait->kind->id == WAIT_GO_SEND && wait->mean_threads < SEVERAL)
            wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_AT_REST);
    }
}

void idleness_clear_goroutine(struct wait_row *wait)
{
    if (wait->goroutines && wait_row_is_suspected(wait) && wait->kind->idleness == IDLENESS_IDLE)
        wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_KIND);
}
