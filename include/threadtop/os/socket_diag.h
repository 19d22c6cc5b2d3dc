/* Queries the sockets of one network namespace, through sock_diag(7). */
#pragma once

#include "threadtop/os/socket_state.h"

struct socket_diag;

/* For the thread's network namespace. NULL if that is not ours, and entering it is not permitted.
 * The namespace cannot go away until this is closed. */
struct socket_diag *socket_diag_open(pid_t pid, pid_t tid);
void socket_diag_close(struct socket_diag *diag); /* takes NULL */

/* Visits the listeners, and with `connections` those that may carry a request. That walks the
 * kernel's whole table, which takes up to milliseconds even if it is empty. False on failure. */
bool socket_diag_list_tcp(struct socket_diag *diag, bool connections, tcp_visitor *visit,
                          void *context);
/* Reads a connection again, by its addresses. False, with no change, if it has gone. */
bool socket_diag_refresh_tcp(struct socket_diag *diag, struct tcp_socket *socket);
/* The connection's other end, if that is in this namespace. */
bool socket_diag_tcp_peer(struct socket_diag *diag, const struct tcp_socket *socket,
                          struct tcp_socket *peer);

bool socket_diag_list_unix(struct socket_diag *diag, unix_visitor *visit, void *context);
/* The kernel searches all Unix sockets for it. */
bool socket_diag_find_unix(struct socket_diag *diag, uint64_t inode, struct unix_socket *socket);
/* The name of its peer, or of the listener in whose queue it waits; else "". */
void socket_diag_unix_peer_name(struct socket_diag *diag, const struct unix_socket *socket,
                                char name[SOCKET_NAME_SIZE]);
