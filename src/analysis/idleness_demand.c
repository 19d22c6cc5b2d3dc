/* Decides idleness by the requests that a process owes, and is owed. */
#include "idleness.h"
#include "thresholds.h"

#include <string.h>

/* Requests count if there are some for this share of the time. */
#define MOSTLY 0.6
/* A connection has nothing due if it has a request outstanding for less than this share. */
#define HARDLY 0.05
/* Seconds after which a client is kept waiting, or a peer is slow. */
#define LATE_TO_READ 0.25
#define LATE_TO_ANSWER 1.0
#define SLOW_PEER 0.5
/* Without a known age, a queue must be there for this share of the time. */
#define THROUGHOUT 0.9

/* A wait that has lasted this many seconds has had its look-ups. */
#define LOOKED_UP 0.5

enum { MAX_LONG_POLLS = 3 };

/* The rows of one process. */
struct process_demand {
    bool listens;
    const struct demand_row *unserved;    /* the largest queue of clients that it has not read */
    const struct demand_row *unanswered;  /* and of those that it has */
    const struct demand_row *outstanding; /* the largest set of its own requests that are slow */
    double clients;                       /* mean connections that wait, however briefly, or may */
    double blocked;                       /* mean threads that wait for that peer themselves */
    double running;
    size_t threads;
    bool serves;                   /* a thread waits for events or signals */
    bool parks_requests;           /* its event loop is known to wait only when nothing is due */
    const struct wait_row *poller; /* its wait for events, if it has just one */
    bool has_pollers;
    bool woken;               /* by an event, in the range */
    struct wait_row *suspect; /* the likeliest reason for `unserved` or `unanswered` */
    double held_up;           /* mean threads, for any known cause */
};

static void keep_larger(const struct demand_row **kept, const struct demand_row *row)
{
    if (!*kept || row->connections > (*kept)->connections)
        *kept = row;
}

static struct process_demand *demand_of(struct map *processes, pid_t pid)
{
    if (!map_get(processes, (uint64_t)pid))
        map_put(processes, (uint64_t)pid, NEW(struct process_demand));
    return map_get(processes, (uint64_t)pid);
}

static bool is_late(const struct demand_row *row, double seconds)
{
    return row->oldest > 0 ? row->oldest >= seconds && row->share >= MOSTLY
                           : row->share >= THROUGHOUT && row->kind == DEMAND_UNACCEPTED;
}

static void add_row(struct map *processes, const struct demand_row *row)
{
    struct process_demand *demand = demand_of(processes, row->pid);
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
        if (demand->listens ? is_late(row, SLOW_PEER) : row->share >= MOSTLY)
            keep_larger(&demand->outstanding, row);
        break;
    case DEMAND_LISTENING:
        demand->clients += row->unjudged;
        break;
    case DEMAND_QUIET:
    case DEMAND_KINDS:
        break;
    }
}

bool idleness_has_no_requests(const struct summary *summary, pid_t pid)
{
    struct map processes = {0};
    bool listens = false;
    VEC_EACH (row, summary->demand) {
        listens |= row->pid == pid && row->kind == DEMAND_LISTENING;
        if (row->pid == pid)
            add_row(&processes, row);
    }
    bool none = listens && demand_of(&processes, pid)->clients < MIN_HELD_UP;
    map_free_all(&processes);
    return none;
}

static bool is_for(const struct wait_row *wait, const struct demand_row *row)
{
    return row && wait->resource.kind == RESOURCE_OUTBOUND && wait->resource.name && row->address &&
           strcmp(wait->resource.name, row->address) == 0;
}

/* An event loop's wait for many descriptors. */
static bool is_event_loop(const struct wait_row *wait)
{
    return wait_row_is_open(wait) && !resource_has_label(&wait->resource) &&
           (wait->kind->flags & KIND_AWAITS_EVENTS || wait->kind->id == WAIT_IO_URING);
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
            keep_larger(&demand_of(processes, row->pid)->unserved, queue);
    }
    map_free(&queues);
}

static struct map read_demand(const struct summary *summary)
{
    struct map processes = {0};
    VEC_EACH (row, summary->demand)
        demand_of(&processes, row->pid)->listens |= row->kind == DEMAND_LISTENING;
    VEC_EACH (row, summary->demand)
        add_row(&processes, row);
    share_listen_queues(summary, &processes);
    VEC_EACH (row, summary->threads) {
        struct process_demand *demand = demand_of(&processes, row->pid);
        demand->threads++;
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
            demand->parks_requests |= wait->kind->id == WAIT_IDLE_EPOLL;
            demand->woken |= is_event_loop(wait) && row->cpu_seconds > 0;
        }
    }
    return processes;
}

static struct wait_row *writable(struct summary *summary, const struct wait_row *wait)
{
    return map_get(&summary->waits_by_key, wait->key);
}

/* Rows are summed over the processes, since a wait's row may be too. */
static bool has_nothing_due(const struct map *shares, const struct wait_row *wait)
{
    uint64_t key = hash_text(0, wait->resource.name);
    const struct demand_row *quiet = map_get(shares, hash_number(key, DEMAND_QUIET));
    const struct demand_row *due = map_get(shares, hash_number(key, DEMAND_OUTSTANDING));
    return quiet && quiet->share >= 1 - MOSTLY && (!due || due->share < HARDLY);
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
        else if (wait->demand && wait->demand->share >= HARDLY)
            wait->because = BECAUSE_OUTSTANDING;
    }
    map_free(&largest);
}

/* A few requests that are never answered, and that no client waits for, may be long polls. */
static bool may_be_long_poll(const struct summary *summary, const struct process_demand *demand)
{
    const struct demand_row *row = demand->outstanding;
    bool few = row->connections < 1 + MOSTLY || (row->connections < MAX_LONG_POLLS + MOSTLY &&
                                                 row->oldest >= THROUGHOUT * summary->seconds);
    /* A client with one thread and one request has nothing else to wait for. */
    if (!demand->listens && demand->threads == 1 && row->connections < 1 + MOSTLY)
        return false;
    return few && row->oldest >= LATE_TO_ANSWER && !demand->unanswered;
}

static void judge_event_loops(struct summary *summary, const struct thread_row *row,
                              const struct process_demand *demand)
{
    const struct demand_row *due = demand->outstanding;
    if (!due || due->connections - demand->blocked < MOSTLY ||
        demand->blocked > due->connections / 2 || (demand->woken && row->cpu_seconds <= 0))
        return;
    for (size_t i = 0; i < row->wait_time_count; i++) {
        struct wait_row *wait = writable(summary, row->wait_times[i].wait);
        if (!is_event_loop(wait) || wait->idleness == IDLENESS_HELD_UP)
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
static void judge_subscriber(struct wait_row *wait, const struct process_demand *demand)
{
    enum name_hint hint = wait->site.hint;
    bool sounds_idle = hint == HINT_WORK || hint == HINT_LOOP || hint == HINT_PERIODIC;
    if (wait->kind->id == WAIT_SERVER_REPLY && wait->because == BECAUSE_KIND &&
        wait->members == 1 && !wait_row_has_turnover(wait) && sounds_idle && !wait->site.in_task &&
        demand->listens && demand->clients < MIN_HELD_UP)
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
    bool main_awaits_workers = is_main && wait_row_is_suspected(wait);
    /* An unknown futex may be a lock. */
    bool others_serve = (wait->kind->id != WAIT_FUTEX || is_main) &&
                        (demand->serves || demand->running >= MIN_HELD_UP);
    if (demand->listens && demand->clients < MIN_HELD_UP && !wait_row_is_suspected(wait))
        wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_NO_REQUESTS);
    else if (wait->members == 1 &&
             (main_awaits_workers || (!wait_row_has_turnover(wait) && others_serve)))
        wait_row_judge(wait, IDLENESS_IDLE, CAUSE_NONE, BECAUSE_AT_REST);
}

void idleness_judge_demand(struct summary *summary)
{
    judge_peer_waits(summary);
    struct map processes = read_demand(summary);
    if (summary->demand.len)
        VEC_EACH (row, summary->threads)
            judge_event_loops(summary, row, demand_of(&processes, row->pid));
    VEC_EACH (wait, summary->waits) {
        if (!(*wait)->example)
            continue;
        const struct process_demand *demand = demand_of(&processes, (*wait)->example->pid);
        (*wait)->serves_clients = demand->listens && demand->poller == *wait;
        judge_subscriber(*wait, demand);
        judge_service_thread(*wait, demand);
    }
    map_free_all(&processes);
}

/* How likely it is that threads in this wait keep clients waiting; 0 if they do not. */
static double suspicion(const struct wait_row *wait, const struct process_demand *demand)
{
    enum { DOUBTED = 100, IN_A_TASK = 10, POSSIBLE = 1 };
    if (wait->idleness == IDLENESS_UNCLEAR && wait->because != BECAUSE_OUTSTANDING)
        return DOUBTED;
    /* Threads that are each tied to a silent client can serve no new one. */
    if (wait->resource.kind == RESOURCE_ACCEPTED)
        return demand->unserved ? POSSIBLE : 0;
    enum name_hint hint = wait->site.hint;
    if (!wait_row_is_open(wait) || !wait_row_is_idle(wait) ||
        wait->kind->flags & KIND_AWAITS_EVENTS || wait->kind->id == WAIT_JOIN ||
        hint == HINT_WORK || hint == HINT_PERIODIC)
        return 0;
    /* A master waits for its workers. */
    if (wait->kind->id == WAIT_CHILD_PROCESS && !demand->unanswered &&
        !resource_peer_process(&wait->resource))
        return 0;
    if (hint == HINT_TASK)
        return IN_A_TASK;
    /* A server may keep a request open on purpose, as for a long poll, but needs no thread for it.
     */
    bool one_each =
        demand->unanswered && wait->mean_threads >= MOSTLY * demand->unanswered->connections;
    return demand->unserved || (one_each && hint != HINT_LOOP) ? POSSIBLE : 0;
}

static void consider_suspects(struct summary *summary, const struct thread_row *row,
                              struct process_demand *demand)
{
    for (size_t i = 0; i < row->wait_time_count; i++) {
        struct wait_row *wait = writable(summary, row->wait_times[i].wait);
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
    bool explained = demand->held_up >= MOSTLY || demand->running >= MOSTLY;
    if (wait && (!explained || wait_row_is_suspected(wait))) {
        wait->demand = row;
        wait_row_judge(wait, IDLENESS_HELD_UP,
                       wait_row_is_suspected(wait) ? wait->cause : CAUSE_BACKLOG, BECAUSE_BACKLOG);
    }
    if (demand->held_up < MOSTLY && (!wait || wait->cause == CAUSE_BACKLOG || explained))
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
    struct map processes = read_demand(summary);
    VEC_EACH (row, summary->threads) {
        struct process_demand *demand = demand_of(&processes, row->pid);
        if (has_late_clients(demand))
            consider_suspects(summary, row, demand);
    }
    VEC_EACH (process, summary->processes) {
        const struct process_demand *demand = demand_of(&processes, process->pid);
        if (has_late_clients(demand))
            judge_backlog(summary, demand);
    }
    map_free_all(&processes);
}
