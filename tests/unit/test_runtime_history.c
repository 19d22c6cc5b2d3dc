/* What the history and the summary make of the evidence from languages' runtimes. */
#include "unit.h"

#include "report/finding_text.h"

#include <math.h>
#include <string.h>

enum { LEFT = 0x1000, RIGHT = 0x2000, SAMPLES = 20 };

static struct resource *wait_on(struct play *play, int thread, enum resource_kind kind,
                                uint64_t address)
{
    struct thread_sample *sample = play_block(play, thread, 'S', X86_FUTEX, "futex_wait");
    sample->detail.resource = (struct resource){.kind = kind, .address = address, .timed = true};
    return &sample->detail.resource;
}

static enum finding_kind first_finding(struct play *play)
{
    struct summary *summary = play_summary(play);
    enum finding_kind kind = summary->findings.at->kind;
    summary_free(summary);
    return kind;
}

static void read_crossed_owners(struct play *play)
{
    for (int i = 0; i < SAMPLES; i++) {
        play_owner(play, LEFT, PLAY_PID + 1);
        play_owner(play, RIGHT, PLAY_PID);
        play_sample(play, PLAY_PERIOD);
    }
}

TEST(a_lock_that_is_assumed_from_an_earlier_wait_proves_no_deadlock)
{
    struct play play;
    play_begin(&play, 2);
    wait_on(&play, 0, RESOURCE_OBJECT_LOCK, LEFT);
    struct resource *second = wait_on(&play, 1, RESOURCE_OBJECT_LOCK, RIGHT);
    second->assumed = true;
    read_crossed_owners(&play);
    assert_int_not_equal(first_finding(&play), FINDING_DEADLOCK);

    second->assumed = false;
    VEC_PUSH(play.sample.late_details,
             (struct late_detail){.tid = PLAY_PID + 1, .detail.resource = *second});
    read_crossed_owners(&play);
    assert_int_equal(first_finding(&play), FINDING_DEADLOCK);
    play_end(&play);
}

TEST(a_lock_that_is_assumed_from_an_earlier_wait_is_not_called_abandoned)
{
    for (int assumed = 0; assumed <= 1; assumed++) {
        struct play play;
        play_begin(&play, 2);
        wait_on(&play, 0, RESOURCE_OBJECT_LOCK, LEFT)->assumed = assumed;
        for (int i = 0; i < SAMPLES; i++) {
            play_owner(&play, LEFT, 0)->related.gone = true;
            play_sample(&play, PLAY_PERIOD);
        }
        assert_int_equal(first_finding(&play) == FINDING_LOCK_ABANDONED, !assumed);
        play_end(&play);
    }
}

TEST(the_holder_of_a_gil_is_running_though_samples_see_it_wait_for_its_next_turn)
{
    struct play play;
    play_begin(&play, 2);
    for (int i = 0; i < SAMPLES; i++) {
        for (int thread = 0; thread < 3; thread++) {
            play_run(&play, thread, PLAY_PERIOD / 3, 0);
            wait_on(&play, thread, RESOURCE_GIL, LEFT);
        }
        play_owner(&play, LEFT, PLAY_PID + 2);
        play_sample(&play, PLAY_PERIOD);
    }
    struct summary *summary = play_summary(&play);
    assert_int_equal(summary->locks.at[0]->holders.at->tid, PLAY_PID + 2);
    assert_int_equal(summary->locks.at[0]->held.state, STATE_RUNNING);
    summary_free(summary);
    play_end(&play);
}

TEST(a_runtimes_name_for_a_thread_outlasts_the_kernels)
{
    struct play play;
    play_begin(&play, 2);
    play_run(&play, 0, 0, 0);
    VEC_PUSH(play.sample.thread_names,
             (struct thread_name){PLAY_PID, "a name that is longer than the kernel's"});
    play_sample(&play, PLAY_PERIOD);
    play.sample.thread_names.len = 0;
    play_run(&play, 0, PLAY_PERIOD, 0);
    play_sample(&play, PLAY_PERIOD);
    struct summary *summary = play_summary(&play);
    assert_string_equal(summary->threads.at->name, "a name that is longer than the kernel's");
    summary_free(summary);
    play_end(&play);
}

static void read_runtime(struct play *play, struct runtime_sample runtime)
{
    runtime.pid = PLAY_PID;
    VEC_PUSH(play->sample.runtimes, runtime);
    play_sample(play, PLAY_PERIOD);
    play->sample.runtimes.len = 0;
    play->sample.goroutines.len = 0;
}

TEST(pauses_for_garbage_collection_are_a_finding_only_if_they_are_long)
{
    static const struct {
        double share;
        enum finding_kind kind;
    } rows[] = {{0.02, FINDING_IDLE}, {0.6, FINDING_GC}};
    ARRAY_EACH (row, rows) {
        struct play play;
        play_begin(&play, 2);
        wait_on(&play, 0, RESOURCE_CONDVAR, LEFT);
        for (int i = 0; i < SAMPLES; i++) {
            /* The counter began before the watch. */
            nanos paused = 100 * SECOND + (nanos)(i * row->share * (double)PLAY_PERIOD);
            read_runtime(&play, (struct runtime_sample){.gc_pause = paused});
        }
        struct summary *summary = play_summary(&play);
        assert_near(summary->processes.at->gc_pause_share, row->share, 0.001);
        assert_int_equal(summary->findings.at->kind, row->kind);
        summary_free(summary);
        play_end(&play);
    }
}

TEST(a_runtime_that_cannot_be_read_is_never_plainly_idle)
{
    static const enum missing_source sources[] = {MISSING_JAVA, MISSING_PYTHON, MISSING_GOROUTINES,
                                                  MISSING_VIRTUAL_THREADS};
    ARRAY_EACH (source, sources) {
        struct play play;
        play_begin(&play, 2);
        play.process.missing_sources = *source;
        wait_on(&play, 0, RESOURCE_CONDVAR, LEFT);
        for (int i = 0; i < SAMPLES; i++)
            play_sample(&play, PLAY_PERIOD);
        struct summary *summary = play_summary(&play);
        struct arena arena = {0};
        assert_non_null(
            strstr(finding_text(summary, summary->findings.at, &arena).summary, "cannot be seen"));
        arena_free(&arena);
        summary_free(summary);
        play_end(&play);
    }
}

static void add_mutex_waiters(struct play *play, uint64_t address, int count)
{
    VEC_PUSH(play->sample.goroutines,
             (struct goroutine_group){
                 .pid = PLAY_PID,
                 .reason = "sync.Mutex.Lock",
                 .detail.resource = {.kind = RESOURCE_PLAIN_LOCK, .address = address},
                 .count = count});
}

TEST(a_group_of_goroutines_counts_until_a_reading_lacks_it)
{
    struct play play;
    play_begin(&play, 2);
    wait_on(&play, 0, RESOURCE_PARK, LEFT);
    for (int i = 0; i < SAMPLES; i++) {
        if (i < SAMPLES / 2)
            add_mutex_waiters(&play, RIGHT, 8);
        read_runtime(&play, (struct runtime_sample){.gc_pause = -1, .goroutines = 8});
    }
    struct summary *summary = play_summary(&play);
    assert_near(summary->locks.at[0]->waiters, 4, 0.001);
    assert_near(lock_row_contended(summary->locks.at[0]), 0.5, 0.001);
    assert_int_equal(summary->goroutines.at->goroutines->count_now, 0);
    assert_near(summary->states[STATE_FUTEX], summary->threads.at->mean_threads, 0.001);
    assert_true(isnan(summary->processes.at->gc_pause_share));
    summary_free(summary);
    play_end(&play);
}

TEST(groups_of_goroutines_that_keep_changing_take_bounded_memory_and_lose_no_time)
{
    enum { READINGS = 400, GROUPS = 100, BOUND = READINGS * GROUPS / 4 };
    struct play play;
    play_begin(&play, 2);
    wait_on(&play, 0, RESOURCE_PARK, LEFT);
    for (uint64_t i = 0; i < READINGS; i++) {
        for (uint64_t group = 0; group < GROUPS; group++)
            add_mutex_waiters(&play, RIGHT + i * GROUPS + group, 1);
        read_runtime(&play, (struct runtime_sample){.gc_pause = -1, .goroutines = GROUPS});
    }
    assert_in_range(play.history->processes.at[0]->runtime.groups.len, GROUPS, BOUND);
    assert_in_range(play.history->waits.by_evidence.len, GROUPS, BOUND);
    struct summary *summary = play_summary(&play);
    double waiters = 0;
    VEC_EACH (lock, summary->locks)
        waiters += (*lock)->waiters;
    assert_near(waiters, GROUPS, 0.5);
    assert_int_equal(summary->findings.at->kind, FINDING_LOCK_CONTENTION);
    summary_free(summary);
    play_end(&play);
}
