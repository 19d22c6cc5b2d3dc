#include "unit.h"

#include "threadtop/history/store.h"
#include "ui/state.h"

#include <string.h>

#define STEP (200 * MILLISECOND)

static size_t history_bytes(const struct history *history)
{
    size_t buckets = 0;
    VEC_EACH (thread, history->threads)
        buckets += (*thread)->account.series.buckets.cap;
    return buckets * sizeof(struct bucket);
}

/* Every thread runs for `share` of the time, and waits for a timer or for storage. */
static void play_all(struct play *play, nanos until, nanos step, double share)
{
    for (int round = 0; play->sample.time < until; round++) {
        for (int i = 0; i < PLAY_THREADS; i++) {
            bool syncing = (round + i) % 4 == 0;
            play_run(play, i, (nanos)(share * (double)step), step / 1000);
            play_block(play, i, syncing ? 'D' : 'S', syncing ? X86_FSYNC : X86_NANOSLEEP, NULL);
        }
        play_sample(play, step);
    }
}

static struct summary *summary_at(struct play *play, nanos time)
{
    return summary_new(play->history, history_widen(play->history, history_window(time, SECOND)),
                       NULL);
}

TEST(the_history_of_many_threads_is_bounded_and_stays_true)
{
    struct play play;
    play_begin(&play, 64);
    for (int i = 0; i < PLAY_THREADS; i++)
        play_block(&play, i, 'S', X86_NANOSLEEP, NULL);
    play_sample(&play, 0);
    play_all(&play, 101 * SECOND, STEP, 0.01);
    play_all(&play, 103 * SECOND, STEP, 0.2);
    play_all(&play, 400 * SECOND, STEP, 0.01);
    assert_in_range(history_bytes(play.history), 1, 8 << 20);

    /* The burst is in a wider cell by now, whole, and in no other. */
    struct summary *burst = summary_at(&play, 102 * SECOND),
                   *calm = summary_at(&play, 140 * SECOND);
    assert_in_range(burst->seconds, 2, 32);
    assert_near(burst->states[STATE_RUNNING] / PLAY_THREADS, 0.01 + 0.19 * 2 / burst->seconds,
                1e-4);
    assert_near(burst->short_lived.mean_threads, 0, 1e-3);
    assert_near(calm->states[STATE_RUNNING] / PLAY_THREADS, 0.01, 1e-4);
    summary_free(burst);
    summary_free(calm);

    play_all(&play, 86400 * SECOND, 200 * SECOND, 0.01);
    assert_in_range(history_bytes(play.history), 1, 8 << 20);
    struct summary *all = play_summary(&play);
    assert_near(all->threads.at->cpu_seconds, 0.01 * all->seconds + 0.19 * 2, 0.05);
    assert_near(all->states[STATE_IO] / PLAY_THREADS, 0.25 * 0.989, 0.002);
    summary_free(all);
    play_end(&play);
}

static bool page_has(const struct page *page, const char *text)
{
    return memmem(page->text.at, page->text.len, text, strlen(text));
}

TEST(the_screen_steps_through_wide_cells_and_says_how_wide_they_are)
{
    struct play play;
    play_begin(&play, 64);
    play_sample(&play, 0);
    play_all(&play, 400 * SECOND, STEP, 0.01);
    struct ui *ui =
        ui_new(play.history,
               &(struct ui_options){{.order = table_first_order(&thread_table)}, SECOND / 2});
    nanos shown = NEVER;
    while (shown > 100 * SECOND) {
        ui_compose(ui, 80, 24);
        ui_input(ui, (struct input){','});
        assert_true(ui->summary->range.to < shown && ui->summary->range.to == ui->moment);
        shown = ui->moment;
    }
    assert_near(ui->summary->seconds, 4, 0);
    assert_true(page_has(ui_compose(ui, 80, 24), "last 4.0 s"));
    ui_input(ui, (struct input){'5'});
    assert_true(page_has(ui_compose(ui, 80, 24), "averaged, over 4 s"));
    ui_input(ui, (struct input){'.'});
    assert_int_equal(ui->summary->range.from, shown);
    ui_free(ui);
    play_end(&play);
}

TEST(a_few_threads_keep_ten_minutes_by_the_second)
{
    struct play play;
    play_begin(&play, 4);
    for (int round = 0; round <= 3000; round++) {
        play_run(&play, 0, round > 50 && round <= 55 ? STEP : 0, 0);
        play_block(&play, 0, 'S', X86_NANOSLEEP, NULL)->counters.switches++;
        play_sample(&play, round ? STEP : 0);
    }
    for (int second = 10; second <= 12; second++) {
        struct summary *summary = summary_at(&play, second * SECOND);
        assert_near(summary->seconds, 1, 0);
        assert_near(summary->threads.at->shares[STATE_RUNNING], second == 11, 1e-4);
        summary_free(summary);
    }
    play_end(&play);
}

TEST(any_range_of_whole_cells_sums_exactly_at_any_resolution)
{
    enum { SLOTS = 40000 };
    static double truth[SLOTS];
    for (enum resolution resolution = RESOLUTION_KEEP; resolution <= RESOLUTION_COARSEST;
         resolution++) {
        uint64_t seed = (uint64_t)resolution + 1;
        struct time_series series = {.resolution = resolution};
        for (nanos slot = 0; slot < SLOTS; slot++) {
            truth[slot] = (double)unit_random(&seed, 100);
            time_series_add(&series, (struct range){slot * SLOT, (slot + 1) * SLOT}, 0,
                            truth[slot]);
            if (slot % 97)
                continue;
            nanos now = (slot + 1) * SLOT, age = (nanos)unit_random(&seed, 1 + slot % 7000) * SLOT;
            struct range range = resolution_widen(resolution, now, history_window(now - age, SLOT));
            double expected = 0;
            for (nanos at = range.from / SLOT; at < range.to / SLOT; at++)
                expected += truth[at];
            struct tally tally = {0};
            time_series_sum(&series, range, &tally);
            assert_near(tally_get(&tally, 0), expected, 0.01);
            tally_free(&tally);
        }
        time_series_free(&series);
    }
}

TEST(many_exited_threads_lose_their_rows_but_not_while_the_process_may_be_ending)
{
    enum { BATCHES = 5, BATCH = 250 };
    struct play play;
    play_begin(&play, 1);
    play_block(&play, 0, 'S', X86_FUTEX, NULL);
    play_sample(&play, 0);
    for (int batch = 0; batch <= BATCHES; batch++) {
        for (int thread = 1; thread <= BATCH; thread++)
            play_block(&play, thread, 'S', X86_NANOSLEEP, NULL);
        play_sample(&play, MILLISECOND);
        play_sample(&play, batch < BATCHES ? SECOND / 2 : 10 * SECOND);
        for (int thread = 1; thread <= BATCH; thread++)
            play_exit(&play, thread);
        play_sample(&play, MILLISECOND);

        struct summary *summary = play_summary(&play);
        if (batch < BATCHES)
            assert_int_equal(summary->threads.len, 1 + (batch + 1) * BATCH);
        else
            assert_in_range(summary->threads.len, 1 + BATCH, 1000);
        assert_near(summary->states[STATE_SLEEP], BATCH, 2);
        summary_free(summary);
    }
    play_end(&play);
}
