#include "unit.h"

#include "threadtop/collect/wake_tracer.h"

TEST(tracing_pauses_in_proportion_to_the_wakes_of_the_machine)
{
    assert_int_equal(wake_tracer_pause(SECOND, 500, MILLISECOND / 10), 0);
    /* At 200,000 wakes a second, a turn ends after 9 ms, when a ring is half full. */
    nanos turn = 9 * MILLISECOND, cycle = turn + wake_tracer_pause(turn, 1800, 0);
    assert_near(1800 * 1e-6 / seconds_of(cycle), 0.002, 0.0001);
    assert_true(wake_tracer_pause(SECOND, 0, 3 * MILLISECOND) >= 8 * SECOND);
}

TEST(wakers_that_come_and_go_do_not_fill_a_threads_entries)
{
    struct play play;
    play_begin(&play, 2);
    play_block(&play, 1, 'S', X86_FUTEX, "futex_wait");
    for (pid_t waker = 5000; waker < 5100; waker++) {
        VEC_PUSH(play.sample.wakes, (struct wake_sample){.tid = PLAY_PID + 1,
                                                         .waker = waker,
                                                         .waker_pid = waker,
                                                         .name = "cron",
                                                         .count = 1,
                                                         .waited = 500 * MILLISECOND});
        for (int i = 0; i < 10; i++) {
            play_sample(&play, PLAY_PERIOD);
            play.sample.wakes.len = 0;
        }
    }
    nanos now = history_now(play.history);
    struct summary *all = summary_new(play.history, (struct range){0, now}, NULL);
    const struct thread_row *row = all->threads.at;
    while (row->tid != PLAY_PID + 1)
        row++;
    double wakes = 0;
    bool has_last = false;
    for (size_t i = 0; i < row->waker_count; i++) {
        wakes += row->wakers[i].wakes;
        has_last |= row->wakers[i].pid == 5099;
        assert_true(!row->wakers[i].pid || row->wakers[i].wakes < 1.01);
    }
    assert_true(has_last && row->waker_count <= 16);
    assert_near(wakes, 100, 1.01);
    summary_free(all);
    play_end(&play);
}
