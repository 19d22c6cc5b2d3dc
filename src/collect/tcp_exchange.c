#include "tcp_exchange.h"

/* Linux delays an ACK by 40 to 200 ms. These allow for coarse jiffies. */
#define MIN_ACK_DELAY (20 * MILLISECOND)
#define MAX_ACK_DELAY (250 * MILLISECOND)
/* Data this close together may be in one jiffy or the next, at 100 Hz too. */
#define AT_ONCE (10 * MILLISECOND)
/* The writes that make up one request lie within this time. */
#define ONE_REQUEST (200 * MILLISECOND)
/* A client that has sent nothing for this long is not between two requests of a series. */
#define REST (1 * SECOND)
/* After this long, a word that followed the server's at once is as likely an acknowledgement. */
#define STALE (30 * SECOND)

enum {
    MAX_HEARTBEAT = 8,        /* bytes: those of AMQP, MQTT, STOMP and WebSocket */
    MAX_ACKNOWLEDGEMENT = 40, /* bytes: an HTTP/2 PING's reply in a TLS record has 39 */
    MANY_WRITES = 8,          /* more than one request takes */
    MAX_HANDSHAKE = 16,       /* segments from a server that may all be for TLS and a login */
    BULK_BYTES = 64 * 1024,   /* between two readings: a download, not a subscription */
};

static bool is_unchanged(const struct exchange_memory *memory, const struct tcp_socket *socket)
{
    return memory->seen && memory->sent.segments == socket->sent.segments &&
           memory->received.segments == socket->received.segments;
}

/* The client sends two segments of the handshake. The server's one is counted only by the client.
 */
static uint32_t acks_sent(struct exchange_reading reading)
{
    uint32_t count = reading.socket->sent.pure_acks, handshake = reading.accepted ? 0 : 2;
    return count > handshake ? count - handshake : 0;
}

static uint32_t acks_received(struct exchange_reading reading)
{
    uint32_t count = reading.socket->received.pure_acks, handshake = reading.accepted ? 2 : 1;
    return count > handshake ? count - handshake : 0;
}

/* Data from the other end would have carried the ACK. One that comes much later is a keep-alive. */
static bool got_no_data_with_ack(const struct tcp_socket *socket)
{
    nanos delay = socket->sent.silence - socket->since_ack;
    return socket->unacked || (delay >= MIN_ACK_DELAY && delay <= MAX_ACK_DELAY);
}

/* For when both ends sent data in the same jiffy. The end that received last then sends a pure ACK:
 * late if it had been answering promptly, and else at once, as it does for the first data. */
static enum speaker break_tie(struct exchange_reading reading)
{
    const struct tcp_socket *socket = reading.socket, *peer = reading.peer;
    /* The two ends were not read at the same moment. */
    if (peer && (peer->sent.segments != socket->received.segments ||
                 peer->received.segments != socket->sent.segments))
        peer = NULL;
    if (got_no_data_with_ack(socket))
        return SPEAKER_SELF;
    if (peer && got_no_data_with_ack(peer))
        return SPEAKER_PEER;
    /* Few servers speak first, so a client's only segment came before the server's data. */
    if ((reading.accepted ? socket->received : socket->sent).segments == 1)
        return reading.accepted ? SPEAKER_SELF : SPEAKER_PEER;
    uint32_t in = acks_received(reading), out = acks_sent(reading);
    bool settled = socket->sent.silence > MAX_ACK_DELAY;
    if (in <= 1 && socket->sent.segments > 1)
        return SPEAKER_PEER;
    if (out <= 1 && socket->received.segments > 1 && settled)
        return SPEAKER_SELF;
    /* Otherwise go by which end usually keeps the other waiting. Without the peer, a late ACK of
     * our own cannot be ruled out. */
    if (in >= 2 * out && in > 1 && (peer || !settled))
        return SPEAKER_SELF;
    if (out >= 2 * in && out > 1 && peer)
        return SPEAKER_PEER;
    return SPEAKER_UNKNOWN;
}

static enum speaker find_last_speaker(const struct exchange_memory *memory,
                                      struct exchange_reading reading)
{
    const struct tcp_socket *socket = reading.socket;
    if (is_unchanged(memory, socket) && memory->last_speaker)
        return memory->last_speaker;
    if (!socket->sent.segments || !socket->received.segments)
        return socket->sent.segments       ? SPEAKER_SELF
               : socket->received.segments ? SPEAKER_PEER
                                           : SPEAKER_UNKNOWN;
    if (socket->sent.silence == socket->received.silence)
        return break_tie(reading);
    return socket->sent.silence < socket->received.silence ? SPEAKER_SELF : SPEAKER_PEER;
}

bool exchange_needs_peer(const struct exchange_memory *memory, struct exchange_reading reading)
{
    const struct tcp_socket *socket = reading.socket;
    bool known = is_unchanged(memory, socket) && memory->last_speaker;
    if (!known && socket->sent.segments && socket->sent.silence == socket->received.silence)
        return true;
    return !reading.accepted && find_last_speaker(memory, reading) != SPEAKER_PEER;
}

/* A connection in terms of client and server. */
struct dialogue {
    struct tcp_flow requests, replies;
    bool client_spoke_last;
    bool new_request, new_reply; /* since the previous reading */
    uint64_t new_reply_bytes;
    uint64_t writes; /* the client's segments, less those that only the size of its data explains */
};

static void add_unanswered_send(struct exchange_memory *memory, nanos time)
{
    if (!memory->unanswered_sends)
        memory->first_unanswered = time;
    else if (time - memory->first_unanswered < ONE_REQUEST)
        return;
    memory->unanswered_sends++;
}

/* Also brings the memory up to date. */
static struct dialogue follow(struct exchange_memory *memory, struct exchange_reading reading,
                              enum speaker speaker)
{
    const struct tcp_socket *socket = reading.socket;
    struct tcp_flow requests = reading.accepted ? socket->received : socket->sent;
    struct tcp_flow replies = reading.accepted ? socket->sent : socket->received;
    struct tcp_flow old_requests = reading.accepted ? memory->received : memory->sent;
    struct tcp_flow old_replies = reading.accepted ? memory->sent : memory->received;
    uint64_t full = socket->mss ? requests.bytes / socket->mss : 0;
    struct dialogue dialogue = {
        .requests = requests,
        .replies = replies,
        .client_spoke_last = speaker == (reading.accepted ? SPEAKER_PEER : SPEAKER_SELF),
        .new_request = memory->seen && requests.segments != old_requests.segments,
        .new_reply = memory->seen && replies.segments != old_replies.segments,
        .new_reply_bytes = memory->seen ? replies.bytes - old_replies.bytes : 0,
        .writes = requests.segments > full ? requests.segments - full : 1};
    if (dialogue.new_reply)
        memory->unanswered_sends = 0;
    if (requests.segments != old_requests.segments) {
        memory->request_bytes =
            (requests.bytes - old_requests.bytes) / (requests.segments - old_requests.segments);
        memory->size_is_typical = memory->seen || requests.segments >= MANY_WRITES;
        if (dialogue.client_spoke_last)
            add_unanswered_send(memory, reading.now - requests.silence);
    }
    memory->seen = true;
    memory->sent = socket->sent;
    memory->received = socket->received;
    return dialogue;
}

/* The server has never sent data, so the silence of the replies is the connection's age. */
static enum exchange_state judge_without_replies(const struct dialogue *dialogue)
{
    nanos silence = dialogue->requests.silence, span = dialogue->replies.silence - silence;
    if (span < ONE_REQUEST || dialogue->writes == 1)
        return dialogue->writes < MANY_WRITES ? EXCHANGE_FIRST_REQUEST : EXCHANGE_UNSURE;
    if (dialogue->writes >= MANY_WRITES)
        return EXCHANGE_ONE_WAY;
    /* A few writes may also be one request, on a connection that was opened ahead of need. */
    nanos spacing = span / (nanos)(dialogue->writes - 1);
    if (silence > 3 * spacing + REST)
        return EXCHANGE_FIRST_REQUEST;
    return dialogue->writes > 2 ? EXCHANGE_ONE_WAY : EXCHANGE_UNSURE;
}

/* The client spoke last. That may be a request, or something that takes no reply. */
static enum exchange_state judge_last_word(struct exchange_memory *memory,
                                           const struct dialogue *dialogue)
{
    /* A log over TLS gets replies only at the start. */
    if (dialogue->replies.segments <= MAX_HANDSHAKE &&
        (memory->unanswered_sends > 1 ||
         dialogue->writes > dialogue->replies.segments * 2 + MANY_WRITES))
        return EXCHANGE_UNSURE;
    nanos silence = dialogue->requests.silence;
    bool prompted = dialogue->replies.silence - silence <= AT_ONCE;
    bool small = memory->request_bytes <=
                 (prompted && memory->size_is_typical ? MAX_ACKNOWLEDGEMENT : MAX_HEARTBEAT);
    memory->acknowledges = small && (memory->acknowledges || silence >= REST);
    return memory->acknowledges || (prompted && silence >= STALE) ? EXCHANGE_UNSURE
                                                                  : EXCHANGE_REQUEST;
}

/* A TLS 1.3 server sends session tickets after the handshake. They cross the client's first
 * request, and look like a prompt reply to it. */
static bool may_end_in_tickets(const struct dialogue *dialogue, nanos rtt)
{
    enum {
        MAX_WRITES = 4,
        MIN_CLIENT_BYTES = 350,
        MIN_SERVER_BYTES = 1000,
        MAX_SERVER_BYTES = 16384
    };
    const struct tcp_flow *requests = &dialogue->requests, *replies = &dialogue->replies;
    /* Nagle's algorithm can hold the second ticket back until a delayed ACK. */
    return requests->silence - replies->silence <= 2 * rtt + 3 * MIN_ACK_DELAY &&
           requests->segments > 1 && dialogue->writes <= MAX_WRITES &&
           requests->bytes >= MIN_CLIENT_BYTES && replies->segments > 1 &&
           replies->bytes >= MIN_SERVER_BYTES && replies->bytes <= MAX_SERVER_BYTES;
}

static enum exchange_state judge_after_reply(const struct dialogue *dialogue, nanos rtt)
{
    const struct tcp_flow *requests = &dialogue->requests;
    if (dialogue->new_request && requests->silence - dialogue->replies.silence > AT_ONCE)
        return EXCHANGE_SLOW_REPLY;
    if (may_end_in_tickets(dialogue, rtt))
        return EXCHANGE_UNSURE;
    if (dialogue->new_reply_bytes >= BULK_BYTES)
        return EXCHANGE_DOWNLOAD;
    bool in_use = dialogue->new_request || (requests->segments && requests->silence < REST);
    return in_use ? EXCHANGE_IN_USE : EXCHANGE_AT_REST;
}

/* Whatever the data is, a server on this machine has not accepted or read it. */
static bool is_ignored_by_server(struct exchange_reading reading)
{
    const struct tcp_socket *server = reading.accepted ? NULL : reading.peer;
    return server && (!server->inode || server->unread) && reading.socket->sent.silence > AT_ONCE;
}

struct exchange exchange_judge(struct exchange_memory *memory, struct exchange_reading reading)
{
    const struct tcp_socket *socket = reading.socket;
    enum speaker speaker = find_last_speaker(memory, reading);
    memory->last_speaker = socket->sent.silence > MAX_ACK_DELAY ? speaker : SPEAKER_UNKNOWN;
    struct dialogue dialogue = follow(memory, reading, speaker);
    struct exchange exchange = {.age = dialogue.requests.silence};
    if (memory->unanswered_sends > 1)
        exchange.age = reading.now - memory->first_unanswered;

    if (is_ignored_by_server(reading))
        /* Earlier data of a one-way stream may well have been read. */
        exchange = (struct exchange){.state = EXCHANGE_REQUEST, .age = dialogue.requests.silence};
    else if (!dialogue.requests.segments && !dialogue.replies.segments)
        exchange.state = EXCHANGE_UNUSED;
    else if (!dialogue.replies.segments)
        exchange.state = judge_without_replies(&dialogue);
    else if (speaker == SPEAKER_UNKNOWN)
        exchange.state = EXCHANGE_UNSURE;
    else if (dialogue.client_spoke_last)
        exchange.state = judge_last_word(memory, &dialogue);
    else
        exchange.state = judge_after_reply(&dialogue, socket->rtt);
    return exchange;
}
