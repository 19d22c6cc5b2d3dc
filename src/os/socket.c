#include "socket.h"

#include "threadtop/base/text.h"
#include "threadtop/base/token_bucket.h"
#include "threadtop/os/socket_diag.h"
#include "threadtop/os/socket_list.h"

#include <math.h>
#include <string.h>

/* A busy host's table takes long to read, so reading one gets at most this share of the time. */
#define READING_SHARE 0.05

enum { MAX_TABLES = 16 };

static const struct internet_protocol {
    const char *name; /* in the attribute system.sockprotoname */
    const char *file; /* in /proc/PID/net */
    bool ipv6, udp;
} internet_protocols[] = {
    {.name = "TCP", .file = "tcp"},
    {.name = "TCPv6", .file = "tcp6", .ipv6 = true},
    /* Go listens with Multipath TCP. The kernel lists such a socket by its first subflow. */
    {.name = "MPTCP", .file = "tcp"},
    {.name = "MPTCPv6", .file = "tcp6", .ipv6 = true},
    {.name = "UDP", .file = "udp", .udp = true},
    {.name = "UDPv6", .file = "udp6", .ipv6 = true, .udp = true},
};

struct cached_table {
    struct socket_table table;
    struct token_bucket reading_time; /* seconds */
};

void socket_tables_free(struct map *tables)
{
    size_t cursor = 0;
    for (struct cached_table *cached; (cached = map_next(tables, &cursor));)
        socket_table_free(&cached->table);
    map_free_all(tables);
}

static void read_table(struct cached_table *cached, const char *path)
{
    nanos began = clock_now();
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    socket_table_parse(&cached->table, file, socket_first_ephemeral());
    fclose(file);
    token_bucket_spend(&cached->reading_time, began, seconds_of(clock_now() - began));
}

static struct cached_table *find_table(struct map *tables, uint64_t namespace,
                                       const struct internet_protocol *protocol)
{
    uint64_t key = hash_text(namespace, protocol->file);
    struct cached_table *cached = map_get(tables, key);
    if (cached)
        return cached;
    if (tables->len >= MAX_TABLES)
        socket_tables_free(tables);
    cached = NEW(struct cached_table);
    cached->table.ipv6 = protocol->ipv6;
    cached->table.udp = protocol->udp;
    cached->reading_time = (struct token_bucket){.rate = READING_SHARE, .max_debt = INFINITY};
    map_put(tables, key, cached);
    return cached;
}

/* The table lacks an end that is of the other IP version, or was accepted since it was read. */
static uint64_t query_tcp_peer(const struct socket_table *table, pid_t pid, pid_t tid,
                               uint64_t inode)
{
    struct tcp_socket socket, peer;
    if (table->udp || !socket_table_find(table, inode, &socket) || !socket.remote.port ||
        !tcp_socket_is_local(&socket))
        return 0;
    struct socket_diag *diag = socket_diag_open(pid, tid);
    bool found = diag && socket_diag_tcp_peer(diag, &socket, &peer);
    socket_diag_close(diag);
    return found ? peer.inode : 0;
}

static struct socket_info describe_internet(struct map *tables, pid_t pid, pid_t tid,
                                            const struct internet_protocol *protocol,
                                            uint64_t inode)
{
    struct cached_table *cached = find_table(tables, socket_namespace_of(pid, tid), protocol);
    struct socket_info info = socket_table_describe(&cached->table, inode);
    /* Since the table was read, the socket may have been created or have connected. */
    bool may_be_stale = info.kind == RESOURCE_NONE || info.kind == RESOURCE_BOUND;
    if (may_be_stale && token_bucket_level(&cached->reading_time, clock_now()) >= 0) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/task/%d/net/%s", pid, tid, protocol->file);
        read_table(cached, path);
        info = socket_table_describe(&cached->table, inode);
    }
    if (!info.peer_inode)
        info.peer_inode = query_tcp_peer(&cached->table, pid, tid, inode);
    return info;
}

/* An accepted socket inherits its listener's name. So the named end of a connection is the
 * server's, and the unnamed end is the client's. */
static struct socket_info describe_unix(pid_t pid, pid_t tid, uint64_t inode)
{
    struct unix_socket socket = {0};
    char peer_name[SOCKET_NAME_SIZE] = "";
    struct socket_diag *diag = socket_diag_open(pid, tid);
    bool found = diag && socket_diag_find_unix(diag, inode, &socket);
    if (found)
        socket_diag_unix_peer_name(diag, &socket, peer_name);
    socket_diag_close(diag);
    if (!found)
        return (struct socket_info){.kind = RESOURCE_UNIX_SOCKET};

    struct socket_info info = {.kind = RESOURCE_SOCKET, .peer_inode = socket.peer};
    memcpy(info.name, socket.name, sizeof socket.name);
    if (*socket.name && !*peer_name) {
        info.kind = socket.peer ? RESOURCE_ACCEPTED : RESOURCE_BOUND;
    } else if (*peer_name && !*socket.name) {
        info.kind = RESOURCE_OUTBOUND;
        memcpy(info.name, peer_name, sizeof peer_name);
    }
    return info;
}

struct socket_info socket_describe(struct map *tables, pid_t pid, pid_t tid, const char *path,
                                   uint64_t inode)
{
    const struct socket_info unknown = {.kind = RESOURCE_SOCKET};
    char name[PROTOCOL_NAME_SIZE];
    if (!socket_protocol_name(path, inode, name))
        return unknown;
    ARRAY_EACH (protocol, internet_protocols)
        if (strcmp(protocol->name, name) == 0)
            return describe_internet(tables, pid, tid, protocol, inode);
    return text_listed("UNIX*", name) ? describe_unix(pid, tid, inode) : unknown;
}
