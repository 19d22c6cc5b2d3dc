#include "unit.h"

#include "os/socket.h"
#include "threadtop/os/descriptor.h"

#include <netinet/in.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* A line of /proc/net/tcp and the like, on a little-endian machine. */
#define ROW(local, remote, state, inode)                                                           \
    "   0: " local " " remote " " state " 00000000:00000000 00:00000000 00000000  1000        "    \
    "0 " #inode " 1 0000000000000000 100 0 0 10 0\n"
#define HEADING                                                                                    \
    "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout "  \
    "inode\n"
#define ESTABLISHED "01"
#define CLOSED "07"
#define LISTENING "0A"

enum { FIRST_EPHEMERAL = 32768 };

static struct socket_info describe_in(struct socket_table table, const char *text, uint64_t inode)
{
    FILE *file = fmemopen((char *)text, strlen(text), "r");
    socket_table_parse(&table, file, FIRST_EPHEMERAL);
    fclose(file);
    struct socket_info info = socket_table_describe(&table, inode);
    socket_table_free(&table);
    return info;
}

static void assert_socket(struct socket_info info, enum resource_kind kind, const char *name,
                          int port)
{
    assert_int_equal(info.kind, kind);
    assert_string_equal(info.name, name);
    assert_int_equal(info.port, port);
}

TEST(a_tcp_connection_was_accepted_if_its_local_port_listens_or_is_fixed)
{
    /* clang-format off */
    const char *text = HEADING
        ROW("0100000A:C350", "0200000A:D431", ESTABLISHED, 40)
        ROW("0100000A:C351", "0300000A:1538", ESTABLISHED, 30)
        ROW("0100000A:0016", "0400000A:D431", ESTABLISHED, 20)
        ROW("0100000A:0320", "0500000A:0801", ESTABLISHED, 50)
        ROW("00000000:C350", "00000000:0000", LISTENING, 10)
        "   5: 0100000A:C352 cut short\n";
    /* clang-format on */
    const struct socket_table tcp = {0};
    assert_socket(describe_in(tcp, text, 40), RESOURCE_ACCEPTED, "10.0.0.2", 50000);
    assert_socket(describe_in(tcp, text, 30), RESOURCE_OUTBOUND, "10.0.0.3:5432", 0);
    assert_socket(describe_in(tcp, text, 20), RESOURCE_ACCEPTED, "10.0.0.4", 22);
    assert_socket(describe_in(tcp, text, 50), RESOURCE_OUTBOUND, "10.0.0.5:2049", 0);
    assert_socket(describe_in(tcp, text, 10), RESOURCE_BOUND, "0.0.0.0:50000", 0);
    assert_socket(describe_in(tcp, text, 99), RESOURCE_NONE, "", 0);
}

TEST(ipv6_peers_are_bracketed_unless_they_are_mapped_from_ipv4)
{
#define LOOPBACK "00000000000000000000000001000000"
    /* clang-format off */
    const char *text = HEADING
        ROW(LOOPBACK ":C351", "B80D0120000000000000000007000000:01BB", ESTABLISHED, 1)
        ROW(LOOPBACK ":C352", "0000000000000000FFFF00000200000A:01BB", ESTABLISHED, 2)
        ROW(LOOPBACK ":0050", LOOPBACK ":D431", ESTABLISHED, 3);
    /* clang-format on */
    const struct socket_table tcp6 = {.ipv6 = true};
    assert_socket(describe_in(tcp6, text, 1), RESOURCE_OUTBOUND, "[2001:db8::7]:443", 0);
    assert_socket(describe_in(tcp6, text, 2), RESOURCE_OUTBOUND, "10.0.0.2:443", 0);
    assert_socket(describe_in(tcp6, text, 3), RESOURCE_ACCEPTED, "::1", 80);
}

TEST(a_udp_socket_is_bound_or_outbound_and_never_accepted)
{
    /* clang-format off */
    const char *text = HEADING
        ROW("0100007F:0035", "00000000:0000", CLOSED, 1)
        ROW("0100000A:0035", "0200000A:D431", ESTABLISHED, 2);
    /* clang-format on */
    const struct socket_table udp = {.udp = true};
    assert_socket(describe_in(udp, text, 1), RESOURCE_BOUND, "127.0.0.1:53", 0);
    assert_socket(describe_in(udp, text, 2), RESOURCE_OUTBOUND, "10.0.0.2:54321", 0);
}

TEST(a_tcp_connection_within_the_machine_has_the_inode_of_its_other_end)
{
    /* clang-format off */
    const char *text = HEADING
        ROW("0100007F:C350", "0100007F:0050", ESTABLISHED, 1)
        ROW("0100007F:0050", "0100007F:C351", ESTABLISHED, 2)
        ROW("0100007F:0050", "0100007F:C350", ESTABLISHED, 3);
    /* clang-format on */
    const struct socket_table tcp = {0};
    assert_int_equal(describe_in(tcp, text, 1).peer_inode, 3);
    assert_int_equal(describe_in(tcp, text, 2).peer_inode, 0);
}

TEST(the_other_end_is_found_where_it_is_of_the_other_ip_version)
{
    struct sockaddr_in6 mapped = {
        .sin6_family = AF_INET6,
        .sin6_addr.s6_addr32 = {0, 0, htonl(0xffff), htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET6, SOCK_STREAM, 0);
    if (listener < 0)
        skip();
    assert_int_equal(bind(listener, (struct sockaddr *)&mapped, sizeof mapped), 0);
    assert_int_equal(listen(listener, 1), 0);
    assert_int_equal(getsockname(listener, (struct sockaddr *)&mapped, &(socklen_t){sizeof mapped}),
                     0);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = mapped.sin6_port,
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int client = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(client, (struct sockaddr *)&address, sizeof address), 0);
    int server = accept(listener, NULL, NULL);
    struct stat client_status, server_status;
    assert_int_equal(fstat(client, &client_status), 0);
    assert_int_equal(fstat(server, &server_status), 0);

    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", client);
    struct map tables = {0};
    struct socket_info info =
        socket_describe(&tables, getpid(), gettid(), path, client_status.st_ino);
    assert_int_equal(info.peer_inode, server_status.st_ino);
    socket_tables_free(&tables);
    close(server);
    close(client);
    close(listener);
}

static struct descriptor_info describe_own(int fd)
{
    struct descriptor_cache cache = {0};
    struct descriptor_info info;
    descriptor_describe(&cache, (struct descriptor){.pid = getpid(), .tid = gettid(), .fd = fd},
                        &info);
    descriptor_cache_free(&cache);
    return info;
}

TEST(an_unnamed_unix_socket_has_an_identity_but_no_direction)
{
    int pair[2];
    struct stat status;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    assert_int_equal(fstat(pair[0], &status), 0);
    struct descriptor_info info = describe_own(pair[0]);
    assert_int_equal(info.resource.kind, RESOURCE_SOCKET);
    assert_string_equal(info.name, "");
    assert_int_equal(info.resource.id.scope, SCOPE_INODE);
    assert_int_equal(info.resource.id.space, status.st_dev);
    assert_int_equal(info.resource.id.id, status.st_ino);
    close(pair[0]);
    close(pair[1]);
}

TEST(the_named_end_of_a_unix_connection_is_the_accepted_one)
{
    int pair[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    /* Given only a family, the kernel picks an unused abstract name. */
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    assert_int_equal(bind(pair[0], (struct sockaddr *)&address, sizeof address.sun_family), 0);
    assert_int_equal(
        getsockname(pair[0], (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    address.sun_path[0] = '@';

    struct descriptor_info named = describe_own(pair[0]), unnamed = describe_own(pair[1]);
    assert_int_equal(named.resource.kind, RESOURCE_ACCEPTED);
    assert_string_equal(named.name, address.sun_path);
    assert_int_equal(unnamed.resource.kind, RESOURCE_OUTBOUND);
    assert_string_equal(unnamed.name, address.sun_path);
    close(pair[0]);
    close(pair[1]);
}

TEST(an_anonymous_inode_has_no_identity)
{
    int fd = eventfd(0, 0);
    struct descriptor_info info = describe_own(fd);
    assert_int_equal(info.resource.kind, RESOURCE_EVENT);
    assert_int_equal(info.resource.id.scope, SCOPE_NONE);
    close(fd);
}
