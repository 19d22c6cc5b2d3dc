/* Waits that are spread over many resources, or are too brief to sample, keep their time. */
#include "unit.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum spread { OVER_MUTEXES, OVER_BARRIERS, OVER_FILES, OVER_PIPES, SPREADS };

static const enum finding_kind findings[SPREADS] = {
    [OVER_MUTEXES] = FINDING_LOCK_CONTENTION,
    [OVER_BARRIERS] = FINDING_BARRIER_WAIT,
    [OVER_FILES] = FINDING_DISK_IO,
    [OVER_PIPES] = FINDING_INPUT_WAIT,
};

static const enum wait_cause causes[SPREADS] = {
    [OVER_MUTEXES] = CAUSE_LOCK,
    [OVER_BARRIERS] = CAUSE_BARRIER,
    [OVER_FILES] = CAUSE_STORAGE,
    [OVER_PIPES] = CAUSE_SLOW_WRITER,
};

static void wait_on(struct play *play, int thread, enum spread spread, uint64_t number, char *name)
{
    sprintf(name, "object-%d", (int)number);
    const struct resource resources[SPREADS] = {
        [OVER_MUTEXES] = {RESOURCE_MUTEX, .address = 64 * (number + 1)},
        [OVER_BARRIERS] = {RESOURCE_BARRIER, .address = 64 * (number + 1)},
        [OVER_FILES] = {RESOURCE_FILE, .name = name},
        [OVER_PIPES] = {RESOURCE_PIPE,
                        .peer = {.task = task_of_process((pid_t)(1000 + number)), .name = name}},
    };
    const int calls[SPREADS] = {X86_FUTEX, X86_FUTEX, X86_FSYNC, X86_READ};
    play_run(play, thread, PLAY_PERIOD / 1000, 0);
    play_block(play, thread, spread == OVER_FILES ? 'D' : 'S', calls[spread], NULL)
        ->detail.resource = resources[spread];
}

static void wait_in(struct play *play, int thread, int call, struct resource resource)
{
    play_run(play, thread, PLAY_PERIOD / 1000, 0);
    play_block(play, thread, 'S', call, NULL)->detail.resource = resource;
}

static void assert_waits_add_up(const struct summary *summary)
{
    double sums[STATES] = {0};
    VEC_EACH (wait, summary->waits)
        sums[(*wait)->kind->state] += (*wait)->mean_threads;
    for (enum state state = STATE_FUTEX; state < STATES; state++)
        assert_near(sums[state], summary->states[state], 0.002);
}

/* Thread 0 waits on a resource that changes every few samples, but is idle in one sample of ten.
 * Thread 1 waits for one server in half of them, which is less but all on one object. */
TEST(a_steady_workloads_first_finding_does_not_depend_on_the_length_of_the_watch)
{
    uint64_t seed = 11;
    for (int round = 0; round < 2 * SPREADS; round++) {
        enum spread spread = (enum spread)(round % SPREADS);
        uint64_t turn = round < SPREADS ? 1 : 2 + unit_random(&seed, 30);
        struct play play;
        char name[32];
        play_begin(&play, 4);
        for (uint64_t sample = 0, check = 100; sample <= 25600; sample++) {
            if (sample % 10 == 9)
                wait_in(&play, 0, X86_FUTEX, (struct resource){RESOURCE_CONDVAR});
            else
                wait_on(&play, 0, spread, sample / turn, name);
            if (sample % 2)
                wait_in(&play, 1, X86_READ, (struct resource){RESOURCE_OUTBOUND, .name = "db"});
            else
                wait_in(&play, 1, X86_NANOSLEEP, (struct resource){0});
            play_sample(&play, sample ? PLAY_PERIOD : 0);
            if (sample < check)
                continue;
            check *= 4;
            struct summary *summary = play_summary(&play);
            assert_int_equal(summary->findings.at->kind, findings[spread]);
            assert_int_equal(summary->findings.at->tids.at[0], PLAY_PID);
            assert_int_equal(summary->threads.at->main_wait->cause, causes[spread]);
            assert_waits_add_up(summary);
            summary_free(summary);
        }
        play_end(&play);
    }
}

TEST(waits_keep_their_call_site_when_their_resources_are_dropped)
{
    struct stack_store store = {0};
    const struct frame *frame =
        stack_keep_frame(&store, (struct frame){.function = "update_row", .module = "app"});
    struct play play;
    char name[32];
    play_begin(&play, 4);
    for (uint64_t sample = 0; sample < 20000; sample++) {
        wait_on(&play, 0, OVER_MUTEXES, sample, name);
        play.threads[0].detail.stack = stack_keep(&store, &frame, 1, false);
        play_sample(&play, PLAY_PERIOD);
    }
    struct summary *summary = play_summary(&play);
    assert_int_equal(summary->waits.len, 1);
    assert_true(summary->waits.at[0]->aggregate);
    assert_near(summary->findings.at->mean_threads, 1, 0.01);
    STACK_TIME_EACH (stack_time, summary->threads.at)
        if (stack_time->wait)
            assert_ptr_equal(stack_site(stack_time->stack), frame);
    summary_free(summary);
    play_end(&play);
    stack_store_free(&store);
}

TEST(holders_keep_their_shares_when_there_have_been_very_many)
{
    struct play play;
    char name[32];
    play_begin(&play, 4);
    wait_on(&play, 0, OVER_MUTEXES, 0, name);
    /* One thread holds the lock every other time, and a new one otherwise. */
    for (int sample = 0; sample < 2060; sample++) {
        play_owner(&play, 64, sample % 2 ? 7 : 1000 + sample);
        play_sample(&play, PLAY_PERIOD);
    }
    struct summary *summary = play_summary(&play);
    const struct lock_row *lock = summary->locks.at[0];
    assert_int_equal(lock->holders.at->tid, 7);
    assert_near(lock->holders.at->share, 0.5, 0.02);
    assert_true(lock->holders.len > 100);
    summary_free(summary);
    play_end(&play);
}

/* The thread runs for 20% of the time, is in brief disk reads for 55%, and rests for 25%. Samples
 * catch every rest, but `caught` of the 11 in 20 that fall in a read. */
static struct summary *watch_brief_reads(struct play *play, int caught, int switches)
{
    play_begin(play, 4);
    for (int sample = 0; sample <= 200; sample++) {
        play_run(play, 0, PLAY_PERIOD / 5, 0)->counters.switches += (uint64_t)switches;
        play->threads[0].brief = false;
        if (sample % 20 < 5) {
            play_block(play, 0, 'S', X86_FUTEX, NULL)->detail.resource.kind = RESOURCE_CONDVAR;
        } else if (sample % 20 < 5 + caught) {
            play_block(play, 0, LETTER_BRIEF, X86_READ, NULL)->detail.resource.kind = RESOURCE_FILE;
            play->threads[0].brief = true;
        }
        play_sample(play, sample ? PLAY_PERIOD : 0);
    }
    return play_summary(play);
}

TEST(the_time_of_waits_that_samples_miss_does_not_go_to_longer_ones)
{
    for (int caught = 1; caught <= 11; caught += 5) {
        struct play play;
        struct summary *summary = watch_brief_reads(&play, caught, 1000);
        assert_near(summary->states[STATE_FUTEX], 0.25, 0.01);
        assert_near(summary->states[STATE_IO], 0.55, 0.01);
        assert_int_equal(summary->findings.at->kind, FINDING_DISK_IO);
        assert_waits_add_up(summary);
        summary_free(summary);
        play_end(&play);
    }
}

TEST(a_thread_that_seldom_switches_has_its_time_shared_by_the_samples_alone)
{
    struct play play;
    struct summary *summary = watch_brief_reads(&play, 1, 2);
    assert_near(summary->states[STATE_FUTEX], 0.8 * 5 / 6, 0.01);
    summary_free(summary);
    play_end(&play);
}

TEST(a_thread_that_is_always_ready_is_not_blocked_when_its_queued_time_is_counted_late)
{
    struct play play;
    play_begin(&play, 1);
    for (int sample = 0; sample <= 6; sample++) {
        play_run(&play, 0, PLAY_PERIOD / 5, sample % 2 ? 0 : 8 * PLAY_PERIOD / 5);
        play_sample(&play, sample ? PLAY_PERIOD : 0);
    }
    struct summary *summary = play_summary(&play);
    assert_near(summary->states[STATE_RUNNABLE], 0.8, 1e-3);
    summary_free(summary);
    play_end(&play);
}
