/* A socket's peer, and which side made the connection. */
#include "threadtop/base/file.h"
#include "threadtop/base/text.h"
#include "threadtop/os/descriptor.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* A busy host's table takes long to read, so it is read for no more than this share of the time. */
enum { READING_SHARE = 20, MAX_TABLES = 16, PORTS = 65536, USUAL_FIRST_EPHEMERAL = 32768 };

struct endpoint {
    uint32_t address[4];
    uint16_t port;
};

struct connection {
    uint64_t inode;
    struct endpoint local, remote;
};

/* One of /proc/PID/net/{tcp,tcp6,udp,udp6}, which show that process's network namespace. */
struct socket_table {
    VEC(struct connection) connections; /* in order of inode */
    uint8_t listening[PORTS / 8];
    unsigned long first_ephemeral; /* the lowest port that connect() picks */
    nanos stale_at;
};

void socket_tables_free(struct map *tables)
{
    size_t cursor = 0;
    for (struct socket_table *table; (table = map_next(tables, &cursor));) {
        VEC_FREE(table->connections);
        free(table);
    }
    map_free(tables);
}

/* The address is printed as 32-bit words in the machine's byte order. */
static void parse_endpoint(const char *text, struct endpoint *endpoint)
{
    size_t digits = strcspn(text, ":");
    for (size_t i = 0; i < digits / 8 && i < ARRAY_LEN(endpoint->address); i++) {
        char word[9] = "";
        memcpy(word, text + i * 8, 8);
        endpoint->address[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    endpoint->port = text[digits] ? (uint16_t)strtoul(text + digits + 1, NULL, 16) : 0;
}

static void add_line(struct socket_table *table, char *line)
{
    enum { LOCAL = 1, REMOTE, STATE, INODE = 9, FIELDS };
    char *fields[FIELDS], *rest = NULL;
    for (int i = 0; i < FIELDS; i++)
        if (!(fields[i] = strtok_r(i ? NULL : line, " ", &rest)))
            return;
    struct connection connection = {strtoull(fields[INODE], NULL, 10)};
    parse_endpoint(fields[LOCAL], &connection.local);
    parse_endpoint(fields[REMOTE], &connection.remote);
    if (strtol(fields[STATE], NULL, 16) == TCP_LISTEN)
        table->listening[connection.local.port / 8] |= 1 << connection.local.port % 8;
    if (connection.inode)
        VEC_PUSH(table->connections, connection);
}

static int compare_inodes(const void *a, const void *b)
{
    return ORDER(((const struct connection *)a)->inode, ((const struct connection *)b)->inode);
}

static void read_table(struct socket_table *table, const char *path)
{
    nanos began = clock_now();
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char range[32];
    file_read(range, sizeof range, "/proc/sys/net/ipv4/ip_local_port_range");
    table->first_ephemeral = strtoul(range, NULL, 10);
    table->connections.len = 0;
    memset(table->listening, 0, sizeof table->listening);
    for (char line[256]; fgets(line, sizeof line, file);)
        add_line(table, line);
    fclose(file);
    VEC_SORT(table->connections, compare_inodes);
    table->stale_at = began + (clock_now() - began) * READING_SHARE;
}

static const struct connection *find_in(const struct socket_table *table, uint64_t inode)
{
    return table->connections.len
               ? bsearch(&(struct connection){inode}, table->connections.at, table->connections.len,
                         sizeof(struct connection), compare_inodes)
               : NULL;
}

static uint64_t namespace_of(pid_t pid, pid_t tid)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/task/%d/ns/net", pid, tid);
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

static void name_endpoint(const struct endpoint *endpoint, bool six, bool with_port, char *name,
                          size_t size)
{
    const uint32_t *words = endpoint->address;
    bool mapped = six && !words[0] && !words[1] && words[2] == htonl(0xffff);
    char address[INET6_ADDRSTRLEN];
    inet_ntop(six && !mapped ? AF_INET6 : AF_INET, mapped ? words + 3 : words, address,
              sizeof address);
    if (with_port)
        snprintf(name, size, six && !mapped ? "[%s]:%u" : "%s:%u", address, endpoint->port);
    else
        snprintf(name, size, "%s", address);
}

/* A server started by inetd, or one that has closed its listener, still has a port of its choice.
 */
static bool was_accepted(const struct socket_table *table, const struct connection *connection)
{
    unsigned port = connection->local.port;
    return table->listening[port / 8] & 1 << port % 8 ||
           (port < table->first_ephemeral && connection->remote.port >= USUAL_FIRST_EPHEMERAL);
}

static enum resource_kind describe_internet(struct map *tables, const struct job *job,
                                            const char *protocol, uint64_t inode, char *name,
                                            int *port)
{
    bool six = strstr(protocol, "v6"), udp = *protocol == 'U';
    uint64_t key = hash_number(namespace_of(job->pid, job->tid), six * 2 + udp);
    if (!map_get(tables, key)) {
        if (tables->len >= MAX_TABLES)
            socket_tables_free(tables);
        map_put(tables, key, NEW(struct socket_table));
    }
    struct socket_table *table = map_get(tables, key);
    const struct connection *connection = find_in(table, inode);
    if ((!connection || !connection->remote.port) && clock_now() >= table->stale_at) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/task/%d/net/%s%s", job->pid, job->tid,
                 udp ? "udp" : "tcp", six ? "6" : "");
        read_table(table, path);
        connection = find_in(table, inode);
    }
    if (!connection)
        return RESOURCE_NONE;
    if (!connection->remote.port) {
        name_endpoint(&connection->local, six, true, name, DESCRIPTOR_NAME_SIZE);
        return RESOURCE_BOUND;
    }
    if (udp || !was_accepted(table, connection)) {
        name_endpoint(&connection->remote, six, true, name, DESCRIPTOR_NAME_SIZE);
        return RESOURCE_OUTBOUND;
    }
    /* Without the client's port, which would make each connection a wait of its own. */
    name_endpoint(&connection->remote, six, false, name, DESCRIPTOR_NAME_SIZE);
    *port = connection->local.port;
    return RESOURCE_ACCEPTED;
}

/* Asks the kernel for a Unix socket's name and peer. It knows those of our own namespace only. */
static bool ask_unix(int diag, uint32_t inode, char *name, uint32_t *peer)
{
    struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST},
                 {.sdiag_family = AF_UNIX,
                  .udiag_ino = inode,
                  .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
                  .udiag_cookie = {~0U, ~0U}}};
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg body;
        char attributes[512];
    } reply;
    if (send(diag, &request, sizeof request, 0) < 0)
        return false;
    int left = (int)recv(diag, &reply, sizeof reply, MSG_DONTWAIT) -
               (int)(sizeof reply.header + sizeof reply.body);
    if (left < 0 || reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return false;
    for (struct rtattr *field = (struct rtattr *)reply.attributes; RTA_OK(field, left);
         field = RTA_NEXT(field, left)) {
        const char *data = RTA_DATA(field);
        int len = (int)RTA_PAYLOAD(field);
        if (field->rta_type == UNIX_DIAG_PEER && len == sizeof *peer)
            memcpy(peer, data, sizeof *peer);
        else if (field->rta_type == UNIX_DIAG_NAME && len > 0)
            snprintf(name, DESCRIPTOR_NAME_SIZE, "%s%.*s", *data ? "" : "@", len - !*data,
                     data + !*data);
    }
    return true;
}

/* An accepted socket has its listener's name; one that connected has that name for its peer. */
static enum resource_kind describe_unix(uint64_t inode, char *name)
{
    int diag = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (diag < 0)
        return RESOURCE_SOCKET;
    enum resource_kind kind = RESOURCE_SOCKET;
    uint32_t peer = 0;
    char peer_name[DESCRIPTOR_NAME_SIZE] = "";
    if (ask_unix(diag, (uint32_t)inode, name, &peer) && peer)
        ask_unix(diag, peer, peer_name, &(uint32_t){0});
    close(diag);
    if (*name && !*peer_name) {
        kind = peer ? RESOURCE_ACCEPTED : RESOURCE_BOUND;
    } else if (*peer_name && !*name) {
        kind = RESOURCE_OUTBOUND;
        memcpy(name, peer_name, sizeof peer_name);
    }
    return kind;
}

enum resource_kind socket_describe(struct map *tables, const struct job *job, const char *path,
                                   uint64_t inode, char *name, int *port)
{
    char protocol[32] = "";
    if (getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1) < 0)
        return RESOURCE_SOCKET;
    if (text_listed("TCP TCPv6 UDP UDPv6", protocol))
        return describe_internet(tables, job, protocol, inode, name, port);
    if (text_listed("UNIX*", protocol))
        return describe_unix(inode, name);
    return RESOURCE_SOCKET;
}
