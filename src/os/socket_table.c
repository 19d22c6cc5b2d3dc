#include "socket_table.h"

#include <netinet/tcp.h>
#include <string.h>

struct connection {
    uint64_t inode;
    struct endpoint local, remote;
};

/* "ADDRESS:PORT" in hex. The address is printed as 32-bit words in the machine's byte order. */
static struct endpoint parse_endpoint(const char *text, bool ipv6)
{
    enum { WORD_DIGITS = 8 };
    uint32_t address[4] = {0};
    size_t digits = strcspn(text, ":");
    for (size_t i = 0; i < digits / WORD_DIGITS && i < ARRAY_LEN(address); i++) {
        char word[WORD_DIGITS + 1] = "";
        memcpy(word, text + i * WORD_DIGITS, WORD_DIGITS);
        address[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    return endpoint_make(address, ipv6,
                         text[digits] ? (uint16_t)strtoul(text + digits + 1, NULL, 16) : 0);
}

static bool parse_line(char *line, bool ipv6, struct tcp_socket *socket)
{
    enum { LOCAL = 1, REMOTE, STATE, QUEUES, TIMER, RETRANSMISSIONS, INODE = 9, FIELDS };
    char *fields[FIELDS], *rest = NULL;
    for (int i = 0; i < FIELDS; i++) {
        fields[i] = strtok_r(i ? NULL : line, " ", &rest);
        if (!fields[i])
            return false;
    }
    const char *receive_queue = strchr(fields[QUEUES], ':');
    if (!receive_queue)
        return false;
    *socket = (struct tcp_socket){.inode = strtoull(fields[INODE], NULL, 10),
                                  .local = parse_endpoint(fields[LOCAL], ipv6),
                                  .remote = parse_endpoint(fields[REMOTE], ipv6),
                                  .state = (int)strtol(fields[STATE], NULL, 16),
                                  .unacked = (uint32_t)strtoul(fields[QUEUES], NULL, 16),
                                  .unread = (uint32_t)strtoul(receive_queue + 1, NULL, 16)};
    tcp_socket_finish(socket, (unsigned)strtoul(fields[TIMER], NULL, 16),
                      (unsigned)strtoul(fields[RETRANSMISSIONS], NULL, 16));
    return true;
}

void socket_table_scan(FILE *file, bool ipv6, tcp_visitor *visit, void *context)
{
    struct tcp_socket socket;
    for (char line[256]; fgets(line, sizeof line, file);)
        if (parse_line(line, ipv6, &socket))
            visit(context, &socket);
}

static void add_socket(void *context, const struct tcp_socket *socket)
{
    struct socket_table *table = context;
    if (socket->state == TCP_LISTEN)
        table->listening[socket->local.port / 8] |= 1 << socket->local.port % 8;
    if (socket->inode)
        VEC_PUSH(table->connections, (struct connection){.inode = socket->inode,
                                                         .local = socket->local,
                                                         .remote = socket->remote});
}

static int compare_inodes(const void *a, const void *b)
{
    return ORDER(((const struct connection *)a)->inode, ((const struct connection *)b)->inode);
}

void socket_table_parse(struct socket_table *table, FILE *file, unsigned first_ephemeral)
{
    table->first_ephemeral = first_ephemeral;
    table->connections.len = 0;
    memset(table->listening, 0, sizeof table->listening);
    socket_table_scan(file, table->ipv6, add_socket, table);
    VEC_SORT(table->connections, compare_inodes);
}

bool socket_table_find(const struct socket_table *table, uint64_t inode, struct tcp_socket *socket)
{
    if (!table->connections.len)
        return false;
    const struct connection *found =
        bsearch(&(struct connection){.inode = inode}, table->connections.at, table->connections.len,
                sizeof(struct connection), compare_inodes);
    if (found)
        *socket =
            (struct tcp_socket){.inode = inode, .local = found->local, .remote = found->remote};
    return found;
}

static bool was_accepted(const struct socket_table *table, const struct tcp_socket *socket)
{
    unsigned port = socket->local.port;
    return table->listening[port / 8] & 1 << port % 8 ||
           tcp_socket_looks_accepted(socket, table->first_ephemeral);
}

static uint64_t find_peer(const struct socket_table *table, const struct tcp_socket *socket)
{
    if (table->udp || !tcp_socket_is_local(socket))
        return 0;
    VEC_EACH (other, table->connections)
        if (other->local.port == socket->remote.port && other->remote.port == socket->local.port &&
            endpoint_same_address(&other->local, &socket->remote) &&
            endpoint_same_address(&other->remote, &socket->local))
            return other->inode;
    return 0;
}

struct socket_info socket_table_describe(const struct socket_table *table, uint64_t inode)
{
    struct socket_info info = {.kind = RESOURCE_NONE};
    struct tcp_socket socket;
    if (!socket_table_find(table, inode, &socket))
        return info;
    if (!socket.remote.port) {
        info.kind = RESOURCE_BOUND;
        endpoint_format(&socket.local, true, info.name);
        return info;
    }
    bool accepted = !table->udp && was_accepted(table, &socket);
    info.kind = accepted ? RESOURCE_ACCEPTED : RESOURCE_OUTBOUND;
    info.port = accepted ? socket.local.port : 0;
    /* Leave out a client's port, or each connection would be reported as a separate wait. */
    endpoint_format(&socket.remote, !accepted, info.name);
    info.peer_inode = find_peer(table, &socket);
    return info;
}

void socket_table_free(struct socket_table *table)
{
    VEC_FREE(table->connections);
}
