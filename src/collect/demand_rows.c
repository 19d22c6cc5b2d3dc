#include "demand_rows.h"

enum { MAX_ROWS = 64 }; /* of one process; a crawler has thousands of peers */

struct address_facts {
    int unjudged; /* connections that were accepted there */
    bool one_way; /* it takes a log or metrics */
};

struct count {
    int connections;
    nanos oldest;
};

/* One process's sockets at one address, or to one peer. */
struct demand_group {
    pid_t pid;
    const char *address;
    bool outbound;
    struct address_facts *facts;
    struct count kinds[DEMAND_KINDS];
    struct count first_requests; /* they count unless the address takes one-way streams */
    int unsure, slow_replies;
};

static void add_count(struct count *count, struct count more)
{
    count->connections += more.connections;
    count->oldest = more.oldest > count->oldest ? more.oldest : count->oldest;
}

static struct demand_group *find_group(struct demand_rows *rows, pid_t pid, const char *address,
                                       bool outbound, struct arena *text)
{
    uint64_t key = hash_text(outbound, address);
    size_t index =
        indexes_find(&rows->group_indexes, hash_number(key, (uint64_t)pid), rows->groups.len);
    if (index == rows->groups.len) {
        if (!map_get(&rows->addresses, key))
            map_put(&rows->addresses, key, NEW(struct address_facts));
        VEC_PUSH(rows->groups, (struct demand_group){.pid = pid,
                                                     .address = arena_strdup(text, address),
                                                     .outbound = outbound,
                                                     .facts = map_get(&rows->addresses, key)});
    }
    return &rows->groups.at[index];
}

/* Of the processes that share a socket, one counts it. For a listener's queue that is the first,
 * a prefork server's master. For a connection it is the last, the child that was handed it. */
void demand_rows_add(struct demand_rows *rows, struct verdict_context *context, pid_t pid,
                     struct tracked_socket *socket, struct arena *text)
{
    struct verdict verdict = socket_judge(context, socket);
    bool listens = socket_is_listener(socket);
    if (!listens && verdict.outcome == VERDICT_NOTHING && verdict.exchange != EXCHANGE_ONE_WAY)
        return;
    char address[SOCKET_NAME_SIZE];
    socket_address(context->set, socket, address);
    struct demand_group *group =
        find_group(rows, pid, address, verdict.kind >= DEMAND_OUTSTANDING, text);
    group->kinds[DEMAND_LISTENING].connections += listens;
    group->facts->one_way |= verdict.exchange == EXCHANGE_ONE_WAY;
    group->slow_replies += group->outbound && verdict.exchange == EXCHANGE_SLOW_REPLY;
    if (pid != (listens ? socket->first_holder : socket->last_holder)) {
        group->unsure += verdict.kind == DEMAND_OUTSTANDING;
    } else if (verdict.outcome == VERDICT_UNSURE) {
        group->unsure++;
        group->facts->unjudged++;
    } else if (verdict.outcome == VERDICT_COUNTS) {
        add_count(verdict.exchange == EXCHANGE_FIRST_REQUEST ? &group->first_requests
                                                             : &group->kinds[verdict.kind],
                  (struct count){.connections = listens ? socket_queue_length(socket) : 1,
                                 .oldest = verdict.age});
    }
}

static void add_group(struct demand_group *group, demand_sample_list *list)
{
    if (group->facts->one_way)
        group->unsure += group->first_requests.connections;
    else
        add_count(&group->kinds[group->outbound ? DEMAND_OUTSTANDING : DEMAND_UNANSWERED],
                  group->first_requests);
    /* A thread may be waiting on one of the unsure, and would be taken for idle. */
    int *quiet = &group->kinds[DEMAND_QUIET].connections,
        *in_use = &group->kinds[DEMAND_IN_USE].connections;
    if (group->unsure && !group->kinds[DEMAND_OUTSTANDING].connections)
        *quiet = *in_use = 0;
    if (*in_use) {
        *in_use += *quiet;
        *quiet = 0;
    }
    for (enum demand_kind kind = 0; kind < DEMAND_KINDS; kind++) {
        struct demand_sample row = {.pid = group->pid,
                                    .kind = kind,
                                    .address = group->address,
                                    .connections = group->kinds[kind].connections,
                                    .oldest = group->kinds[kind].oldest};
        if (kind == DEMAND_LISTENING && row.connections)
            row.doubtful = group->facts->unjudged;
        if (kind == DEMAND_QUIET)
            row.doubtful = group->slow_replies;
        if (row.connections || row.doubtful)
            VEC_PUSH(*list, row);
    }
}

static bool speaks_for_idleness(const struct demand_sample *row)
{
    return row->kind == DEMAND_LISTENING || row->kind == DEMAND_QUIET || row->kind == DEMAND_IN_USE;
}

/* Rows that speak for idleness come last, so none is kept where one against it is dropped. */
static int compare_rows(const void *left, const void *right)
{
    const struct demand_sample *a = left, *b = right;
    if (speaks_for_idleness(a) != speaks_for_idleness(b))
        return ORDER(speaks_for_idleness(a), speaks_for_idleness(b));
    return a->connections != b->connections ? ORDER(b->connections, a->connections)
                                            : ORDER(b->oldest, a->oldest);
}

void demand_rows_finish(struct demand_rows *rows, demand_sample_list *list)
{
    size_t first = list->len; /* of the current process */
    VEC_EACH (group, rows->groups) {
        add_group(group, list);
        if (group + 1 < rows->groups.at + rows->groups.len && group[1].pid == group->pid)
            continue;
        if (list->len - first > MAX_ROWS) {
            qsort(list->at + first, list->len - first, sizeof *list->at, compare_rows);
            list->len = first + MAX_ROWS;
        }
        first = list->len;
    }
    VEC_FREE(rows->groups);
    indexes_free(&rows->group_indexes);
    map_free_all(&rows->addresses);
    *rows = (struct demand_rows){0};
}
