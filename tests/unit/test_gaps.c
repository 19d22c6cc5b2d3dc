/* A gap in the samples is shown, and nothing is made up for it. */
#include "unit.h"

#include <string.h>

enum { PARKED, MOVER, WORKER, LOCK = 0x1000 };

static void wait_for_lock(struct play *play, int thread)
{
    play_block(play, thread, 'S', X86_FUTEX, NULL)->detail.resource =
        (struct resource){RESOURCE_MUTEX, .address = LOCK};
}

/* For 2 s, two threads wait for a lock and one works. In a gap of 6 s, one of the waiters runs. */
static void play_with_gap(struct play *play, const struct stack *stack)
{
    play_begin(play, 4);
    wait_for_lock(play, PARKED);
    wait_for_lock(play, MOVER);
    for (int sample = 0; sample <= 40; sample++) {
        play_run(play, WORKER, sample ? PLAY_PERIOD : 0, 0);
        VEC_PUSH(play->sample.cpu_samples, (struct cpu_sample){PLAY_PID + WORKER, stack});
        play_sample(play, sample ? PLAY_PERIOD : 0);
    }
    play_run(play, WORKER, 6 * SECOND, 0);
    play_run(play, MOVER, 3 * SECOND, 0);
    wait_for_lock(play, MOVER);
    play_gap(play, 6 * SECOND);
}

static double mean_of(const double *shares, size_t count)
{
    double mean = 0;
    for (size_t n = 0; n < count; n++)
        mean += (double)n * shares[n];
    return mean;
}

TEST(figures_agree_with_each_other_across_a_gap)
{
    struct stack_store store = {0};
    const struct frame *frame =
        stack_keep_frame(&store, (struct frame){.function = "crunch", .module = "app"});
    struct play play;
    play_with_gap(&play, stack_keep(&store, &frame, 1, false));
    struct summary *summary = play_summary(&play);

    assert_near(summary->gap_seconds, 6, 1e-3);
    assert_near(summary->states[STATE_RUNNING], (8 + 3) / 8.0, 1e-3);
    assert_near(summary->states[STATE_UNKNOWN], 3 / 8.0, 1e-3);
    assert_near(mean_of(summary->concurrency.at, summary->concurrency.len),
                summary->states[STATE_RUNNING], 0.01);

    const struct lock_row *lock = summary->locks.at[0];
    assert_near(lock->waiters, (8 + 2) / 8.0, 1e-3);
    assert_near(mean_of(lock->waiter_histogram.at, lock->waiter_histogram.len), lock->waiters,
                1e-3);
    assert_near(lock->longest, 8, 1e-3);

    assert_string_equal(summary->hotspots.at[0].name, "[not sampled]");
    assert_near(summary->hotspots.at[1].mean_threads, 2 / 8.0, 1e-3);
    summary_free(summary);

    summary = summary_new(play.history, (struct range){0, 2 * SECOND}, NULL);
    assert_near(summary->gap_seconds, 0, 0);
    assert_near(summary->locks.at[0]->waiters, 2, 1e-3);
    summary_free(summary);
    play_end(&play);
    stack_store_free(&store);
}

static enum finding_kind after_idle_gap(bool runs)
{
    struct play play;
    play_begin(&play, 4);
    play_block(&play, 0, 'S', X86_NANOSLEEP, NULL);
    play_sample(&play, 0);
    play_sample(&play, SECOND);
    if (runs) {
        play_run(&play, 0, MILLISECOND, 0);
        play_block(&play, 0, 'S', X86_NANOSLEEP, NULL);
    }
    play_gap(&play, 10 * SECOND);
    struct summary *summary = play_summary(&play);
    enum finding_kind kind = summary->findings.at->kind;
    summary_free(summary);
    play_end(&play);
    return kind;
}

TEST(a_process_is_idle_in_a_gap_only_if_it_has_not_run)
{
    assert_int_equal(after_idle_gap(false), FINDING_IDLE);
    assert_int_equal(after_idle_gap(true), FINDING_UNKNOWN_WAIT);
}

static void add_unknown_time(void *seconds, const struct stretch *stretch)
{
    if (stretch->state == STATE_UNKNOWN)
        *(double *)seconds += range_seconds(stretch->range);
}

TEST(a_trace_shows_a_gap_for_the_threads_that_ran_in_it)
{
    struct play play;
    double unknown = 0;
    play_begin(&play, 4);
    history_observe(play.history, add_unknown_time, &unknown);
    wait_for_lock(&play, PARKED);
    wait_for_lock(&play, MOVER);
    play_sample(&play, 0);
    play_sample(&play, SECOND);
    play_run(&play, MOVER, MILLISECOND, 0);
    play_gap(&play, 4 * SECOND);
    history_end_observing(play.history);
    assert_near(unknown, 4, 1e-6);
    play_end(&play);
}
