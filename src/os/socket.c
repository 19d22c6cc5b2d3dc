#include "socket.h"

#include "threadtop/base/file.h"
#include "threadtop/base/text.h"
#include "threadtop/base/token_bucket.h"

#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <math.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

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
    char range[32];
    file_read(range, sizeof range, "/proc/sys/net/ipv4/ip_local_port_range");
    socket_table_parse(&cached->table, file, (unsigned)strtoul(range, NULL, 10));
    fclose(file);
    token_bucket_spend(&cached->reading_time, began, seconds_of(clock_now() - began));
}

static uint64_t namespace_of(pid_t pid, pid_t tid)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/task/%d/ns/net", pid, tid);
    return stat(path, &status) == 0 ? status.st_ino : 0;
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

static struct socket_info describe_internet(struct map *tables, pid_t pid, pid_t tid,
                                            const struct internet_protocol *protocol,
                                            uint64_t inode)
{
    struct cached_table *cached = find_table(tables, namespace_of(pid, tid), protocol);
    struct socket_info info = socket_table_describe(&cached->table, inode);
    /* Since the table was read, the socket may have been created or have connected. */
    bool may_be_stale = info.kind == RESOURCE_NONE || info.kind == RESOURCE_BOUND;
    if (!may_be_stale || token_bucket_level(&cached->reading_time, clock_now()) < 0)
        return info;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/net/%s", pid, tid, protocol->file);
    read_table(cached, path);
    return socket_table_describe(&cached->table, inode);
}

/* An abstract name begins with a NUL, which is shown as "@". */
static void format_unix_name(const char *bytes, int len, char name[SOCKET_NAME_SIZE])
{
    if (*bytes)
        snprintf(name, SOCKET_NAME_SIZE, "%.*s", len, bytes);
    else
        snprintf(name, SOCKET_NAME_SIZE, "@%.*s", len - 1, bytes + 1);
}

/* Gets a Unix socket's name and its peer's inode from sock_diag, which covers only our own network
 * namespace. */
static bool query_unix(int diag, uint32_t inode, char *name, uint32_t *peer)
{
    struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {.header = {.nlmsg_len = sizeof request,
                            .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                            .nlmsg_flags = NLM_F_REQUEST},
                 .body = {.sdiag_family = AF_UNIX,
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
            format_unix_name(data, len, name);
    }
    return true;
}

/* An accepted socket inherits its listener's name. So the named end of a connection is the
 * server's, and the unnamed end is the client's. */
static struct socket_info describe_unix(uint64_t inode)
{
    struct socket_info info = {.kind = RESOURCE_SOCKET};
    int diag = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (diag < 0)
        return info;
    uint32_t peer = 0;
    char peer_name[SOCKET_NAME_SIZE] = "";
    if (query_unix(diag, (uint32_t)inode, info.name, &peer) && peer)
        query_unix(diag, peer, peer_name, &(uint32_t){0});
    close(diag);
    info.peer_inode = peer;
    if (*info.name && !*peer_name) {
        info.kind = peer ? RESOURCE_ACCEPTED : RESOURCE_BOUND;
    } else if (*peer_name && !*info.name) {
        info.kind = RESOURCE_OUTBOUND;
        memcpy(info.name, peer_name, sizeof peer_name);
    }
    return info;
}

struct socket_info socket_describe(struct map *tables, pid_t pid, pid_t tid, const char *path,
                                   uint64_t inode)
{
    const struct socket_info unknown = {.kind = RESOURCE_SOCKET};
    char name[32] = "";
    if (getxattr(path, "system.sockprotoname", name, sizeof name - 1) < 0)
        return unknown;
    ARRAY_EACH (protocol, internet_protocols)
        if (strcmp(protocol->name, name) == 0)
            return describe_internet(tables, pid, tid, protocol, inode);
    return text_listed("UNIX*", name) ? describe_unix(inode) : unknown;
}
