/* Decides idleness by the requests that a process is owed, and by there being none that it owes. */
#include "idleness.h"
#include "process_demand.h"
#include "thresholds.h"

#include <math.h>

/* A connection has nothing due if it has a request outstanding for less than this share. */
#define HARDLY 0.05
/* It must be seen to be quiet for this share, since a new one cannot be judged at once. */
#define OFTEN 0.4
/* A wait that has lasted this many seconds has had its look-ups. */
#define LOOKED_UP 0.5

enum { MAX_LONG_POLLS = 3 };

/* Rows are summed over the processes, since a wait's row may be too. */
static bool has_nothing_due(const struct map *shares, const struct wait_row *wait)
{
    uint64_t key = hash_text(0, wait->resource.name);
    const struct demand_row *quiet = map_get(shares, hash_number(key, DEMAND_QUIET));
    const struct demand_row *due = map_get(shares, hash_number(key, DEMAND_OUTSTANDING));
    return quiet && quiet->share >= OFTEN && (!due || due->share < HARDLY);
}

/* A proxy keeps a reader on each connection to its peer, whether or not an answer is due. */
static bool only_relays(const struct map *shares, const struct wait_row *wait)
{
    uint64_t key = hash_text(0, wait->resource.name);
    const struct demand_row *in_use = map_get(shares, hash_number(key, DEMAND_IN_USE));
    const struct demand_row *due = wait->demand;
    return wait->few_requests && in_use && in_use->share >= OFTEN &&
           (!due || (due->connections < wait->mean_threads / 2 && due->oldest < SLOW_PEER));
}

static void judge_peer_waits(struct summary *summary)
{
    struct map largest = {0};
    VEC_EACH (row, summary->demand) {
        uint64_t key = hash_number(hash_text(0, row->address), row->kind);
        const struct demand_row *other = map_get(&largest, key);
        if (!other || row->share > other->share)
            map_put(&largest, key, row);
    }
    VEC_EACH (entry, summary->waits) {
        struct wait_row *wait = *entry;
        if (wait->kind->id != WAIT_SERVER_REPLY || wait->because != BECAUSE_KIND)
            continue;
        wait->demand =
            map_get(&largest, hash_number(hash_text(0, wait->resource.name), DEMAND_OUTSTANDING));
        if (has_nothing_due(&largest, wait))
            wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_NOTHING_DUE);
        else if (only_relays(&largest, wait))
            wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_QUICK);
        else if (wait->demand && wait->demand->share >= HARDLY)
            wait->because = BECAUSE_OUTSTANDING;
    }
    map_free(&largest);
}

/* A few requests that are never answered, and that no client waits for, may be long polls. */
static bool may_be_long_poll(const struct summary *summary, const struct process_demand *demand)
{
    const struct demand_row *row = demand->outstanding;
    double count = round(row->connections);
    bool few =
        count <= 1 || (count <= MAX_LONG_POLLS && row->oldest >= THROUGHOUT * summary->seconds);
    /* A client with one thread and one request has nothing else to wait for. */
    if (!demand->listens && demand->threads == 1 && count <= 1)
        return false;
    return few && row->oldest >= LATE_TO_ANSWER && !demand->unanswered;
}

static void judge_event_loops(struct summary *summary, const struct thread_row *row,
                              const struct process_demand *demand)
{
    const struct demand_row *due = demand->outstanding;
    /* Goroutines show who awaits an answer. Their poller matters only if clients are kept waiting.
     */
    if (row->process->goroutines && !demand->unanswered)
        return;
    if (!due || due->connections - demand->blocked < MOSTLY_PENDING ||
        demand->blocked > due->connections / 2 || (demand->woken && row->cpu_seconds <= 0))
        return;
    for (size_t i = 0; i < row->wait_time_count; i++) {
        struct wait_row *wait = summary_writable_wait(summary, row->wait_times[i].wait);
        if (!wait_row_is_event_loop(wait) || wait->idleness == IDLENESS_HELD_UP)
            continue;
        wait->demand = due;
        if (may_be_long_poll(summary, demand))
            wait_row_judge(wait, IDLENESS_UNCLEAR, CAUSE_NONE, BECAUSE_OUTSTANDING);
        else
            wait_row_judge(wait, IDLENESS_HELD_UP, CAUSE_NETWORK, BECAUSE_OUTSTANDING);
    }
}

/* A connection that cannot be judged, such as a Unix socket to a message bus. One thread that never
 * leaves it, in a server that owes no reply, is probably a subscriber if its code sounds so. */
static void judge_subscriber(struct wait_row *wait)
{
    enum name_hint hint = wait->site.hint;
    bool sounds_idle = hint == HINT_WORK || hint == HINT_LOOP || hint == HINT_PERIODIC;
    if (wait->kind->id == WAIT_SERVER_REPLY && wait->because == BECAUSE_KIND &&
        wait->members == 1 && !wait_row_has_turnover(wait) && sounds_idle && !wait->site.in_task &&
        wait->no_requests)
        wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_NO_REQUESTS);
}

/* A wait of no known purpose in a process that has nothing to do. */
static void judge_service_thread(struct wait_row *wait, const struct process_demand *demand)
{
    unsigned hidden = MISSING_SYSCALL_OWNER | MISSING_SYSCALL_PTRACE | MISSING_SYSCALL_ABSENT;
    if (!wait_row_is_open(wait) || wait->idleness != IDLENESS_UNCLEAR ||
        wait->because != BECAUSE_KIND || wait->example->process->missing_sources & hidden ||
        demand->unserved || demand->unanswered || resource_peer_process(&wait->resource))
        return;
    /* A look-up that is still due may tell more. */
    if (!wait_row_has_turnover(wait) && wait->example->waited < LOOKED_UP)
        return;
    bool is_main = wait->example->tid == wait->example->pid;
    bool main_awaits_workers = is_main && wait_row_is_suspected(wait) &&
                               (demand->at_work >= MIN_HELD_UP || wait->site.in_entry ||
                                !wait->site.frame || wait_row_has_turnover(wait));
    /* An unknown futex may be a lock, and an unknown Unix socket may lead to a stuck server. */
    bool others_serve = (wait->kind->id != WAIT_FUTEX || is_main) &&
                        wait->kind->id != WAIT_UNIX_READ &&
                        (demand->serves || demand->running >= MIN_HELD_UP);
    if (wait->no_requests && !wait_row_is_suspected(wait))
        wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_NO_REQUESTS);
    else if (wait->members == 1 &&
             (main_awaits_workers || (!wait_row_has_turnover(wait) && others_serve)))
        wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_AT_REST);
    else if (is_main && wait_row_is_suspected(wait) && wait->members == 1 && !wait->timed)
        wait_row_judge(wait, IDLENESS_HELD_UP, wait->cause, BECAUSE_NOBODY_WORKS);
}

static void add_process_facts(struct summary *summary)
{
    struct map processes = process_demand_read(summary);
    /* Of all the processes, since a wait's threads may be too. */
    double clients = 0;
    VEC_EACH (process, summary->processes)
        clients += process_demand_of(&processes, process->pid)->clients;
    VEC_EACH (wait, summary->waits) {
        if (!(*wait)->example)
            continue;
        const struct process_demand *demand = process_demand_of(&processes, (*wait)->example->pid);
        (*wait)->serves_clients = demand->listens && demand->poller == *wait;
        (*wait)->no_requests = demand->listens && demand->clients < MIN_HELD_UP;
        (*wait)->few_requests = demand->listens && clients < (*wait)->mean_threads / 2;
    }
    map_free_all(&processes);
}

void idleness_judge_demand(struct summary *summary)
{
    if (summary->demand.len) {
        add_process_facts(summary);
        judge_peer_waits(summary);
    }
    /* Read again, since it counts the threads that are held up, which has just changed. */
    struct map processes = process_demand_read(summary);
    if (summary->demand.len)
        VEC_EACH (row, summary->threads)
            judge_event_loops(summary, row, process_demand_of(&processes, row->pid));
    VEC_EACH (wait, summary->waits) {
        if (!(*wait)->example)
            continue;
        judge_subscriber(*wait);
        judge_service_thread(*wait, process_demand_of(&processes, (*wait)->example->pid));
    }
    map_free_all(&processes);
}
