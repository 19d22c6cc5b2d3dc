#include "socket_table.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <string.h>

/* The default start of ip_local_port_range. A remote host's own setting cannot be read. */
enum { DEFAULT_FIRST_EPHEMERAL = 32768 };

struct endpoint {
    uint32_t address[4];
    uint16_t port;
};

struct connection {
    uint64_t inode;
    struct endpoint local, remote;
};

/* "ADDRESS:PORT" in hex. The address is printed as 32-bit words in the machine's byte order. */
static struct endpoint parse_endpoint(const char *text)
{
    enum { WORD_DIGITS = 8 };
    struct endpoint endpoint = {0};
    size_t digits = strcspn(text, ":");
    for (size_t i = 0; i < digits / WORD_DIGITS && i < ARRAY_LEN(endpoint.address); i++) {
        char word[WORD_DIGITS + 1] = "";
        memcpy(word, text + i * WORD_DIGITS, WORD_DIGITS);
        endpoint.address[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    endpoint.port = text[digits] ? (uint16_t)strtoul(text + digits + 1, NULL, 16) : 0;
    return endpoint;
}

static void add_line(struct socket_table *table, char *line)
{
    enum { LOCAL = 1, REMOTE = 2, STATE = 3, INODE = 9, FIELDS = 10 };
    char *fields[FIELDS], *rest = NULL;
    for (int i = 0; i < FIELDS; i++) {
        fields[i] = strtok_r(i ? NULL : line, " ", &rest);
        if (!fields[i])
            return;
    }
    struct connection connection = {.inode = strtoull(fields[INODE], NULL, 10),
                                    .local = parse_endpoint(fields[LOCAL]),
                                    .remote = parse_endpoint(fields[REMOTE])};
    if (strtol(fields[STATE], NULL, 16) == TCP_LISTEN)
        table->listening[connection.local.port / 8] |= 1 << connection.local.port % 8;
    if (connection.inode)
        VEC_PUSH(table->connections, connection);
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
    for (char line[256]; fgets(line, sizeof line, file);)
        add_line(table, line);
    VEC_SORT(table->connections, compare_inodes);
}

static const struct connection *find_connection(const struct socket_table *table, uint64_t inode)
{
    if (!table->connections.len)
        return NULL;
    return bsearch(&(struct connection){.inode = inode}, table->connections.at,
                   table->connections.len, sizeof(struct connection), compare_inodes);
}

/* An IPv4-mapped IPv6 address is shown as IPv4. */
static void format_endpoint(const struct endpoint *endpoint, bool ipv6, bool with_port,
                            char name[SOCKET_NAME_SIZE])
{
    const uint32_t *words = endpoint->address;
    bool mapped = ipv6 && !words[0] && !words[1] && words[2] == htonl(0xffff);
    int family = ipv6 && !mapped ? AF_INET6 : AF_INET;
    char address[INET6_ADDRSTRLEN];
    inet_ntop(family, mapped ? words + 3 : words, address, sizeof address);
    if (with_port)
        snprintf(name, SOCKET_NAME_SIZE, family == AF_INET6 ? "[%s]:%u" : "%s:%u", address,
                 endpoint->port);
    else
        snprintf(name, SOCKET_NAME_SIZE, "%s", address);
}

/* A server that was started by inetd, or has closed its listener, has no listening socket. Its
 * connections are recognised by a fixed local port and an ephemeral remote one. */
static bool was_accepted(const struct socket_table *table, const struct connection *connection)
{
    unsigned port = connection->local.port;
    return table->listening[port / 8] & 1 << port % 8 ||
           (port < table->first_ephemeral && connection->remote.port >= DEFAULT_FIRST_EPHEMERAL);
}

struct socket_info socket_table_describe(const struct socket_table *table, uint64_t inode)
{
    struct socket_info info = {.kind = RESOURCE_NONE};
    const struct connection *connection = find_connection(table, inode);
    if (!connection)
        return info;
    if (!connection->remote.port) {
        info.kind = RESOURCE_BOUND;
        format_endpoint(&connection->local, table->ipv6, true, info.name);
    } else if (table->udp || !was_accepted(table, connection)) {
        info.kind = RESOURCE_OUTBOUND;
        format_endpoint(&connection->remote, table->ipv6, true, info.name);
    } else {
        info.kind = RESOURCE_ACCEPTED;
        info.port = connection->local.port;
        /* Leave out the client's port, or each connection would be reported as a separate wait. */
        format_endpoint(&connection->remote, table->ipv6, false, info.name);
    }
    return info;
}

void socket_table_free(struct socket_table *table)
{
    VEC_FREE(table->connections);
}
