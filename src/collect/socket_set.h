/* The sockets of the watched processes in one network namespace, kept up to date cheaply.
 *
 * For each reading, call socket_set_begin(), add every socket, and call socket_set_read(). */
#pragma once

#include "tcp_exchange.h"
#include "threadtop/base/map.h"
#include "threadtop/evidence/demand.h"
#include "threadtop/os/socket_diag.h"
#include "threadtop/os/socket_list.h"

/* Data or connections that wait in a queue for which the kernel has no times. */
struct queue_memory {
    uint64_t mark; /* changes when the queue moves */
    nanos since;   /* when it was first seen like this; 0 if it was empty */
};

/* How a socket counts towards the demand. */
struct verdict {
    enum { VERDICT_NOTHING, VERDICT_UNSURE, VERDICT_COUNTS } outcome;
    enum demand_kind kind; /* if unsure, the kind that it may be */
    enum exchange_state exchange;
    nanos age; /* 0 if not known */
};

struct tracked_socket {
    uint64_t inode;
    enum socket_protocol protocol;
    pid_t first_holder, last_holder; /* of the processes that share it */
    unsigned added, found; /* the last readings in which it was added, and the kernel had it */
    nanos search_at;       /* when to look for it again, if the kernel did not have it */
    struct tcp_socket tcp;
    bool accepted;
    struct exchange_memory exchange;
    struct tracked_unix {
        struct unix_socket socket;
        bool peer_named; /* `peer_name` has been looked up */
        char peer_name[SOCKET_NAME_SIZE];
    } * local; /* of a Unix socket that was found */
    struct queue_memory queue;
    unsigned judged; /* the reading that `verdict` is from */
    struct verdict verdict;
};

/* A listening TCP socket of any process. */
struct listener {
    struct endpoint endpoint;
    nanos oldest; /* in its queue; 0 if not known */
};

struct socket_set {
    struct socket_diag *diag; /* NULL if it is not permitted */
    pid_t member;             /* a process in the namespace */
    unsigned first_ephemeral;
    unsigned reading;
    struct map sockets;             /* struct tracked_socket, by inode */
    VEC(struct listener) listeners; /* by port */
    VEC(struct listener) queued;    /* the local end and age of each unaccepted connection */
};

struct socket_set *socket_set_new(pid_t member);
void socket_set_free(struct socket_set *set);

void socket_set_begin(struct socket_set *set);
void socket_set_add(struct socket_set *set, pid_t pid, struct socket_fd socket);
/* Forgets the sockets that were not added, and reads the others. */
void socket_set_read(struct socket_set *set, nanos now);

/* NULL if the kernel did not have it in this reading. */
struct tracked_socket *socket_set_get(const struct socket_set *set, uint64_t inode);
/* The listener that takes connections to this endpoint, or NULL. */
struct listener *socket_set_listener(const struct socket_set *set, const struct endpoint *local);
