#include "unit.h"

#define STEP (50 * MILLISECOND)

TEST(a_starved_thread_is_counted_once)
{
    struct play play;
    play_begin(&play, 1);
    play_run(&play, 0, 0, 0);
    play_sample(&play, 0);
    for (int i = 0; i < 19; i++)
        play_sample(&play, STEP);
    struct summary *starving = play_summary(&play);
    assert_near(starving->states[STATE_RUNNABLE], 1, 1e-6);

    play_run(&play, 0, 10 * MILLISECOND, 990 * MILLISECOND);
    play_sample(&play, STEP);
    for (int i = 0; i < 20; i++) {
        play_run(&play, 0, STEP, 0);
        play_sample(&play, STEP);
    }
    struct summary *summary = play_summary(&play);
    assert_near(summary->states[STATE_RUNNABLE], 0.495, 1e-3);
    assert_near(summary->states[STATE_RUNNING], 0.505, 1e-3);
    summary_free(starving);
    summary_free(summary);
    play_end(&play);
}

TEST(samples_share_out_only_the_blocked_time)
{
    struct play play;
    play_begin(&play, 1);
    for (int i = 0; i <= 400; i++) {
        play_run(&play, 0, i ? STEP / 5 : 0, 0);
        play_block(&play, 0, i % 4 ? 'S' : 'D', i % 4 ? X86_FUTEX : X86_FSYNC, NULL);
        play_sample(&play, i ? STEP : 0);
    }
    struct summary *summary = play_summary(&play);
    assert_near(summary->states[STATE_RUNNING], 0.2, 1e-4);
    assert_near(summary->states[STATE_FUTEX], 0.6, 1e-4);
    assert_near(summary->states[STATE_IO], 0.2, 1e-4);
    summary_free(summary);
    play_end(&play);
}

TEST(a_reused_id_is_a_new_thread)
{
    struct play play;
    play_begin(&play, 1);
    play_block(&play, 1, 'S', X86_FUTEX, NULL);
    play_sample(&play, 0);
    play_sample(&play, SECOND);
    play_exit(&play, 1);
    play_sample(&play, MILLISECOND);
    play_block(&play, 1, 'S', X86_NANOSLEEP, NULL);
    play_sample(&play, MILLISECOND);
    play_sample(&play, SECOND);
    struct summary *summary = play_summary(&play);
    assert_int_equal(summary->threads.len, 2);
    assert_near(summary->threads.at[0].shares[STATE_FUTEX], 1, 1e-6);
    assert_near(summary->threads.at[1].shares[STATE_SLEEP], 1, 1e-6);
    assert_near(summary->threads.at[1].mean_threads, 0.5, 0.01);
    summary_free(summary);
    play_end(&play);
}

/* Threads that are parked through a whole range get their rows by a fast path. */
TEST(a_parked_thread_reads_as_one_that_keeps_coming_back_to_its_wait)
{
    struct play play;
    play_begin(&play, 1);
    for (int i = 0; i <= 40; i++) {
        for (int thread = 0; thread < (i ? 2 : 6); thread++)
            play_block(&play, thread, "SD"[thread % 2], thread % 2 ? X86_FSYNC : X86_NANOSLEEP,
                       NULL)
                ->counters.switches++;
        play_sample(&play, i ? STEP : 0);
    }
    struct summary *summary = summary_new(play.history, (struct range){SECOND, 2 * SECOND}, NULL);
    for (int thread = 2; thread < 6; thread++) {
        const struct thread_row *resting = &summary->threads.at[thread],
                                *busy = &summary->threads.at[thread % 2];
        for (enum state each = 0; each < STATES; each++)
            assert_near(resting->shares[each], busy->shares[each], 1e-6);
        assert_near(resting->idle_share, busy->idle_share, 1e-6);
        assert_int_equal(thread_row_rank(resting), thread_row_rank(busy));
        assert_ptr_equal(resting->main_wait, busy->main_wait);
        assert_near(resting->stack_times->mean_threads, busy->stack_times->mean_threads, 1e-6);
        assert_near(resting->wait_now->mean_threads, 3, 1e-6);
        assert_int_equal(resting->wait_now->members, 3);
        assert_near(resting->waited, 2, 1e-6);
    }
    assert_near(summary->states[STATE_IO], 3, 1e-6);
    assert_near(summary->idle[STATE_SLEEP], 3, 1e-6);
    summary_free(summary);
    play_end(&play);
}

/* Also what no kernel should give: counters that fall, or gain more than the time that passed. */
static void do_anything(struct play *play, uint64_t *seed, int thread)
{
    static const int calls[] = {-1, X86_READ, X86_NANOSLEEP, X86_FSYNC, X86_FUTEX, 9999};
    static const char *const wchans[] = {NULL, "pipe_read", "vm_mmap_pgoff", "do_wait", "odd"};
    nanos max = unit_random(seed, 10) ? STEP : 10 * SECOND;
    switch (unit_random(seed, 12)) {
    case 0:
        play_exit(play, thread);
        return;
    case 1:
        play_run(play, thread, 0, 0)->counters = (struct counters){0};
        break;
    case 2:
        play_run(play, thread, 0, 0)->tickless = unit_random(seed, 2);
        break;
    default:
        play_run(play, thread, (nanos)unit_random(seed, max), (nanos)unit_random(seed, max));
    }
    if (unit_random(seed, 3))
        play_block(play, thread, "SSSDTZ"[unit_random(seed, 6)],
                   calls[unit_random(seed, ARRAY_LEN(calls))],
                   wchans[unit_random(seed, ARRAY_LEN(wchans))])
            ->unsure = unit_random(seed, 8) ? 0 : (nanos)unit_random(seed, 5 * SECOND);
}

static void check_shares(const struct summary *summary)
{
    double states[STATES] = {0};
    VEC_EACH (row, summary->threads) {
        double sum = 0;
        for (enum state state = 0; state < STATES; state++) {
            assert_near(row->shares[state], 0.5, 0.5 + 1e-9);
            sum += row->shares[state];
            states[state] += row->shares[state] * row->mean_threads;
        }
        assert_near(sum, 1, 1e-6);
        assert_near(row->mean_threads, 0.5, 0.5);
    }
    const struct thread_row *rest = &summary->short_lived;
    for (enum state state = 0; state < STATES; state++)
        assert_near(states[state] + rest->shares[state] * rest->mean_threads,
                    summary->states[state], 1e-3);
}

TEST(any_samples_give_shares_that_sum_to_one)
{
    for (uint64_t round = 0; round < 150; round++) {
        uint64_t seed = round;
        struct play play;
        play_begin(&play, 4);
        for (int i = 0; i < 120; i++) {
            for (int thread = 0; thread < 6; thread++)
                if (!unit_random(&seed, 1 + thread))
                    do_anything(&play, &seed, thread);
            nanos max = unit_random(&seed, 30) ? 2 * STEP : 400 * SECOND;
            play_sample(&play, i ? (nanos)unit_random(&seed, max) : 0);
            if (i % 20 != 19)
                continue;
            nanos now = history_now(play.history);
            struct summary *summary =
                summary_new(play.history,
                            history_window(now, 1 + (nanos)unit_random(&seed, 2 * now + 1)), NULL);
            check_shares(summary);
            summary_free(summary);
        }
        play_end(&play);
    }
}

TEST(a_time_series_stays_small_and_keeps_its_totals)
{
    struct time_series series = {0};
    struct tally tally = {0};
    const nanos day = 86400 * SECOND, step = 370 * MILLISECOND;
    nanos now = 0;
    for (uint32_t i = 0; now < day; now += step, i++)
        time_series_add(&series, (struct range){now, now + step}, i % 3, seconds_of(step));
    assert_in_range(series.buckets.len, 1, 6000);
    time_series_sum(&series, (struct range){0, now}, &tally);
    for (uint32_t what = 0; what < 3; what++)
        assert_near(tally_get(&tally, what), seconds_of(now) / 3, 1);
    tally_free(&tally);
    time_series_free(&series);
}
