#include "socket_set.h"

#include <netinet/tcp.h>

/* A TCP socket that is not connected, or belongs to another namespace, is in no list. */
#define SEARCH_INTERVAL (4 * SECOND)

/* Past these, a list of the whole namespace is cheaper than a query for each socket. */
enum { MAX_TCP_QUERIES = 1000, MAX_UNIX_QUERIES = 16 };

struct socket_set *socket_set_new(pid_t member)
{
    struct socket_set *set = NEW(struct socket_set);
    set->diag = socket_diag_open(member, member);
    set->first_ephemeral = socket_first_ephemeral();
    set->reading = 1;
    return set;
}

static void free_socket(struct tracked_socket *socket)
{
    free(socket->local);
    free(socket);
}

void socket_set_free(struct socket_set *set)
{
    size_t cursor = 0;
    for (struct tracked_socket *socket; (socket = map_next(&set->sockets, &cursor));)
        free_socket(socket);
    map_free(&set->sockets);
    socket_diag_close(set->diag);
    VEC_FREE(set->listeners);
    VEC_FREE(set->queued);
    free(set);
}

void socket_set_begin(struct socket_set *set)
{
    set->reading++;
    set->member = 0;
}

void socket_set_add(struct socket_set *set, pid_t pid, struct socket_fd fd)
{
    struct tracked_socket *socket = map_get(&set->sockets, fd.inode);
    if (!socket) {
        socket = NEW(struct tracked_socket);
        socket->inode = fd.inode;
        map_put(&set->sockets, fd.inode, socket);
    }
    if (!socket->protocol)
        socket->protocol = socket_protocol_of(pid, fd);
    if (socket->added != set->reading)
        socket->first_holder = pid;
    socket->last_holder = pid;
    socket->added = set->reading;
    set->member = set->member ? set->member : pid;
}

static void forget_closed(struct socket_set *set)
{
    VEC(struct tracked_socket *) closed = {0};
    size_t cursor = 0;
    for (struct tracked_socket *socket; (socket = map_next(&set->sockets, &cursor));)
        if (socket->added != set->reading)
            VEC_PUSH(closed, socket);
    VEC_EACH (socket, closed) {
        map_remove(&set->sockets, (*socket)->inode);
        free_socket(*socket);
    }
    VEC_FREE(closed);
}

static void take_tcp(void *context, const struct tcp_socket *tcp)
{
    struct socket_set *set = context;
    if (tcp->state == TCP_LISTEN)
        VEC_PUSH(set->listeners, (struct listener){.endpoint = tcp->local});
    /* It has sent nothing, so that silence began with the handshake. */
    if (!tcp->inode && (tcp->state == TCP_ESTABLISHED || tcp->state == TCP_CLOSE_WAIT))
        VEC_PUSH(set->queued,
                 (struct listener){.endpoint = tcp->local, .oldest = tcp->sent.silence});
    struct tracked_socket *socket = map_get(&set->sockets, tcp->inode);
    if (socket) {
        socket->tcp = *tcp;
        socket->found = set->reading;
    }
}

static int compare_ports(const void *a, const void *b)
{
    return ORDER(((const struct listener *)a)->endpoint.port,
                 ((const struct listener *)b)->endpoint.port);
}

static void list_tcp(struct socket_set *set, bool connections)
{
    set->listeners.len = set->queued.len = 0;
    if (!set->diag || !socket_diag_list_tcp(set->diag, connections, take_tcp, set))
        socket_list_tcp(set->member, take_tcp, set);
    VEC_SORT(set->listeners, compare_ports);
    VEC_EACH (connection, set->queued) {
        struct listener *listener = socket_set_listener(set, &connection->endpoint);
        if (listener && connection->oldest > listener->oldest)
            listener->oldest = connection->oldest;
    }
}

static bool was_found(const struct socket_set *set, const struct tracked_socket *socket)
{
    return socket->found == set->reading - 1;
}

/* Reads the sockets that the previous reading had. False if that is not enough. */
static bool refresh_tcp(struct socket_set *set)
{
    bool listed = false;
    size_t cursor = 0;
    for (struct tracked_socket *socket; (socket = map_next(&set->sockets, &cursor));) {
        if (socket->protocol != PROTOCOL_TCP)
            continue;
        bool listens = socket->tcp.state == TCP_LISTEN;
        if (listens && !listed) {
            list_tcp(set, false);
            listed = true;
        }
        /* Only a list has the ages of the connections in its queue. */
        if (listens && socket->found == set->reading && socket->tcp.unread)
            return false;
        if (listens || !was_found(set, socket))
            continue;
        if (!socket->tcp.has_flows)
            return false;
        if (socket_diag_refresh_tcp(set->diag, &socket->tcp))
            socket->found = set->reading;
    }
    return true;
}

static void take_unix(void *context, const struct unix_socket *found)
{
    struct socket_set *set = context;
    struct tracked_socket *socket = map_get(&set->sockets, found->inode);
    if (!socket)
        return;
    if (!socket->local)
        socket->local = NEW(struct tracked_unix);
    socket->local->peer_named &= socket->local->socket.connected == found->connected;
    socket->local->socket = *found;
    socket->found = set->reading;
}

static void query_each_unix(struct socket_set *set)
{
    size_t cursor = 0;
    struct unix_socket found;
    for (struct tracked_socket *socket; (socket = map_next(&set->sockets, &cursor));)
        if (socket->protocol == PROTOCOL_UNIX &&
            socket_diag_find_unix(set->diag, socket->inode, &found))
            take_unix(set, &found);
}

void socket_set_read(struct socket_set *set, nanos now)
{
    forget_closed(set);
    size_t counts[PROTOCOL_OTHER + 1] = {0}, cursor = 0;
    bool search = false;
    for (struct tracked_socket *socket; (socket = map_next(&set->sockets, &cursor));) {
        counts[socket->protocol]++;
        if (socket->protocol == PROTOCOL_TCP && !was_found(set, socket) &&
            socket->search_at <= now) {
            search = true;
            socket->search_at = now + SEARCH_INTERVAL;
        }
    }
    size_t tcp = counts[PROTOCOL_TCP];
    if (tcp && (search || !set->diag || tcp > MAX_TCP_QUERIES || !refresh_tcp(set)))
        list_tcp(set, true);
    if (set->diag && counts[PROTOCOL_UNIX] > MAX_UNIX_QUERIES)
        socket_diag_list_unix(set->diag, take_unix, set);
    else if (set->diag && counts[PROTOCOL_UNIX])
        query_each_unix(set);
}

struct tracked_socket *socket_set_get(const struct socket_set *set, uint64_t inode)
{
    struct tracked_socket *socket = map_get(&set->sockets, inode);
    return socket && socket->found == set->reading ? socket : NULL;
}

struct listener *socket_set_listener(const struct socket_set *set, const struct endpoint *local)
{
    size_t low = 0;
    for (size_t high = set->listeners.len; low < high;) {
        size_t middle = (low + high) / 2;
        if (set->listeners.at[middle].endpoint.port < local->port)
            low = middle + 1;
        else
            high = middle;
    }
    struct listener *wildcard = NULL;
    for (; low < set->listeners.len && set->listeners.at[low].endpoint.port == local->port; low++) {
        struct listener *listener = &set->listeners.at[low];
        if (endpoint_same_address(&listener->endpoint, local))
            return listener;
        /* One for IPv6 takes IPv4 too, unless that has its own. */
        bool ipv4 = endpoint_is_ipv4(&listener->endpoint);
        if (endpoint_is_wildcard(&listener->endpoint) &&
            (ipv4 ? endpoint_is_ipv4(local) : !wildcard))
            wildcard = listener;
    }
    return wildcard;
}
