/* What /proc says of a process's sockets. */
#pragma once

#include "threadtop/os/socket_state.h"

typedef VEC(struct socket_fd {
    uint64_t inode;
    int fd;
}) socket_fd_list;

/* Replaces the list with the process's sockets, each once. False if they may not be read. */
bool socket_list_read(pid_t pid, socket_fd_list *sockets);

/* Whether every descriptor below its limit is in use, so that accept() fails with EMFILE. */
bool socket_list_has_no_room(pid_t pid);

enum { PROTOCOL_NAME_SIZE = 32 };
/* The kernel's name for the protocol of the socket at `path` in /proc, such as "TCPv6". False if
 * that descriptor is no longer the socket with this inode. */
bool socket_protocol_name(const char *path, uint64_t inode, char name[PROTOCOL_NAME_SIZE]);

enum socket_protocol { PROTOCOL_UNKNOWN, PROTOCOL_TCP, PROTOCOL_UNIX, PROTOCOL_OTHER };
/* PROTOCOL_UNKNOWN if the descriptor has been closed or reused. */
enum socket_protocol socket_protocol_of(pid_t pid, struct socket_fd socket);

/* Visits the TCP sockets of the process's network namespace. Slower than sock_diag, and without
 * the flows, but it takes no privilege. */
void socket_list_tcp(pid_t pid, tcp_visitor *visit, void *context);

/* The inode of the thread's network namespace; 0 if it cannot be read. */
uint64_t socket_namespace_of(pid_t pid, pid_t tid);
/* The lowest port that connect() picks. */
unsigned socket_first_ephemeral(void);
