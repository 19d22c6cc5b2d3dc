/* Finding the few threads that have changed among thousands of parked ones, and at what cost. */
#include "unit.h"

#include "collect/process.h"
#include "fake_proc.h"

enum { PID = 1000, THREADS = 3000, MIDDLE = PID + THREADS / 2, LAST = PID + THREADS - 1 };
enum { PLENTY_OF_FDS = 4 * THREADS };

#define STEP (50 * MILLISECOND)
/* Long enough for every thread to be parked again, and a multiple of the rescan's interval. */
#define REST (2 * SECOND)

struct pool {
    struct fake_proc fake;
    struct reader reader;
    struct process *process;
    struct sample sample;
    int threads_read; /* by the last sample */
};

static void take_sample(struct pool *pool)
{
    pool->reader.now += STEP;
    pool->sample.threads.len = 0;
    pool->sample.processes.len = 0;
    process_read(pool->process, false);
    assert_true(process_report(pool->process, &pool->sample, false));
    pool->threads_read = fake_proc_take_threads_read(&pool->fake);
}

/* Ends just after a rescan, so the reads of the next samples are the search's alone. */
static void rest(struct pool *pool)
{
    nanos until = (pool->reader.now / REST + 1) * REST;
    while (pool->reader.now < until)
        take_sample(pool);
}

static void pool_begin(struct pool *pool, int spare_fds)
{
    *pool = (struct pool){.reader = {.procfs = &pool->fake.procfs, .spare_fds = spare_fds}};
    fake_proc_begin(&pool->fake);
    fake_proc_add_process(&pool->fake, PID, 1);
    for (pid_t tid = PID + 1; tid <= LAST; tid++)
        fake_proc_add_thread(&pool->fake, PID, tid);
    pool->process = process_new(&pool->reader, PID, EVENT_FOUND, &(struct error){0});
    assert_non_null(pool->process);
    take_sample(pool);
    assert_int_equal(pool->sample.threads.len, THREADS);
    rest(pool);
}

static void pool_end(struct pool *pool)
{
    process_free(pool->process);
    sample_free(&pool->sample);
    strings_free(&pool->reader.symbols);
    fake_proc_end(&pool->fake);
}

/* The next sample must list that thread, and no other. Returns how many threads it read. */
static int reads_to_find(struct pool *pool, pid_t tid)
{
    const struct fake_thread *thread = fake_proc_run(&pool->fake, tid, MILLISECOND);
    take_sample(pool);
    assert_int_equal(pool->sample.threads.len, 1);
    assert_int_equal(pool->sample.threads.at[0].tid, tid);
    assert_int_equal(pool->sample.threads.at[0].counters.run, thread->counters.run);
    assert_int_equal(pool->sample.threads.at[0].unsure, 0);
    return pool->threads_read;
}

/* Samples until the thread is listed, which must be within `limit`. */
static const struct thread_sample *sample_until_listed(struct pool *pool, pid_t tid, nanos limit)
{
    const struct thread_sample *thread = NULL;
    for (nanos waited = 0; !thread && waited < limit; waited += STEP) {
        take_sample(pool);
        thread = sample_find_thread(&pool->sample, tid, EVENT_CHANGED);
    }
    assert_non_null(thread);
    return thread;
}

TEST(parked_threads_are_not_read_while_the_cpu_clock_stands_still)
{
    struct pool pool;
    pool_begin(&pool, PLENTY_OF_FDS);
    take_sample(&pool);
    assert_int_equal(pool.threads_read, 0);
    assert_int_equal(pool.sample.threads.len, 0);
    pool_end(&pool);
}

TEST(the_search_for_a_woken_thread_goes_back_from_the_newest_and_stops_at_it)
{
    static const pid_t tids[] = {LAST, MIDDLE, PID};
    ARRAY_EACH (tid, tids) {
        struct pool pool;
        pool_begin(&pool, PLENTY_OF_FDS);
        assert_int_equal(reads_to_find(&pool, *tid), LAST - *tid + 1);
        pool_end(&pool);
    }
}

TEST(threads_that_wake_in_turn_are_found_with_one_read_each)
{
    struct pool pool;
    pool_begin(&pool, PLENTY_OF_FDS);
    reads_to_find(&pool, MIDDLE);
    for (pid_t tid = MIDDLE + 1; tid < MIDDLE + 5; tid++) {
        rest(&pool);
        assert_int_equal(reads_to_find(&pool, tid), 1);
    }
    pool_end(&pool);
}

TEST(the_thread_that_ran_last_is_found_again_with_two_reads)
{
    struct pool pool;
    pool_begin(&pool, PLENTY_OF_FDS);
    reads_to_find(&pool, MIDDLE);
    rest(&pool);
    assert_int_equal(reads_to_find(&pool, MIDDLE), 2);
    pool_end(&pool);
}

TEST(all_the_threads_that_woke_are_found_in_one_sample)
{
    struct pool pool;
    pool_begin(&pool, PLENTY_OF_FDS);
    fake_proc_run(&pool.fake, LAST, SECOND);
    fake_proc_run(&pool.fake, PID + 1, 1);
    take_sample(&pool);
    assert_non_null(sample_find_thread(&pool.sample, LAST, EVENT_CHANGED));
    assert_non_null(sample_find_thread(&pool.sample, PID + 1, EVENT_CHANGED));
    pool_end(&pool);
}

TEST(a_thread_that_keeps_running_does_not_hide_a_neighbour_that_woke_with_it)
{
    struct pool pool;
    pool_begin(&pool, PLENTY_OF_FDS);
    struct fake_thread *busy = fake_proc_run(&pool.fake, LAST, MILLISECOND);
    busy->letter = 'R';
    busy->run_per_read = MILLISECOND;
    fake_proc_run(&pool.fake, LAST - 10, 1);
    take_sample(&pool);
    assert_non_null(sample_find_thread(&pool.sample, LAST - 10, EVENT_CHANGED));
    assert_in_range(pool.threads_read, 11, 50);
    pool_end(&pool);
}

TEST(a_parked_thread_that_exits_is_reported_at_once_and_starts_only_one_search)
{
    struct pool pool;
    pool_begin(&pool, PLENTY_OF_FDS);
    fake_proc_exit(&pool.fake, MIDDLE);
    take_sample(&pool);
    assert_int_equal(pool.sample.threads.len, 1);
    assert_non_null(sample_find_thread(&pool.sample, MIDDLE, EVENT_GONE));
    take_sample(&pool);
    assert_int_equal(pool.threads_read, 0);
    /* The CPU time of the exit is in the clock and in no counter, and must not hide a wake-up. */
    fake_proc_run(&pool.fake, LAST, 1);
    take_sample(&pool);
    assert_non_null(sample_find_thread(&pool.sample, LAST, EVENT_CHANGED));
    pool_end(&pool);
}

TEST(a_reused_id_is_an_exit_and_then_a_new_thread)
{
    /* An open descriptor shows the reuse by ESRCH; without one, the start time does. */
    static const int spare_fds[] = {PLENTY_OF_FDS, 0};
    ARRAY_EACH (fds, spare_fds) {
        struct pool pool;
        pool_begin(&pool, *fds);
        fake_proc_exit(&pool.fake, MIDDLE);
        fake_proc_add_thread(&pool.fake, PID, MIDDLE)->name = "successor";
        fake_proc_run(&pool.fake, MIDDLE, MILLISECOND);
        take_sample(&pool);
        assert_int_equal(pool.sample.threads.len, 2);
        const struct thread_sample *threads = pool.sample.threads.at;
        assert_ptr_equal(sample_find_thread(&pool.sample, MIDDLE, EVENT_GONE), &threads[0]);
        assert_ptr_equal(sample_find_thread(&pool.sample, MIDDLE, EVENT_BORN), &threads[1]);
        assert_string_equal(threads[1].name, "successor");
        pool_end(&pool);
    }
}

TEST(the_sweep_finds_a_brief_run_that_a_busy_thread_hides_from_the_clock)
{
    struct pool pool;
    pool_begin(&pool, PLENTY_OF_FDS);
    struct fake_thread *busy = fake_proc_run(&pool.fake, LAST, MILLISECOND);
    busy->letter = 'R';
    busy->run_per_read = MILLISECOND;
    rest(&pool);
    nanos ran_at = pool.reader.now;
    fake_proc_run(&pool.fake, MIDDLE, 1);
    const struct thread_sample *found = sample_until_listed(&pool, MIDDLE, 5 * SECOND);
    assert_true(pool.reader.now - ran_at > STEP);
    assert_true(found->unsure >= pool.reader.now - ran_at);
    assert_in_range(pool.threads_read, 1, THREADS / 10);
    pool_end(&pool);
}

TEST(the_rescan_finds_a_change_that_takes_no_cpu_time)
{
    struct pool pool;
    pool_begin(&pool, PLENTY_OF_FDS);
    fake_proc_thread(&pool.fake, LAST)->name = "renamed";
    assert_string_equal(sample_until_listed(&pool, LAST, 120 * SECOND)->name, "renamed");
    assert_in_range(pool.threads_read, 1, THREADS / 100);
    pool_end(&pool);
}

TEST(one_thread_that_was_frozen_in_place_has_all_the_others_read)
{
    struct pool pool;
    pool_begin(&pool, PLENTY_OF_FDS);
    VEC_EACH (thread, pool.fake.threads)
        (*thread)->letter = 'D';
    size_t listed = 0;
    for (nanos waited = 0; waited < SECOND; waited += STEP) {
        take_sample(&pool);
        listed += pool.sample.threads.len;
    }
    assert_int_equal(listed, THREADS);
    pool_end(&pool);
}

/* A thread that comes and goes between two samples. */
static void churn(struct pool *pool, pid_t *next)
{
    fake_proc_add_thread(&pool->fake, PID, ++*next);
    fake_proc_run(&pool->fake, *next, MILLISECOND);
    fake_proc_exit(&pool->fake, *next);
}

TEST(churn_costs_few_reads_and_hides_neither_a_burst_nor_a_single_thread)
{
    struct pool pool;
    pool_begin(&pool, PLENTY_OF_FDS);
    pid_t next = LAST;
    int reads = 0;
    for (int i = 0; i < 50; i++) {
        churn(&pool, &next);
        take_sample(&pool);
        reads += i >= 10 ? pool.threads_read : 0;
    }
    assert_in_range(reads, 1, THREADS);

    churn(&pool, &next);
    for (pid_t tid = MIDDLE; tid < MIDDLE + THREADS / 20; tid++)
        fake_proc_run(&pool.fake, tid, MILLISECOND);
    take_sample(&pool);
    assert_int_equal(pool.sample.threads.len, THREADS / 20);

    fake_proc_run(&pool.fake, PID + 7, MILLISECOND);
    bool found = false;
    for (nanos waited = 0; !found && waited < 5 * SECOND; waited += STEP) {
        churn(&pool, &next);
        take_sample(&pool);
        found = sample_find_thread(&pool.sample, PID + 7, EVENT_CHANGED);
    }
    assert_true(found);
    pool_end(&pool);
}

TEST(new_threads_are_found_however_many_have_come_and_gone)
{
    struct pool pool;
    pool_begin(&pool, PLENTY_OF_FDS);
    pid_t next = LAST, oldest = PID;
    for (int count = 1; count < 200; count *= 3) {
        for (int i = 0; i < count; i++) {
            fake_proc_exit(&pool.fake, ++oldest);
            fake_proc_add_thread(&pool.fake, PID, ++next);
            fake_proc_run(&pool.fake, next, MILLISECOND);
        }
        take_sample(&pool);
        for (int i = 0; i < count; i++)
            assert_non_null(sample_find_thread(&pool.sample, next - i, EVENT_BORN));
        rest(&pool);
    }
    pool_end(&pool);
}
