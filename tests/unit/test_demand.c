#include "unit.h"

#include "collect/demand_rows.h"
#include "threadtop/history/store.h"

#include <netinet/tcp.h>

/* A client's socket. Times are in milliseconds, and ACKs leave out the handshake. */
struct client {
    unsigned sent, received; /* segments */
    int sent_ago, received_ago, ack_ago;
    unsigned acks_in, acks_out;
    unsigned size; /* of each segment sent; 100 if 0 */
};

static struct tcp_socket socket_of(struct client client)
{
    return (struct tcp_socket){
        .state = TCP_ESTABLISHED,
        .has_flows = true,
        .mss = 1448,
        .since_ack = client.ack_ago * MILLISECOND,
        .sent = {.silence = client.sent_ago * MILLISECOND,
                 .bytes = (uint64_t)client.sent * (client.size ? client.size : 100),
                 .segments = client.sent,
                 .pure_acks = client.acks_out + 2},
        .received = {.silence = client.received_ago * MILLISECOND,
                     .bytes = (uint64_t)client.received * 400,
                     .segments = client.received,
                     .pure_acks = client.acks_in + 1}};
}

static enum exchange_state judge_next(struct exchange_memory *memory, struct client client)
{
    struct tcp_socket socket = socket_of(client);
    return exchange_judge(memory, (struct exchange_reading){.socket = &socket}).state;
}

TEST(one_reading_of_a_remote_connection_tells_what_it_can)
{
    static const struct {
        const char *what;
        struct client client;
        enum exchange_state state;
    } rows[] = {
        {"nothing sent", {0, 0, 5000, 5000, 5000}, EXCHANGE_UNUSED},
        {"a first request", {1, 0, 5000, 5000, 5000}, EXCHANGE_FIRST_REQUEST},
        {"a header and a body", {2, 0, 5000, 5004, 5000}, EXCHANGE_FIRST_REQUEST},
        {"a large request", {50, 0, 5000, 9000, 5000, .size = 1448}, EXCHANGE_FIRST_REQUEST},
        {"two lines of a log", {2, 0, 500, 1500, 500}, EXCHANGE_UNSURE},
        {"three lines of a log", {3, 0, 500, 2500, 500}, EXCHANGE_ONE_WAY},
        {"three writes, then silence", {3, 0, 9000, 9500, 9000}, EXCHANGE_FIRST_REQUEST},
        {"a log that has paused", {90, 0, 60000, 70000, 60000}, EXCHANGE_ONE_WAY},
        {"a log over TLS", {90, 3, 500, 70000, 500}, EXCHANGE_UNSURE},
        {"a later request", {5, 4, 3000, 9000, 3000}, EXCHANGE_REQUEST},
        {"a heartbeat of its own", {5, 4, 3000, 9000, 3000, .size = 8}, EXCHANGE_UNSURE},
        {"a login and a short query", {3, 2, 3000, 3000, 2956, 2, 1, 30}, EXCHANGE_REQUEST},
        {"TLS tickets after a request", {3, 3, 3004, 3000, 3000, .size = 220}, EXCHANGE_UNSURE},
        {"a reply over TLS", {3, 4, 3200, 3000, 3000, .size = 220}, EXCHANGE_AT_REST},
        {"keep-alive", {5, 5, 3020, 3000, 3000}, EXCHANGE_AT_REST},
        {"between requests", {5, 5, 120, 100, 100}, EXCHANGE_IN_USE},
        {"a subscription", {1, 70, 90000, 10, 10}, EXCHANGE_AT_REST},
        {"a tie, then a late ACK", {9, 8, 3000, 3000, 2956, 2, 1}, EXCHANGE_REQUEST},
        {"the same, long ago", {9, 8, 90000, 90000, 89956, 2, 1}, EXCHANGE_UNSURE},
        {"the same, of a few bytes", {9, 8, 3000, 3000, 2956, 2, 1, 17}, EXCHANGE_UNSURE},
        {"a tie after prompt replies", {9, 9, 3000, 3000, 3000, 1, 2}, EXCHANGE_AT_REST},
        {"a tie among slow replies", {9, 8, 100, 100, 100, 9, 3}, EXCHANGE_REQUEST},
        {"a tie, and we never delayed", {9, 8, 3000, 3000, 3000, 9, 1}, EXCHANGE_REQUEST},
        {"a tie under keep-alive probes", {9, 9, 20000, 20000, 5000, 3, 3}, EXCHANGE_UNSURE},
    };
    ARRAY_EACH (row, rows) {
        enum exchange_state found = judge_next(&(struct exchange_memory){0}, row->client);
        if (found != row->state)
            fail_msg("%s: %d, not %d", row->what, found, row->state);
    }
}

TEST(a_keep_alive_probe_does_not_undo_what_was_known)
{
    struct exchange_memory memory = {0};
    judge_next(&memory, (struct client){9, 8, 3000, 3000, 2956, 2, 3});
    assert_int_equal(judge_next(&memory, (struct client){9, 8, 16000, 16000, 1000, 3, 4}),
                     EXCHANGE_REQUEST);
}

TEST(a_request_after_a_prompt_reply_is_not_taken_for_a_second_unanswered_one)
{
    struct exchange_memory memory = {0};
    judge_next(&memory, (struct client){3, 3, 500, 500, 500, 1, 2});
    assert_int_equal(judge_next(&memory, (struct client){4, 3, 100, 1000, 60, 2, 2}),
                     EXCHANGE_REQUEST);
}

TEST(a_slow_reply_between_two_readings_is_noticed)
{
    struct exchange_memory memory = {0};
    judge_next(&memory, (struct client){5, 5, 3020, 3000, 3000});
    assert_int_equal(judge_next(&memory, (struct client){6, 6, 130, 100, 100}),
                     EXCHANGE_SLOW_REPLY);
}

/* The rows for connections of one process to one remote peer. */
static demand_sample_list rows_for(const struct tcp_socket *sockets, size_t count)
{
    struct socket_set set = {.reading = 1};
    struct verdict_context context = {.set = &set, .now = SECOND};
    struct demand_rows rows = {0};
    struct arena text = {0};
    for (size_t i = 0; i < count; i++) {
        struct tracked_socket socket = {.tcp = sockets[i], .last_holder = PLAY_PID};
        demand_rows_add(&rows, &context, PLAY_PID, &socket, &text);
    }
    demand_sample_list list = {0};
    demand_rows_finish(&rows, &list);
    arena_free(&text);
    return list;
}

TEST(a_peer_is_not_quiet_while_one_connection_to_it_cannot_be_judged)
{
    struct tcp_socket sockets[] = {socket_of((struct client){5, 5, 3020, 3000, 3000}),
                                   socket_of((struct client){9, 9, 20000, 20000, 5000, 3, 3})};
    demand_sample_list alone = rows_for(sockets, 1), both = rows_for(sockets, 2);
    assert_int_equal(alone.len, 1);
    assert_int_equal(alone.at->kind, DEMAND_QUIET);
    assert_int_equal(both.len, 0);
    VEC_FREE(alone);
    VEC_FREE(both);
}

TEST(a_connection_that_is_being_made_is_outstanding)
{
    demand_sample_list list = rows_for(&(struct tcp_socket){.state = TCP_SYN_SENT}, 1);
    assert_int_equal(list.len, 1);
    assert_int_equal(list.at->kind, DEMAND_OUTSTANDING);
    VEC_FREE(list);
}

/* Takes a sample with a reading that has this one row, or none if it has no address. */
static void play_reading(struct play *play, nanos elapsed, struct demand_sample row)
{
    row.pid = PLAY_PID;
    VEC_PUSH(play->sample.sockets_read, PLAY_PID);
    if (row.address)
        VEC_PUSH(play->sample.demand, row);
    play_sample(play, elapsed);
    play->sample.sockets_read.len = play->sample.demand.len = 0;
}

static struct demand_sample unread(int connections, nanos oldest)
{
    return (struct demand_sample){
        .kind = DEMAND_UNREAD, .address = "a", .connections = connections, .oldest = oldest};
}

static size_t rows_since(const struct play *play, nanos from)
{
    struct summary *summary =
        summary_new(play->history, (struct range){from, history_now(play->history)}, NULL);
    size_t count = summary->demand.len;
    summary_free(summary);
    return count;
}

TEST(demand_is_averaged_over_the_time_that_readings_cover)
{
    struct play play;
    play_begin(&play, 2);
    play_sample(&play, 0);
    play_reading(&play, SECOND / 2, unread(8, 3 * SECOND));
    play_reading(&play, SECOND / 2, unread(4, SECOND));
    play_reading(&play, SECOND, (struct demand_sample){0});
    play_sample(&play, 2 * SECOND);
    struct summary *summary = play_summary(&play);
    assert_int_equal(summary->demand.len, 1);
    assert_near(summary->demand.at->connections, 3, 0.001);
    assert_near(summary->demand.at->share, 0.5, 0.001);
    assert_near(summary->demand.at->oldest, 3, 0.001);
    assert_int_equal(rows_since(&play, SECOND), 0);
    summary_free(summary);
    play_end(&play);
}

TEST(the_last_reading_stands_in_until_it_is_stale)
{
    struct play play;
    play_begin(&play, 2);
    play_sample(&play, 0);
    play_reading(&play, SECOND, unread(1, 0));
    play_sample(&play, 2 * SECOND);
    assert_int_equal(rows_since(&play, 2 * SECOND), 1);
    play_sample(&play, DEMAND_REACH);
    assert_int_equal(rows_since(&play, 2 * SECOND), 0);
    play_end(&play);
}

TEST(a_peer_that_was_slow_in_the_range_is_not_quiet)
{
    struct play play;
    play_begin(&play, 2);
    play_sample(&play, 0);
    struct demand_sample row = {.kind = DEMAND_QUIET, .address = "a", .doubtful = 1};
    play_reading(&play, SECOND, row);
    row = (struct demand_sample){.kind = DEMAND_QUIET, .address = "a", .connections = 1};
    play_reading(&play, SECOND, row);
    assert_int_equal(rows_since(&play, 0), 0);
    assert_int_equal(rows_since(&play, SECOND), 1);
    play_end(&play);
}

TEST(hours_of_changing_demand_keep_their_totals_in_few_spans)
{
    enum { READINGS = 20000 };
    struct play play;
    play_begin(&play, 2);
    play_sample(&play, 0);
    for (int i = 0; i < READINGS; i++)
        play_reading(&play, SECOND / 2, unread(1 + i % 2 * 2, i == 7 ? 9 * SECOND : SECOND));
    size_t cursor = 0;
    for (struct demand_track *track; (track = map_next(&play.history->demand.by_key, &cursor));)
        assert_in_range(track->spans.len, 1, 1000);
    struct summary *summary = play_summary(&play);
    assert_near(summary->demand.at->connections, 2, 0.01);
    assert_near(summary->demand.at->oldest, 9, 0.001);
    summary_free(summary);
    play_end(&play);
}

TEST(ever_new_peers_do_not_grow_the_history_without_bound)
{
    enum { READINGS = 12000 };
    struct play play;
    play_begin(&play, 2);
    play_sample(&play, 0);
    for (int i = 0; i < READINGS; i++) {
        char address[16];
        snprintf(address, sizeof address, "%d", i);
        play_reading(&play, SECOND / 2,
                     (struct demand_sample){
                         .kind = DEMAND_OUTSTANDING, .address = address, .connections = 1});
    }
    assert_in_range(play.history->demand.by_key.len, 1, 8300);
    assert_int_equal(rows_since(&play, history_now(play.history) - SECOND), 2);
    play_end(&play);
}
