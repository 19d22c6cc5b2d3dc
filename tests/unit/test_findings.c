#include "report/finding_text.h"
#include "unit.h"

#include <stdio.h>
#include <string.h>

#define STEP (50 * MILLISECOND)

enum { LOCK_A = 0x1000, LOCK_B = 0x2000 };

static void wait_for_mutex(struct play *play, int thread, uint64_t address)
{
    play_block(play, thread, 'S', X86_FUTEX, "futex_wait")->detail.resource =
        (struct resource){RESOURCE_MUTEX, .address = address};
}

static void read_owner(struct play *play, uint64_t address, int thread)
{
    play_owner(play, address, PLAY_PID + thread);
}

/* Without a thread that wakes by itself, the process would be stuck whoever held its locks. */
static void add_sleeper(struct play *play)
{
    play_block(play, 2, 'S', X86_NANOSLEEP, NULL);
}

static enum finding_kind first_kind(struct play *play)
{
    struct summary *summary = play_summary(play);
    enum finding_kind kind = summary->findings.at->kind;
    summary_free(summary);
    return kind;
}

/* Every reading shows a cycle of owners; `runs` has one of the threads run between the readings. */
static enum finding_kind watch_cycle(int readings, bool runs)
{
    struct play play;
    play_begin(&play, 4);
    wait_for_mutex(&play, 0, LOCK_A);
    wait_for_mutex(&play, 1, LOCK_B);
    add_sleeper(&play);
    play_sample(&play, 0);
    for (int i = 0; i < 20; i++) {
        if (i < readings) {
            read_owner(&play, LOCK_A, 1);
            read_owner(&play, LOCK_B, 0);
        }
        if (runs) {
            play_run(&play, 1, MILLISECOND / 10, 0);
            wait_for_mutex(&play, 1, LOCK_B);
        }
        play_sample(&play, STEP);
    }
    enum finding_kind kind = first_kind(&play);
    play_end(&play);
    return kind;
}

TEST(a_deadlock_takes_a_second_reading_with_no_thread_running_between)
{
    assert_int_equal(watch_cycle(20, false), FINDING_DEADLOCK);
    assert_int_equal(watch_cycle(1, false), FINDING_LOCK_CONTENTION);
    assert_int_equal(watch_cycle(20, true), FINDING_LOCK_CONTENTION);
}

TEST(an_owner_that_is_gone_in_one_reading_has_abandoned_nothing)
{
    struct play play;
    play_begin(&play, 4);
    wait_for_mutex(&play, 0, LOCK_A);
    add_sleeper(&play);
    play_sample(&play, 0);
    for (int i = 0; i < 40; i++) {
        read_owner(&play, LOCK_A, 100 + (i < 20 ? i : 20));
        play.sample.relations.at->related.gone = true;
        play_sample(&play, STEP);
        if (i == 19)
            assert_int_equal(first_kind(&play), FINDING_LOCK_CONTENTION);
    }
    assert_int_equal(first_kind(&play), FINDING_LOCK_ABANDONED);
    play_end(&play);
}

/* The share of its time that a holder is said to run, if it is in state R in 4 samples of 5. */
static double holder_running(double counted)
{
    struct play play;
    play_begin(&play, 4);
    wait_for_mutex(&play, 0, LOCK_A);
    for (int i = 0; i <= 100; i++) {
        play_run(&play, 1, (nanos)(counted * STEP), 0);
        if (i % 5 == 0)
            play_block(&play, 1, 'D', X86_FSYNC, "submit_bio_wait");
        read_owner(&play, LOCK_A, 1);
        play_sample(&play, i ? STEP : 0);
    }
    struct summary *summary = play_summary(&play);
    const struct lock_row *lock = summary->locks.at[0];
    double share = lock->held.state == STATE_RUNNING ? lock->held.share : lock->held_also.share;
    summary_free(summary);
    play_end(&play);
    return share;
}

TEST(a_holder_runs_for_no_longer_than_its_counters_say)
{
    assert_near(holder_running(0.3), 0.3, 0.02);
    assert_near(holder_running(0.95), 0.8, 0.02);
}

/* Two threads are only ever caught on the fast path of a lock in take(). A third sleeps on a lock
 * in `sleeper`. */
static bool is_spinning(const char *sleeper)
{
    struct stack_store store = {0};
    const struct frame *frames[] = {
        stack_keep_frame(&store, (struct frame){0, "pthread_mutex_lock", "libc.so.6"}),
        stack_keep_frame(&store, (struct frame){0, "take", "server"})};
    const struct stack *locking = stack_keep(&store, frames, 2, false);
    frames[1] = stack_keep_frame(&store, (struct frame){0, sleeper, "server"});
    struct play play;
    play_begin(&play, 4);
    wait_for_mutex(&play, 2, LOCK_A);
    play.threads[2].detail.stack = stack_keep(&store, frames, 2, false);
    for (int i = 0; i < 40; i++) {
        for (int thread = 0; thread < 2; thread++)
            VEC_PUSH(play.sample.cpu_samples,
                     (struct cpu_sample){play_run(&play, thread, STEP, 0)->tid, locking});
        play_sample(&play, i ? STEP : 0);
    }
    struct summary *summary = play_summary(&play);
    bool spinning = summary->findings.at->form == FORM_SPINNING;
    summary_free(summary);
    play_end(&play);
    stack_store_free(&store);
    return spinning;
}

/* Of ten threads that wait for one lock, `others` are in refund() and the rest in charge(). */
static void assert_waiters_placed(int others, const char *expected)
{
    struct stack_store store = {0};
    struct play play;
    play_begin(&play, 4);
    play_block(&play, 0, 'S', X86_NANOSLEEP, NULL);
    for (int thread = 1; thread <= 10; thread++) {
        const char *caller = thread <= others ? "refund" : "charge";
        const struct frame *frames[] = {
            stack_keep_frame(&store, (struct frame){0, "pthread_mutex_lock", "libc.so.6"}),
            stack_keep_frame(&store, (struct frame){0, caller, "server"})};
        wait_for_mutex(&play, thread, LOCK_A);
        play.threads[thread].detail.stack = stack_keep(&store, frames, 2, false);
    }
    play_sample(&play, 0);
    play_sample(&play, SECOND);
    struct summary *summary = play_summary(&play);
    const char *text = finding_text(summary, summary->findings.at, &summary->arena).summary;
    if (!strstr(text, expected))
        fail_msg("\"%s\" lacks \"%s\"", text, expected);
    summary_free(summary);
    play_end(&play);
    stack_store_free(&store);
}

TEST(a_locks_waiters_are_said_to_be_in_one_function_only_if_most_are)
{
    assert_waiters_placed(0, " in charge;");
    assert_waiters_placed(1, " in charge;");
    assert_waiters_placed(4, " in charge and elsewhere;");
    assert_waiters_placed(6, " in refund and elsewhere;");
}

TEST(time_in_locking_code_is_spinning_if_others_sleep_in_the_same_place)
{
    assert_true(is_spinning("take"));
    assert_false(is_spinning("elsewhere"));
}

/* Four threads fill two CPUs, with no profile, and each sleeps on a lock a tenth of the time. */
static bool suspects_a_lock(double system_share)
{
    struct play play;
    play_begin(&play, 2);
    for (int i = 0; i < 80; i++) {
        for (int thread = 0; thread < 4; thread++) {
            play_run(&play, thread, STEP / 2, STEP * 2 / 5)->system +=
                (nanos)(system_share * STEP / 2);
            if (i % 10 == thread)
                wait_for_mutex(&play, thread, LOCK_A);
        }
        play_sample(&play, i ? STEP : 0);
    }
    struct summary *summary = play_summary(&play);
    bool suspected = false;
    VEC_EACH (finding, summary->findings)
        suspected |= finding->suspect_lock != NULL;
    summary_free(summary);
    play_end(&play);
    return suspected;
}

TEST(with_no_profile_the_system_time_of_waiters_casts_doubt_on_their_work)
{
    assert_true(suspects_a_lock(0.35));
    assert_true(suspects_a_lock(0.7));
    assert_false(suspects_a_lock(0.05));
}

TEST(a_finding_near_its_threshold_does_not_flicker)
{
    struct play play;
    play_begin(&play, 4);
    struct summary *summary = NULL;
    for (int second = 0; second < 10; second++) {
        /* In fsync for 36% of one second and 24% of the next. */
        for (int i = 0; i < 50; i++) {
            bool syncing = i < (second % 2 ? 12 : 18);
            play_run(&play, 0, 1000, 0);
            play_block(&play, 0, syncing ? 'D' : 'S', syncing ? X86_FSYNC : X86_NANOSLEEP, NULL);
            play_sample(&play, second || i ? 20 * MILLISECOND : 0);
        }
        struct range range = {second * SECOND, history_now(play.history)};
        struct summary *alone = summary_new(play.history, range, NULL);
        summary = summary_new(play.history, range, summary);
        assert_int_equal(summary->findings.at->kind, FINDING_DISK_IO);
        assert_int_equal(alone->findings.at->kind, second % 2 ? FINDING_IDLE : FINDING_DISK_IO);
        summary_free(alone);
    }
    summary_free(summary);
    play_end(&play);
}

TEST(a_futex_that_cannot_be_read_is_never_idle)
{
    struct play play;
    play_begin(&play, 4);
    play.process.missing_sources = MISSING_SYSCALL_PTRACE;
    play_block(&play, 0, 'S', -1, "futex_wait_queue");
    play_sample(&play, 0);
    play_sample(&play, SECOND);
    assert_int_equal(first_kind(&play), FINDING_FUTEX_WAIT);
    play_end(&play);
}

TEST(endless_distinct_waits_are_bounded_and_keep_their_total)
{
    struct play play;
    play_begin(&play, 4);
    char path[32];
    for (int i = 0; i < 30000; i++) {
        snprintf(path, sizeof path, "/data/%d", i);
        play_run(&play, 0, 1000, 0);
        play_block(&play, 0, 'D', X86_FSYNC, NULL)->detail.resource =
            (struct resource){RESOURCE_FILE, .name = path};
        play_sample(&play, i ? STEP : 0);
    }
    struct summary *summary = play_summary(&play);
    assert_near(summary->states[STATE_IO], 1, 1e-3);
    assert_near(summary->findings.at->mean_threads, 1, 0.25);
    assert_in_range(summary->waits.len, 1, 8001);
    summary_free(summary);
    play_end(&play);
}

TEST(frames_overrule_a_layout_where_a_server_is_known)
{
    static const struct {
        const char *call, *module, *inner, *outer;
        enum resource_kind resource;
        enum idleness idleness;
    } examples[] = {
        {"futex", "redis-server", "pthread_mutex_lock", "IOThreadMain", RESOURCE_MUTEX,
         IDLENESS_IDLE},
        {"futex", "other", "pthread_mutex_lock", "IOThreadMain", RESOURCE_MUTEX, IDLENESS_HELD_UP},
        {"futex", "postgres", "PGSemaphoreLock", "LWLockAcquire", RESOURCE_SEMAPHORE,
         IDLENESS_HELD_UP},
        {"epoll_wait", "postgres", "WaitLatch", "ProcSleep", RESOURCE_NONE, IDLENESS_HELD_UP},
        {"epoll_wait", "postgres", "WaitEventSetWait", "secure_read", RESOURCE_NONE, IDLENESS_IDLE},
    };
    struct stack_store store = {0};
    ARRAY_EACH (example, examples) {
        const struct frame *frames[] = {
            stack_keep_frame(&store, (struct frame){0, example->inner, example->module}),
            stack_keep_frame(&store, (struct frame){0, example->outer, example->module})};
        struct wait_detail detail = {{example->resource}, stack_keep(&store, frames, 2, false)};
        assert_int_equal(
            unit_classify(&(struct wait_evidence){'S', example->call, NULL, detail})->idleness,
            example->idleness);
    }
    stack_store_free(&store);
}

TEST(a_waiter_that_gets_through_shows_that_the_lock_was_not_abandoned)
{
    struct play play;
    play_begin(&play, 4);
    wait_for_mutex(&play, 0, LOCK_A);
    play_sample(&play, 0);
    for (int i = 0; i < 20; i++) {
        read_owner(&play, LOCK_A, 100);
        play.sample.relations.at->related.gone = true;
        play_sample(&play, STEP);
    }
    assert_int_equal(first_kind(&play), FINDING_LOCK_ABANDONED);
    play_run(&play, 0, MILLISECOND, 0);
    play_block(&play, 0, 'S', X86_NANOSLEEP, NULL);
    play_sample(&play, STEP);
    assert_int_equal(first_kind(&play), FINDING_LOCK_CONTENTION);
    play_end(&play);
}

TEST(the_cpus_are_those_that_were_allowed_for_longest_and_no_fewer_than_were_used)
{
    for (int threads = 1; threads <= 2; threads++) {
        struct play play;
        play_begin(&play, 2);
        for (int i = 0; i < 50; i++) {
            play.process.cpus = i < 20 ? 2 : 1;
            for (int thread = 0; thread < (i < 20 ? threads : 1); thread++)
                play_run(&play, thread, i ? STEP : 0, 0);
            play_sample(&play, i ? STEP : 0);
        }
        struct summary *summary = play_summary(&play);
        assert_near(summary->cpus, threads, 0);
        summary_free(summary);
        play_end(&play);
    }
}

static const struct wait_kind *classify_as(const struct wait_evidence *evidence, void *kind)
{
    return &wait_kinds[*(const enum wait_kind_id *)kind];
}

/* This fails for a kind whose cause no detector sums. */
TEST(a_thread_in_any_kind_of_wait_that_is_not_idle_gets_a_finding_in_words)
{
    for (enum wait_kind_id id = 0; id < WAIT_KINDS; id++) {
        const struct wait_kind *kind = &wait_kinds[id];
        if (id == WAIT_NONE || !state_is_blocked(kind->state))
            continue;
        struct play play;
        play_begin(&play, 4);
        history_free(play.history);
        play.history = history_new(false, (struct classifier){classify_as, &id});
        play.process.dumper = kind->cause == CAUSE_CRASH ? PLAY_PID : 0;
        /* Not the main thread, which may wait for its workers in a future. */
        play_block(&play, 1, 'S', X86_READ, NULL);
        play_sample(&play, 0);
        play_sample(&play, SECOND);
        struct summary *summary = play_summary(&play);
        const struct finding *first = summary->findings.at;
        if ((first->kind == FINDING_IDLE) != (kind->idleness == IDLENESS_IDLE))
            fail_msg("\"%s\" gives the finding %s", kind->label, finding_kinds[first->kind].name);
        struct finding_text text = finding_text(summary, first, &summary->arena);
        assert_non_null(text.summary);
        assert_non_null(text.evidence);
        assert_non_null(text.advice);
        summary_free(summary);
        play_end(&play);
    }
}
