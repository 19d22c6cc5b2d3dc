/* What the kernel says of a TCP or Unix socket. */
#pragma once

#include "threadtop/base/clock.h"
#include "threadtop/base/mem.h"

#include <stdbool.h>
#include <sys/types.h>

enum { SOCKET_NAME_SIZE = 192 };

struct endpoint {
    uint32_t address[4]; /* IPv6, in network order; an IPv4 address is mapped into it */
    uint16_t port;
};

/* One direction of a TCP connection. */
struct tcp_flow {
    nanos silence; /* since its last data or else the handshake, in whole jiffies */
    uint64_t bytes;
    uint32_t segments;  /* with data */
    uint32_t pure_acks; /* segments without data, apart from a FIN; the handshake's count */
};

struct tcp_socket {
    uint64_t inode; /* 0 until it has been accepted */
    struct endpoint local, remote;
    uint32_t interface; /* that it is bound to, or 0 */
    int state;          /* TCP_ESTABLISHED and so on */
    uint32_t unread;    /* bytes; of a listener, the connections in its queue */
    uint32_t unacked;   /* bytes in the send queue */
    bool send_blocked;  /* the peer does not take them: a closed window, or retransmissions */

    bool has_flows; /* the rest is known; /proc does not have it */
    struct tcp_flow sent, received;
    nanos since_ack; /* the last one received */
    nanos rtt;
    uint32_t mss;
};

struct unix_socket {
    uint64_t inode;
    uint64_t peer; /* its inode; 0 if there is none, or it has not been accepted */
    bool stream;   /* or SOCK_SEQPACKET */
    bool listening, connected;
    uint32_t unread;             /* bytes; of a listener, the connections in its queue */
    uint32_t unread_by_peer;     /* memory that holds the data sent */
    char name[SOCKET_NAME_SIZE]; /* an abstract one begins with "@"; may be "" */
};

typedef void tcp_visitor(void *context, const struct tcp_socket *socket);
typedef void unix_visitor(void *context, const struct unix_socket *socket);

struct endpoint endpoint_make(const uint32_t *address, bool ipv6, uint16_t port);
bool endpoint_is_ipv4(const struct endpoint *endpoint);
bool endpoint_is_wildcard(const struct endpoint *endpoint);
bool endpoint_same_address(const struct endpoint *a, const struct endpoint *b);
void endpoint_format(const struct endpoint *endpoint, bool with_port, char name[SOCKET_NAME_SIZE]);

/* Completes a socket whose state and queues are as the kernel gave them, with its pending timer and
 * count of retransmissions. */
void tcp_socket_finish(struct tcp_socket *socket, unsigned timer, unsigned retransmissions);
/* Whether its other end is in the same network namespace. */
bool tcp_socket_is_local(const struct tcp_socket *socket);
/* A server that was started by inetd, or has closed its listener, has no listening socket. Its
 * connections are recognised by a fixed local port and an ephemeral remote one. */
bool tcp_socket_looks_accepted(const struct tcp_socket *socket, unsigned first_ephemeral);
