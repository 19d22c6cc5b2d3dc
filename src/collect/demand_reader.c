#include "demand_reader.h"

/* A process that uses less than this share of a CPU is not working through a queue. */
#define BUSY_SHARE 0.02

/* In one reading of a namespace. What they find is kept, so later readings get to the rest. */
enum { MAX_TCP_PEER_QUERIES = 2000, MAX_UNIX_PEER_QUERIES = 100 };

struct socket_holder {
    pid_t pid;
    nanos cpu, read_at;
    bool readable, busy;
    uint64_t namespace;
    socket_fd_list sockets;
};

typedef VEC(struct socket_holder *) holder_list;

static void free_holders(struct map *holders)
{
    size_t cursor = 0;
    for (struct socket_holder *holder; (holder = map_next(holders, &cursor));)
        VEC_FREE(holder->sockets);
    map_free_all(holders);
}

static void free_sets(struct map *sets)
{
    size_t cursor = 0;
    for (struct socket_set *set; (set = map_next(sets, &cursor));)
        socket_set_free(set);
    map_free(sets);
}

void demand_reader_free(struct demand_reader *reader)
{
    free_holders(&reader->processes);
    free_sets(&reader->namespaces);
    VEC_FREE(reader->targets);
    VEC_FREE(reader->read);
    VEC_FREE(reader->rows);
    arena_free(&reader->text);
}

static void *take_out(struct map *map, uint64_t key)
{
    void *value = map_get(map, key);
    map_remove(map, key);
    return value;
}

static void update_holder(struct socket_holder *holder, const struct demand_target *target,
                          nanos now)
{
    if (!holder->pid || holder->cpu != target->cpu) {
        holder->readable = socket_list_read(target->pid, &holder->sockets);
        holder->namespace = holder->sockets.len ? socket_namespace_of(target->pid, target->pid) : 0;
    }
    holder->busy =
        seconds_of(target->cpu - holder->cpu) > BUSY_SHARE * seconds_of(now - holder->read_at);
    holder->pid = target->pid;
    holder->cpu = target->cpu;
    holder->read_at = now;
}

/* Lists those that have sockets, and forgets those that are no longer targets. */
static void update_holders(struct demand_reader *reader, nanos now, holder_list *holders)
{
    struct map before = reader->processes;
    reader->processes = (struct map){0};
    VEC_EACH (target, reader->targets) {
        struct socket_holder *holder = take_out(&before, (uint64_t)target->pid);
        if (!holder)
            holder = NEW(struct socket_holder);
        map_put(&reader->processes, (uint64_t)target->pid, holder);
        update_holder(holder, target, now);
        if (holder->readable)
            VEC_PUSH(reader->read, holder->pid);
        if (holder->readable && holder->namespace)
            VEC_PUSH(*holders, holder);
    }
    free_holders(&before);
}

static void read_namespace(struct demand_reader *reader, const holder_list *holders,
                           uint64_t namespace, nanos now)
{
    struct socket_set *set = map_get(&reader->namespaces, namespace);
    socket_set_begin(set);
    VEC_EACH (holder, *holders)
        if ((*holder)->namespace == namespace)
            VEC_EACH (socket, (*holder)->sockets)
                socket_set_add(set, (*holder)->pid, *socket);
    socket_set_read(set, now);

    struct demand_rows rows = {0};
    struct verdict_context context = {.set = set,
                                      .now = now,
                                      .tcp_queries = MAX_TCP_PEER_QUERIES,
                                      .unix_queries = MAX_UNIX_PEER_QUERIES};
    VEC_EACH (holder, *holders) {
        if ((*holder)->namespace != namespace)
            continue;
        context.busy = (*holder)->busy;
        VEC_EACH (fd, (*holder)->sockets) {
            struct tracked_socket *socket = socket_set_get(set, fd->inode);
            if (socket)
                demand_rows_add(&rows, &context, (*holder)->pid, socket, &reader->text);
        }
    }
    demand_rows_finish(&rows, &reader->rows);
}

static void add_rows_over_limit(demand_sample_list *rows)
{
    for (size_t i = 0, count = rows->len; i < count; i++) {
        struct demand_sample row = rows->at[i];
        if (row.kind == DEMAND_UNACCEPTED && socket_list_has_no_room(row.pid)) {
            row.kind = DEMAND_OVER_LIMIT;
            VEC_PUSH(*rows, row);
        }
    }
}

void demand_reader_read(struct demand_reader *reader, nanos now)
{
    reader->read.len = reader->rows.len = 0;
    arena_free(&reader->text);
    holder_list holders = {0};
    update_holders(reader, now, &holders);
    reader->has_sockets = holders.len > 0;

    struct map before = reader->namespaces;
    reader->namespaces = (struct map){0};
    VEC_EACH (holder, holders) {
        uint64_t namespace = (*holder)->namespace;
        if (map_get(&reader->namespaces, namespace))
            continue;
        struct socket_set *set = take_out(&before, namespace);
        map_put(&reader->namespaces, namespace, set ? set : socket_set_new((*holder)->pid));
        read_namespace(reader, &holders, namespace, now);
    }
    add_rows_over_limit(&reader->rows);
    free_sets(&before);
    VEC_FREE(holders);
}
