/* Decides how one socket counts towards the demand. */
#pragma once

#include "socket_set.h"

struct verdict_context {
    struct socket_set *set;
    nanos now;
    bool busy;        /* the process has used more than a little CPU time since the last reading */
    int tcp_queries;  /* of peers, that this reading may still make */
    int unix_queries; /* the same */
};

/* Judges it once in each reading. A listener's verdict is on its queue. */
struct verdict socket_judge(struct verdict_context *context, struct tracked_socket *socket);

bool socket_is_listener(const struct tracked_socket *socket);
/* The connections in a listener's queue. */
int socket_queue_length(const struct tracked_socket *socket);
/* The address of the row for a socket that has been judged: its listener's, or its peer's. */
void socket_address(const struct socket_set *set, const struct tracked_socket *socket,
                    char address[SOCKET_NAME_SIZE]);
