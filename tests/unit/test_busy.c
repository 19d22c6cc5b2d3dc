#include "unit.h"

#include "collect/busy_threads.h"

#define STEP (50 * MILLISECOND)
#define WATCH (600 * SECOND)

enum { MAX_THREADS = 4 };

struct turns {
    nanos open; /* for how long events were open in all */
    struct range first;
};

struct workload {
    int threads; /* that share one CPU */
    double switch_rate;
    nanos interval; /* between samples, on average */
    nanos opening;  /* how long the worker takes to open the events of a turn */
};

static void observe(struct busy_threads *busy, struct usage *usage, struct workload workload,
                    nanos now)
{
    for (int i = 0; i < workload.threads; i++) {
        struct thread_sample thread = {.event = EVENT_CHANGED};
        thread.counters.run = now / workload.threads;
        thread.counters.switches =
            (uint64_t)(workload.switch_rate * seconds_of(now) / workload.threads);
        busy_observe(busy, &usage[i], &thread, &(struct job){.pid = 1, .tid = i}, now);
    }
}

static struct turns watch(struct workload workload)
{
    struct busy_threads busy = {0};
    struct usage usage[MAX_THREADS] = {0};
    struct batch batch = {0};
    struct budgeted_worker budgeted = {.batch = &batch};
    struct turns turns = {0};
    nanos since = 0;
    bool open = false;
    uint64_t seed = 1;
    for (nanos slot = workload.interval; slot < WATCH; slot += workload.interval) {
        nanos now = budgeted.now = slot + (nanos)unit_random(&seed, (uint64_t)workload.interval);
        budgeted.room = now >= budgeted.finished_at;
        observe(&busy, usage, workload, now);
        busy_ask(&busy, &budgeted);
        if (batch.drain && !open && batch.jobs.len) {
            since = budgeted.finished_at = now + workload.opening;
            open = true;
        } else if (batch.drain && open && !batch.jobs.len) {
            turns.open += now - since;
            turns.first = turns.first.to ? turns.first : (struct range){since, now};
            open = false;
        }
        budgeted_worker_clear(&budgeted);
    }
    turns.open += open ? WATCH - since : 0;
    VEC_FREE(batch.jobs);
    VEC_FREE(busy.threads);
    return turns;
}

static double share_open(struct workload workload)
{
    return (double)watch(workload).open / (double)WATCH;
}

TEST(threads_are_sampled_for_no_more_than_their_allowance_of_switches)
{
    assert_near(share_open((struct workload){4, 900, STEP}), 1, 0.01);
    for (int rate = 2000; rate < 500000; rate *= 3)
        assert_near(share_open((struct workload){4, rate, STEP}) * rate, 1000, 200);
    assert_near(share_open((struct workload){4, 7000, 10 * STEP}) * 7000, 1000, 200);
}

TEST(the_first_turn_begins_at_once_and_is_longer_for_threads_that_switch_less)
{
    struct turns turns = watch((struct workload){4, 2500, STEP});
    assert_in_range(turns.first.from, 0, 4 * STEP);
    assert_near(range_seconds(turns.first), 2.2, 0.25);
    turns = watch((struct workload){4, 10000, STEP});
    assert_in_range(turns.first.from, 0, 4 * STEP);
    assert_near(range_seconds(turns.first), 0.65, 0.1);
}

TEST(a_first_turn_that_would_cost_much_waits_for_two_seconds)
{
    struct turns turns = watch((struct workload){4, 200000, STEP});
    assert_in_range(turns.first.from, 2 * SECOND, 2 * SECOND + 4 * STEP);
    assert_near(range_seconds(turns.first), 0.35, 0.05);
}

TEST(a_worker_that_is_slow_to_open_the_events_does_not_use_up_their_turn)
{
    assert_near(range_seconds(watch((struct workload){4, 200000, STEP, SECOND}).first), 0.35, 0.05);
}

TEST(threads_that_compete_for_few_cpus_are_all_busy_and_the_busiest_comes_first)
{
    enum { THREADS = 100, BUSIEST = 57, LIGHT = 3 };
    struct busy_threads busy = {0};
    struct usage usage[THREADS] = {0};
    for (int tid = 0; tid < THREADS; tid++) {
        struct thread_sample thread = {.event = EVENT_CHANGED};
        thread.counters.run = tid == BUSIEST ? SECOND / 2 : SECOND / 50;
        thread.counters.queued = tid == LIGHT ? 0 : SECOND - thread.counters.run;
        busy_observe(&busy, &usage[tid], &thread, &(struct job){.pid = 1, .tid = tid}, SECOND);
    }
    struct batch batch = {0};
    busy_ask(&busy, &(struct budgeted_worker){.batch = &batch, .room = 1, .now = SECOND});
    assert_int_equal(batch.jobs.len, THREADS - 1);
    assert_int_equal(batch.jobs.at[0].tid, BUSIEST);
    VEC_EACH (job, batch.jobs)
        assert_int_not_equal(job->tid, LIGHT);
    VEC_FREE(batch.jobs);
    VEC_FREE(busy.threads);
}
