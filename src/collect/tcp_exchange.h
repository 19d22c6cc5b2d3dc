/* Infers from TCP's counters and times whether a request on a connection awaits its reply.
 * doc/sockets.md has the rules. */
#pragma once

#include "threadtop/os/socket_state.h"

enum exchange_state {
    EXCHANGE_UNSURE,
    EXCHANGE_UNUSED,        /* no data either way */
    EXCHANGE_ONE_WAY,       /* the client keeps sending, and has never had a reply */
    EXCHANGE_FIRST_REQUEST, /* it awaits the first data from the server */
    EXCHANGE_REQUEST,       /* a later request awaits its reply */
    EXCHANGE_SLOW_REPLY,    /* one was answered since the previous reading, after a wait */
    EXCHANGE_IN_USE,        /* the server spoke last, but the next request may come soon */
    EXCHANGE_DOWNLOAD,      /* the server is sending much */
    EXCHANGE_AT_REST,
};

struct exchange {
    enum exchange_state state;
    nanos age; /* of the request */
};

enum speaker { SPEAKER_UNKNOWN, SPEAKER_SELF, SPEAKER_PEER };

/* What is kept of a connection from one reading to the next. All zeros is for a new one. */
struct exchange_memory {
    bool seen;
    struct tcp_flow sent, received;
    enum speaker last_speaker; /* once delayed ACKs could no longer change the answer */
    uint64_t request_bytes;    /* the mean size of the client's latest segments */
    bool size_is_typical;      /* it is not just that of a login and a first request */
    unsigned unanswered_sends; /* readings since the last reply in which the client had sent more */
    nanos first_unanswered;    /* when it sent the first of those */
    bool acknowledges;         /* the client's last word has been taken for an acknowledgement */
};

struct exchange_reading {
    const struct tcp_socket *socket; /* with flows */
    const struct tcp_socket *peer;   /* its other end; may be NULL */
    bool accepted;                   /* so the peer is the client */
    nanos now;
};

/* Whether the other end could add anything, and so is worth a query. */
bool exchange_needs_peer(const struct exchange_memory *memory, struct exchange_reading reading);
struct exchange exchange_judge(struct exchange_memory *memory, struct exchange_reading reading);
