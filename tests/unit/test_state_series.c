/* The figures of the graph of states. */
#include "unit.h"

#include "threadtop/analysis/activity.h"
#include "ui/state_series.h"

/* Threads start, run, block and exit at random, and some stay parked. */
static void play_at_random(struct play *play, uint64_t *seed, int samples)
{
    for (int i = 0; i < samples; i++) {
        int thread = (int)unit_random(seed, unit_random(seed, 8) ? 6 : 60);
        play_run(play, thread, (nanos)unit_random(seed, 20 * MILLISECOND), MILLISECOND);
        uint64_t choice = unit_random(seed, 10);
        if (choice < 4)
            play_block(play, thread, 'D', X86_FSYNC, "jbd2_log_wait_commit");
        else if (choice < 8)
            play_block(play, thread, 'S', X86_NANOSLEEP, "hrtimer_nanosleep");
        else if (choice == 8 && thread)
            play_exit(play, thread);
        play_sample(play, PLAY_PERIOD);
    }
}

TEST(the_activity_in_many_ranges_at_once_is_that_in_each_alone)
{
    enum { RANGES = 100 };
    struct play play;
    uint64_t seed = 1;
    play_begin(&play, 4);
    play_at_random(&play, &seed, 1001);
    struct summary *summary = play_summary(&play);
    struct range ranges[RANGES];
    for (int i = 0; i < RANGES; i++)
        ranges[i] = history_widen(play.history, (struct range){5 * SLOT * i, 5 * SLOT * (i + 1)});
    struct activity_reader reader = {.history = play.history, .summary = summary};
    struct activity sums[RANGES] = {0};
    activity_add_all_in_each(&reader, ranges, RANGES, sums);
    for (int i = 0; i < RANGES; i++) {
        struct activity alone = {0};
        activity_add_all(&reader, ranges[i], &alone);
        for (enum state each = 0; each < STATES; each++) {
            assert_near(sums[i].busy[each], alone.busy[each], 1e-6);
            assert_near(sums[i].idle[each], alone.idle[each], 1e-6);
        }
    }
    assert_true(sums[RANGES - 1].busy[STATE_IO] > 0);
    tally_free(&reader.scratch);
    summary_free(summary);
    play_end(&play);
}

/* Updates the series with the last minute, as a live screen with a window of 5 s would. */
static void follow(struct state_series *series, const struct history *history)
{
    nanos now = history_now(history);
    struct summary *summary = summary_new(history, history_window(now, 5 * SECOND), NULL);
    state_series_update(series, history, summary, history_window(now, 60 * SECOND), SECOND);
    summary_free(summary);
}

TEST(a_series_that_has_scrolled_for_long_has_each_second_in_its_place)
{
    struct play play;
    play_begin(&play, 4);
    struct state_series *series = NEW(struct state_series);
    /* In second n, n % 7 threads are in fsync. */
    const int seconds = MAX_SERIES_CELLS + 30;
    for (int second = 0; second < seconds; second++) {
        for (int thread = 0; thread < 7; thread++) {
            play_run(&play, thread, 1, 0);
            if (thread < second % 7)
                play_block(&play, thread, 'D', X86_FSYNC, "jbd2_log_wait_commit");
            else
                play_block(&play, thread, 'S', X86_NANOSLEEP, "hrtimer_nanosleep");
        }
        for (nanos time = 0; time < SECOND; time += PLAY_PERIOD)
            play_sample(&play, PLAY_PERIOD);
        follow(series, play.history);
    }
    for (int second = seconds - 60; second < seconds - 1; second++)
        assert_near(state_series_at(series, second * SECOND)[STATE_IO], second % 7, 0.4);
    free(series);
    play_end(&play);
}
