#include "socket_verdict.h"

#include <netinet/tcp.h>
#include <string.h>

static struct verdict counts(enum demand_kind kind, nanos age)
{
    return (struct verdict){.outcome = VERDICT_COUNTS, .kind = kind, .age = age};
}

static struct verdict unsure(enum demand_kind kind)
{
    return (struct verdict){.outcome = VERDICT_UNSURE, .kind = kind};
}

/* The kernel's times are in jiffies, and an age of 0 would mean that it is not known. */
static nanos known_age(nanos age)
{
    return age > MILLISECOND ? age : MILLISECOND;
}

/* How long the queue has been seen with this mark. */
static nanos time_unmoved(const struct verdict_context *context, struct tracked_socket *socket,
                          uint64_t mark)
{
    if (!socket->queue.since || socket->queue.mark != mark)
        socket->queue = (struct queue_memory){.mark = mark, .since = context->now};
    return context->now - socket->queue.since;
}

/* For a queue of which only the length is known. A busy process may have emptied it meanwhile, and
 * been sent as much again. */
static nanos time_at_length(const struct verdict_context *context, struct tracked_socket *socket,
                            uint32_t length)
{
    if (context->busy)
        socket->queue.since = 0;
    return time_unmoved(context, socket, length);
}

static struct exchange judge_exchange(struct verdict_context *context,
                                      struct tracked_socket *socket, bool accepted)
{
    struct exchange_reading reading = {
        .socket = &socket->tcp, .accepted = accepted, .now = context->now};
    struct tcp_socket peer;
    if (context->tcp_queries > 0 && tcp_socket_is_local(&socket->tcp) &&
        exchange_needs_peer(&socket->exchange, reading)) {
        context->tcp_queries--;
        if (socket_diag_tcp_peer(context->set->diag, &socket->tcp, &peer) && peer.has_flows &&
            peer.state == TCP_ESTABLISHED)
            reading.peer = &peer;
    }
    return exchange_judge(&socket->exchange, reading);
}

static struct verdict judge_accepted(struct verdict_context *context, struct tracked_socket *socket)
{
    const struct tcp_socket *tcp = &socket->tcp;
    if (tcp->state != TCP_ESTABLISHED && tcp->state != TCP_CLOSE_WAIT)
        return (struct verdict){0};
    if (!tcp->has_flows)
        return tcp->unread ? counts(DEMAND_UNREAD, time_at_length(context, socket, tcp->unread))
                           : unsure(DEMAND_UNANSWERED);
    struct exchange exchange = judge_exchange(context, socket, true);
    struct verdict verdict = {.kind = DEMAND_UNANSWERED};
    if (tcp->send_blocked) /* the client keeps the server waiting */
        return verdict;
    if (tcp->unread) {
        nanos unmoved = time_unmoved(context, socket, tcp->received.bytes - tcp->unread);
        nanos silence = tcp->received.silence;
        return counts(DEMAND_UNREAD, known_age(unmoved > silence ? unmoved : silence));
    }
    if (exchange.state == EXCHANGE_FIRST_REQUEST || exchange.state == EXCHANGE_REQUEST)
        verdict = counts(DEMAND_UNANSWERED, known_age(exchange.age));
    else if (exchange.state == EXCHANGE_UNSURE)
        verdict = unsure(DEMAND_UNANSWERED);
    verdict.exchange = exchange.state;
    return verdict;
}

static struct verdict judge_outbound(struct verdict_context *context, struct tracked_socket *socket)
{
    const struct tcp_socket *tcp = &socket->tcp;
    if (tcp->state == TCP_SYN_SENT)
        return counts(DEMAND_OUTSTANDING, time_unmoved(context, socket, 0));
    /* A client may shut down its side, and then wait for the reply. */
    if (tcp->state != TCP_ESTABLISHED && tcp->state != TCP_FIN_WAIT1 && tcp->state != TCP_FIN_WAIT2)
        return (struct verdict){0};
    if (tcp->send_blocked)
        return counts(DEMAND_OUTSTANDING, tcp->has_flows
                                              ? known_age(tcp->sent.silence)
                                              : time_at_length(context, socket, tcp->unacked));
    if (!tcp->has_flows)
        return unsure(DEMAND_OUTSTANDING);
    struct exchange exchange = judge_exchange(context, socket, false);
    /* An unused connection is among the unsure: its client may be waiting for a greeting. */
    struct verdict verdict = unsure(DEMAND_OUTSTANDING);
    if (exchange.state == EXCHANGE_FIRST_REQUEST || exchange.state == EXCHANGE_REQUEST)
        verdict = counts(DEMAND_OUTSTANDING, known_age(exchange.age));
    else if (exchange.state == EXCHANGE_AT_REST || exchange.state == EXCHANGE_ONE_WAY)
        verdict = counts(DEMAND_QUIET, 0);
    else if (exchange.state == EXCHANGE_IN_USE)
        verdict = counts(DEMAND_IN_USE, 0);
    verdict.exchange = exchange.state;
    return verdict;
}

static struct verdict judge_tcp(struct verdict_context *context, struct tracked_socket *socket)
{
    const struct tcp_socket *tcp = &socket->tcp;
    const struct listener *listener = socket_set_listener(context->set, &tcp->local);
    if (tcp->state == TCP_LISTEN) {
        if (!tcp->unread)
            return (struct verdict){0};
        return counts(DEMAND_UNACCEPTED, tcp->has_flows && listener
                                             ? known_age(listener->oldest)
                                             : time_at_length(context, socket, tcp->unread));
    }
    /* The listener may be closed later, as in a graceful shutdown. */
    socket->accepted |= tcp->state != TCP_SYN_SENT &&
                        (listener || tcp_socket_looks_accepted(tcp, context->set->first_ephemeral));
    return socket->accepted ? judge_accepted(context, socket) : judge_outbound(context, socket);
}

/* An accepted socket inherits its listener's name, and a client's has none. */
static struct verdict judge_unix(struct verdict_context *context, struct tracked_socket *socket)
{
    struct tracked_unix *local = socket->local;
    const struct unix_socket *state = &local->socket;
    if (!state->stream)
        return (struct verdict){0};
    if (*state->name && state->unread)
        return counts(state->listening ? DEMAND_UNACCEPTED : DEMAND_UNREAD,
                      time_at_length(context, socket, state->unread));
    if (!state->connected)
        return (struct verdict){0};
    if (*state->name)
        return unsure(DEMAND_UNANSWERED);
    if (state->peer && !state->unread_by_peer)
        return (struct verdict){0};
    if (!local->peer_named && context->unix_queries > 0) {
        context->unix_queries--;
        socket_diag_unix_peer_name(context->set->diag, state, local->peer_name);
        local->peer_named = true;
    }
    if (!*local->peer_name) /* as in a socket pair */
        return (struct verdict){0};
    return counts(DEMAND_OUTSTANDING, time_at_length(context, socket, state->unread_by_peer));
}

struct verdict socket_judge(struct verdict_context *context, struct tracked_socket *socket)
{
    if (socket->judged == context->set->reading)
        return socket->verdict;
    socket->judged = context->set->reading;
    socket->verdict = socket->local ? judge_unix(context, socket) : judge_tcp(context, socket);
    if (socket->verdict.outcome != VERDICT_COUNTS)
        socket->queue.since = 0;
    return socket->verdict;
}

bool socket_is_listener(const struct tracked_socket *socket)
{
    return socket->local ? socket->local->socket.listening : socket->tcp.state == TCP_LISTEN;
}

int socket_queue_length(const struct tracked_socket *socket)
{
    return (int)(socket->local ? socket->local->socket.unread : socket->tcp.unread);
}

void socket_address(const struct socket_set *set, const struct tracked_socket *socket,
                    char address[SOCKET_NAME_SIZE])
{
    const struct tracked_unix *local = socket->local;
    const struct tcp_socket *tcp = &socket->tcp;
    if (local) {
        memcpy(address, *local->socket.name ? local->socket.name : local->peer_name,
               SOCKET_NAME_SIZE);
    } else if (socket->accepted || socket_is_listener(socket)) {
        const struct listener *listener = socket_set_listener(set, &tcp->local);
        endpoint_format(listener ? &listener->endpoint : &tcp->local, true, address);
    } else {
        endpoint_format(&tcp->remote, true, address);
    }
}
