/* The collector, on a small made-up process. */
#include "unit.h"

#include "fake_proc.h"
#include "threadtop/collect/collector.h"

#include <errno.h>

/* Above the kernel's highest id, so that none is the test's own. */
enum { PID = 5000000, WORKER, NEXT_ID };

struct watch {
    struct fake_proc fake;
    struct collector *collector;
    nanos time;
};

static void watch_begin(struct watch *watch, enum following following, int syscall_errno)
{
    *watch = (struct watch){0};
    fake_proc_begin(&watch->fake);
    watch->fake.syscall_errno = syscall_errno;
    fake_proc_add_process(&watch->fake, PID, 1);
    fake_proc_add_thread(&watch->fake, PID, WORKER);
    struct error error;
    watch->collector = collector_new_on(&watch->fake.procfs, following, &error);
    assert_true(collector_add(watch->collector, PID, EVENT_FOUND, &error));
}

static const struct sample *next_sample(struct watch *watch)
{
    const struct sample *sample = collector_sample(watch->collector, watch->time, false);
    watch->time = sample->time + 50 * MILLISECOND;
    return sample;
}

static void watch_end(struct watch *watch)
{
    collector_free(watch->collector);
    fake_proc_end(&watch->fake);
}

TEST(the_first_sample_has_every_thread_and_the_next_has_none)
{
    struct watch watch;
    watch_begin(&watch, FOLLOW_NEVER, 0);
    const struct sample *sample = next_sample(&watch);
    assert_int_equal(sample->processes.len, 1);
    assert_string_equal(sample->processes.at[0].name, "main");
    assert_int_equal(sample->processes.at[0].cpus, FAKE_CPUS);
    assert_int_equal(sample->processes.at[0].missing_sources, 0);
    assert_int_equal(sample->threads.len, 2);
    const struct thread_sample *worker = sample_find_thread(sample, WORKER, EVENT_FOUND);
    assert_non_null(worker);
    assert_int_equal(worker->letter, 'S');
    assert_string_equal(worker->name, "worker");
    assert_string_equal(worker->wchan, "futex_wait_queue");
    assert_string_equal(call_name(&worker->call), "futex_wait");
    assert_int_equal(next_sample(&watch)->threads.len, 0);
    watch_end(&watch);
}

TEST(the_collector_follows_a_thread_onto_a_cpu_and_into_another_wait)
{
    struct watch watch;
    watch_begin(&watch, FOLLOW_NEVER, 0);
    nanos cpu_before = next_sample(&watch)->processes.at[0].cpu;
    struct fake_thread *worker = fake_proc_run(&watch.fake, WORKER, 7 * MILLISECOND);
    worker->letter = 'R';
    const struct sample *sample = next_sample(&watch);
    assert_int_equal(sample->processes.at[0].cpu - cpu_before, 7 * MILLISECOND);
    assert_int_equal(sample->threads.len, 1);
    assert_int_equal(sample->threads.at[0].letter, 'R');
    assert_null(sample->threads.at[0].wchan);

    fake_proc_run(&watch.fake, WORKER, MILLISECOND);
    worker->letter = 'S';
    worker->call = FAKE_EPOLL_PWAIT2;
    worker->wchan = "ep_poll";
    sample = next_sample(&watch);
    assert_int_equal(sample->threads.len, 1);
    assert_string_equal(call_name(&sample->threads.at[0].call), "epoll_pwait2");
    assert_string_equal(sample->threads.at[0].wchan, "ep_poll");
    watch_end(&watch);
}

TEST(the_collector_reports_a_new_thread_and_the_end_of_the_process)
{
    struct watch watch;
    watch_begin(&watch, FOLLOW_NEVER, 0);
    next_sample(&watch);
    fake_proc_add_thread(&watch.fake, PID, NEXT_ID);
    assert_non_null(sample_find_thread(next_sample(&watch), NEXT_ID, EVENT_BORN));
    for (pid_t tid = NEXT_ID; tid >= PID; tid--)
        fake_proc_exit(&watch.fake, tid);
    const struct sample *sample = next_sample(&watch);
    assert_int_equal(sample->processes.len, 1);
    assert_int_equal(sample->processes.at[0].event, EVENT_GONE);
    assert_false(collector_has_targets(watch.collector));
    assert_false(collector_add(watch.collector, PID, EVENT_FOUND, &(struct error){0}));
    watch_end(&watch);
}

TEST(a_denied_syscall_file_is_read_once_and_reported_as_missing)
{
    struct watch watch;
    watch_begin(&watch, FOLLOW_NEVER, EPERM);
    next_sample(&watch);
    fake_proc_run(&watch.fake, WORKER, MILLISECOND);
    const struct sample *sample = next_sample(&watch);
    assert_int_equal(sample->processes.at[0].missing_sources, MISSING_SYSCALL_PTRACE);
    assert_int_equal(sample->threads.len, 1);
    assert_int_equal(sample->threads.at[0].call.status, CALL_UNREAD);
    assert_string_equal(sample->threads.at[0].wchan, "futex_wait_queue");
    assert_int_equal(watch.fake.syscall_reads, 1);
    watch_end(&watch);
}

TEST(the_collector_follows_descendants_and_no_other_process)
{
    enum { CHILD = NEXT_ID, STRANGER, GRANDCHILD };
    struct watch watch;
    watch_begin(&watch, FOLLOW_ALWAYS, 0);
    fake_proc_add_process(&watch.fake, CHILD, PID);
    assert_non_null(sample_find_thread(next_sample(&watch), CHILD, EVENT_FOUND));
    fake_proc_add_process(&watch.fake, STRANGER, 1);
    fake_proc_add_process(&watch.fake, GRANDCHILD, CHILD);
    const struct sample *sample = next_sample(&watch);
    assert_int_equal(sample->processes.len, 3);
    assert_non_null(sample_find_thread(sample, GRANDCHILD, EVENT_BORN));
    watch_end(&watch);
}

TEST(descendants_are_dropped_and_found_again)
{
    enum { CHILD = NEXT_ID };
    struct watch watch;
    watch_begin(&watch, FOLLOW_ALWAYS, 0);
    fake_proc_add_process(&watch.fake, CHILD, PID);
    next_sample(&watch);
    assert_true(collector_toggle_children(watch.collector));
    const struct sample *sample = next_sample(&watch);
    assert_int_equal(sample->children, CHILDREN_IGNORED);
    const struct process_sample *last = &sample->processes.at[sample->processes.len - 1];
    assert_int_equal(last->pid, CHILD);
    assert_int_equal(last->event, EVENT_GONE);
    assert_true(last->dropped);
    assert_int_equal(next_sample(&watch)->processes.len, 1);

    assert_true(collector_toggle_children(watch.collector));
    sample = next_sample(&watch);
    assert_int_equal(sample->children, CHILDREN_REQUESTED);
    assert_non_null(sample_find_thread(sample, CHILD, EVENT_FOUND));
    watch_end(&watch);
}

/* The main thread's CPU time in the next sample, after it has reaped a child that no sample saw. */
static nanos cpu_after_reaping(struct watch *watch, int ticks)
{
    struct fake_thread *main_thread = fake_proc_run(&watch->fake, PID, 1);
    main_thread->reaped_ticks += ticks;
    main_thread->letter = 'R';
    return next_sample(watch)->processes.at[0].cpu;
}

TEST(the_time_of_reaped_children_counts_only_while_they_are_followed)
{
    struct watch watch;
    watch_begin(&watch, FOLLOW_ALWAYS, 0);
    nanos start = cpu_after_reaping(&watch, 0);
    nanos followed = cpu_after_reaping(&watch, 100);
    assert_near(seconds_of(followed - start), 1, 1e-6);
    collector_toggle_children(watch.collector);
    assert_near(seconds_of(cpu_after_reaping(&watch, 100) - followed), 0, 1e-6);
    collector_toggle_children(watch.collector);
    assert_near(seconds_of(cpu_after_reaping(&watch, 0) - followed), 0, 1e-6);
    assert_near(seconds_of(cpu_after_reaping(&watch, 100) - followed), 1, 1e-6);
    watch_end(&watch);
}

TEST(descendants_are_not_dropped_when_they_are_all_that_is_left)
{
    struct watch watch;
    watch_begin(&watch, FOLLOW_ALWAYS, 0);
    fake_proc_add_process(&watch.fake, NEXT_ID, PID);
    next_sample(&watch);
    fake_proc_exit(&watch.fake, WORKER);
    fake_proc_exit(&watch.fake, PID);
    next_sample(&watch);
    assert_false(collector_toggle_children(watch.collector));
    next_sample(&watch);
    assert_true(collector_has_targets(watch.collector));
    watch_end(&watch);
}
