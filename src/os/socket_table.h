/* One of /proc/PID/net/{tcp,tcp6,udp,udp6}: the sockets of a protocol in a network namespace. */
#pragma once

#include "threadtop/evidence/resource.h"
#include "threadtop/os/socket_state.h"

#include <stdio.h>

enum { PORT_COUNT = 65536 };

struct socket_info {
    enum resource_kind kind;
    char name[SOCKET_NAME_SIZE]; /* the peer's address, or a bound socket's own; may be "" */
    int port;                    /* the local port of an accepted connection; else 0 */
    uint64_t peer_inode;         /* of the other end, if that is on this machine; else 0 */
};

/* Zeros, apart from the protocol, are an empty table. */
struct socket_table {
    bool ipv6, udp;
    VEC(struct connection) connections; /* sorted by inode */
    uint8_t listening[PORT_COUNT / 8];  /* a bit for each port */
    unsigned first_ephemeral;
};

/* Visits each line of the file. Those of UDP have the same form as those of TCP. */
void socket_table_scan(FILE *file, bool ipv6, tcp_visitor *visit, void *context);

/* Replaces the table's contents. `first_ephemeral` is the lowest port that connect() picks. */
void socket_table_parse(struct socket_table *table, FILE *file, unsigned first_ephemeral);
/* Gives only its inode and addresses. False if the table does not list it. */
bool socket_table_find(const struct socket_table *table, uint64_t inode, struct tcp_socket *socket);
/* RESOURCE_NONE if the table does not list the socket. */
struct socket_info socket_table_describe(const struct socket_table *table, uint64_t inode);
void socket_table_free(struct socket_table *table);
