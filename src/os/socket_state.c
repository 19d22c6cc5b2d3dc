#include "threadtop/os/socket_state.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>

/* The default start of ip_local_port_range. A remote host's own setting cannot be read. */
enum { DEFAULT_FIRST_EPHEMERAL = 32768 };

struct endpoint endpoint_make(const uint32_t *address, bool ipv6, uint16_t port)
{
    struct endpoint endpoint = {.address = {0, 0, htonl(0xffff), address[0]}, .port = port};
    if (ipv6)
        memcpy(endpoint.address, address, sizeof endpoint.address);
    return endpoint;
}

bool endpoint_is_ipv4(const struct endpoint *endpoint)
{
    const uint32_t *words = endpoint->address;
    return !words[0] && !words[1] && words[2] == htonl(0xffff);
}

bool endpoint_is_wildcard(const struct endpoint *endpoint)
{
    const uint32_t *words = endpoint->address;
    return !words[3] && (endpoint_is_ipv4(endpoint) || !(words[0] | words[1] | words[2]));
}

bool endpoint_same_address(const struct endpoint *a, const struct endpoint *b)
{
    return memcmp(a->address, b->address, sizeof a->address) == 0;
}

void endpoint_format(const struct endpoint *endpoint, bool with_port, char name[SOCKET_NAME_SIZE])
{
    bool ipv4 = endpoint_is_ipv4(endpoint);
    char address[INET6_ADDRSTRLEN];
    inet_ntop(ipv4 ? AF_INET : AF_INET6, ipv4 ? &endpoint->address[3] : endpoint->address, address,
              sizeof address);
    if (with_port)
        snprintf(name, SOCKET_NAME_SIZE, ipv4 ? "%s:%u" : "[%s]:%u", address, endpoint->port);
    else
        snprintf(name, SOCKET_NAME_SIZE, "%s", address);
}

void tcp_socket_finish(struct tcp_socket *socket, unsigned timer, unsigned retransmissions)
{
    enum { RETRANSMIT_TIMER = 1, WINDOW_PROBE_TIMER = 4 };
    /* The kernel counts a FIN as a byte. */
    if (socket->state == TCP_CLOSE_WAIT && socket->unread)
        socket->unread--;
    socket->send_blocked =
        timer == WINDOW_PROBE_TIMER || (timer == RETRANSMIT_TIMER && retransmissions);
}

/* A connection to one of the machine's own addresses is made from that same address. */
bool tcp_socket_is_local(const struct tcp_socket *socket)
{
    const struct endpoint *remote = &socket->remote;
    return endpoint_same_address(&socket->local, remote) ||
           (endpoint_is_ipv4(remote) &&
            ntohl(remote->address[3]) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

bool tcp_socket_looks_accepted(const struct tcp_socket *socket, unsigned first_ephemeral)
{
    return socket->local.port < first_ephemeral && socket->remote.port >= DEFAULT_FIRST_EPHEMERAL;
}
