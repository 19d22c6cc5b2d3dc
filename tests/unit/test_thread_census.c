/* The picker's counts of threads, on made-up processes. */
#include "unit.h"

#include "fake_proc.h"
#include "threadtop/collect/thread_census.h"

#include <math.h>

enum { PID = 5000000, THREADS = 100 };

struct machine {
    struct fake_proc fake;
    struct thread_census *census;
    process_list processes;
    nanos now;
};

static void machine_begin(struct machine *machine)
{
    *machine = (struct machine){0};
    fake_proc_begin(&machine->fake);
    fake_proc_add_process(&machine->fake, PID, 1);
    for (int i = 1; i < THREADS; i++)
        fake_proc_add_thread(&machine->fake, PID, PID + i);
    VEC_PUSH(machine->processes, (struct process_entry){.pid = PID});
    machine->census = thread_census_new(&machine->fake.procfs);
}

static void machine_end(struct machine *machine)
{
    thread_census_free(machine->census);
    VEC_FREE(machine->processes);
    fake_proc_end(&machine->fake);
}

/* A whole round, one second after the last. */
static struct thread_counts count(struct machine *machine)
{
    machine->now += SECOND;
    thread_census_begin_round(machine->census, &machine->processes);
    thread_census_step(machine->census, machine->now, SIZE_MAX);
    assert_false(thread_census_in_round(machine->census));
    return thread_census_counts(machine->census, PID);
}

TEST(the_census_counts_threads_in_d_at_once_and_runnable_ones_from_two_rounds)
{
    struct machine machine;
    machine_begin(&machine);
    fake_proc_thread(&machine.fake, PID + 1)->letter = 'D';
    struct thread_counts counts = count(&machine);
    assert_near(counts.uninterruptible, 1, 0);
    assert_true(isnan(counts.runnable));

    fake_proc_run(&machine.fake, PID + 2, MILLISECOND)->counters.queued += SECOND / 4;
    fake_proc_run(&machine.fake, PID + 3, MILLISECOND)->counters.queued += SECOND / 2;
    fake_proc_run(&machine.fake, PID + 4, MILLISECOND)->letter = 'D';
    counts = count(&machine);
    assert_near(counts.uninterruptible, 2, 0);
    assert_near(counts.runnable, 0.75, 1e-9);

    fake_proc_exit(&machine.fake, PID + 4);
    counts = count(&machine);
    assert_near(counts.uninterruptible, 1, 0);
    assert_near(counts.runnable, 0, 0);
    machine_end(&machine);
}

TEST(the_census_counts_a_starved_thread_as_one_runnable_thread)
{
    struct machine machine;
    machine_begin(&machine);
    fake_proc_thread(&machine.fake, PID + 1)->letter = 'R';
    count(&machine);
    assert_near(count(&machine).runnable, 1, 0);
    fake_proc_run(&machine.fake, PID + 1, MILLISECOND)->counters.queued += 2 * SECOND;
    assert_near(count(&machine).runnable, 1, 0);
    machine_end(&machine);
}

TEST(the_census_does_not_read_the_sleeping_threads_of_a_process_that_has_not_run)
{
    struct machine machine;
    machine_begin(&machine);
    fake_proc_thread(&machine.fake, PID + 1)->letter = 'D';
    count(&machine);
    assert_int_equal(fake_proc_take_threads_read(&machine.fake), THREADS);
    assert_near(count(&machine).uninterruptible, 1, 0);
    assert_int_equal(fake_proc_take_threads_read(&machine.fake), 1);
    machine_end(&machine);
}

TEST(a_step_of_the_census_reads_no_more_threads_than_it_may)
{
    struct machine machine;
    machine_begin(&machine);
    for (int step = 0; step < THREADS / 10; step++) {
        thread_census_begin_round(machine.census, &machine.processes);
        assert_true(isnan(thread_census_counts(machine.census, PID).uninterruptible));
        thread_census_step(machine.census, SECOND, 10);
        assert_int_equal(fake_proc_take_threads_read(&machine.fake), 10);
    }
    assert_false(thread_census_in_round(machine.census));
    assert_near(thread_census_counts(machine.census, PID).uninterruptible, 0, 0);
    machine_end(&machine);
}

TEST(the_census_has_no_counts_for_a_process_that_is_gone)
{
    struct machine machine;
    machine_begin(&machine);
    count(&machine);
    for (int i = THREADS - 1; i >= 0; i--)
        fake_proc_exit(&machine.fake, PID + i);
    assert_true(isnan(count(&machine).uninterruptible));
    machine.processes.len = 0;
    assert_true(isnan(count(&machine).uninterruptible));
    machine_end(&machine);
}
