/* Whose descendants are followed by default, on made-up processes. */
#include "unit.h"

#include "fake_proc.h"
#include "threadtop/collect/collector.h"

#include <sys/syscall.h>
#include <unistd.h>

#define PERIOD (50 * MILLISECOND)

/* Above the kernel's highest id, so that none is the test's own. */
enum { PID = 5000000, WORKER, CHILD, SECOND_CHILD, GRANDCHILD, OTHER, MANY };

struct watch {
    struct fake_proc fake;
    struct collector *collector;
    nanos time;
    pid_t busy; /* a thread that runs for half of the time; or 0 */
};

static void add_target(struct watch *watch, int threads)
{
    *watch = (struct watch){0};
    fake_proc_begin(&watch->fake);
    fake_proc_add_process(&watch->fake, PID, 1);
    if (threads > 1)
        fake_proc_add_thread(&watch->fake, PID, WORKER);
    for (int i = 2; i < threads; i++)
        fake_proc_add_thread(&watch->fake, PID, MANY + i);
}

static struct fake_thread *add_helper(struct watch *watch, pid_t pid, pid_t parent)
{
    struct fake_thread *helper = fake_proc_add_process(&watch->fake, pid, parent);
    helper->name = "helper";
    return helper;
}

static void enter_call(struct watch *watch, pid_t tid, int call)
{
    fake_proc_run(&watch->fake, tid, 1)->call = call;
}

static void start(struct watch *watch, enum following following)
{
    struct error error;
    watch->collector = collector_new_on(&watch->fake.procfs, following, &error);
    assert_true(collector_add(watch->collector, PID, EVENT_FOUND, &error));
}

/* Takes samples for `duration`, and one at least. Returns the last. */
static const struct sample *sample_for(struct watch *watch, nanos duration)
{
    for (nanos end = watch->time + duration;;) {
        if (watch->busy)
            fake_proc_run(&watch->fake, watch->busy, PERIOD / 2);
        const struct sample *sample = collector_sample(watch->collector, watch->time, false);
        watch->time = sample->time + PERIOD;
        if (watch->time >= end)
            return sample;
    }
}

static void finish(struct watch *watch)
{
    collector_free(watch->collector);
    fake_proc_end(&watch->fake);
}

/* Starts the watch, and finishes it after `duration`. */
static size_t processes_after(struct watch *watch, nanos duration)
{
    start(watch, FOLLOW_IF_DELEGATING);
    const struct sample *sample = sample_for(watch, duration);
    size_t count = sample->processes.len;
    assert_int_equal(sample->children, count > 1 ? CHILDREN_DETECTED : CHILDREN_IGNORED);
    finish(watch);
    return count;
}

TEST(a_single_threaded_parent_is_followed_from_the_first_sample)
{
    struct watch watch;
    add_target(&watch, 1);
    add_helper(&watch, CHILD, PID);
    add_helper(&watch, GRANDCHILD, CHILD);
    add_helper(&watch, OTHER, 1);
    start(&watch, FOLLOW_IF_DELEGATING);
    const struct sample *sample = sample_for(&watch, 0);
    assert_int_equal(sample->children, CHILDREN_DETECTED);
    assert_int_equal(sample->processes.len, 3);
    assert_int_equal(sample->processes.at[2].parent, CHILD);
    assert_non_null(sample_find_thread(sample, GRANDCHILD, EVENT_FOUND));
    finish(&watch);
}

TEST(children_are_never_followed_against_the_users_word)
{
    struct watch watch;
    add_target(&watch, 1);
    add_helper(&watch, CHILD, PID);
    start(&watch, FOLLOW_NEVER);
    const struct sample *sample = sample_for(&watch, 2 * SECOND);
    assert_int_equal(sample->children, CHILDREN_IGNORED);
    assert_int_equal(sample->processes.len, 1);
    finish(&watch);
}

TEST(a_server_that_forks_later_is_followed_from_then_until_it_exits)
{
    struct watch watch;
    add_target(&watch, 1);
    start(&watch, FOLLOW_IF_DELEGATING);
    assert_int_equal(sample_for(&watch, 2 * SECOND)->children, CHILDREN_IGNORED);
    fake_proc_run(&watch.fake, PID, 1);
    add_helper(&watch, CHILD, PID);
    assert_int_equal(sample_for(&watch, 600 * MILLISECOND)->processes.len, 2);

    fake_proc_exit(&watch.fake, CHILD);
    assert_int_equal(sample_for(&watch, 2 * SECOND)->children, CHILDREN_DETECTED);
    add_helper(&watch, SECOND_CHILD, PID);
    assert_non_null(sample_find_thread(sample_for(&watch, 0), SECOND_CHILD, EVENT_BORN));
    fake_proc_exit(&watch.fake, PID);
    sample_for(&watch, 0);
    assert_false(collector_has_targets(watch.collector));
    finish(&watch);
}

TEST(children_too_brief_to_list_start_the_following_but_add_no_past_time)
{
    struct watch watch;
    add_target(&watch, 1);
    start(&watch, FOLLOW_IF_DELEGATING);
    sample_for(&watch, SECOND);
    struct fake_thread *script = fake_proc_run(&watch.fake, PID, 10 * MILLISECOND);
    script->reaped_faults = 100;
    script->reaped_ticks = 100;
    const struct sample *sample = sample_for(&watch, 3 * PERIOD);
    assert_int_equal(sample->children, CHILDREN_DETECTED);
    assert_int_equal(sample->processes.at[0].cpu, script->counters.run);
    finish(&watch);
}

TEST(a_zombie_is_no_reason_to_follow)
{
    struct watch watch;
    add_target(&watch, 1);
    add_helper(&watch, CHILD, PID)->letter = 'Z';
    start(&watch, FOLLOW_IF_DELEGATING);
    assert_int_equal(sample_for(&watch, 0)->children, CHILDREN_IGNORED);
    finish(&watch);
}

TEST(an_ancestor_of_threadtop_is_watched_alone)
{
    struct watch watch;
    add_target(&watch, 1);
    add_helper(&watch, CHILD, PID);
    add_helper(&watch, getpid(), CHILD);
    enter_call(&watch, PID, SYS_wait4);
    assert_int_equal(processes_after(&watch, SECOND), 1);
}

TEST(a_busy_service_with_a_helper_is_watched_alone)
{
    struct watch watch;
    add_target(&watch, 3);
    add_helper(&watch, CHILD, PID);
    add_helper(&watch, OTHER, PID)->name = "maintenance";
    fake_proc_add_process(&watch.fake, SECOND_CHILD, PID); /* a copy of itself */
    enter_call(&watch, MANY + 2, SYS_wait4);
    watch.busy = WORKER;
    assert_int_equal(processes_after(&watch, 5 * SECOND), 1);
}

TEST(an_idle_service_with_an_idle_helper_is_watched_alone)
{
    struct watch watch;
    add_target(&watch, 2);
    add_helper(&watch, CHILD, PID);
    assert_int_equal(processes_after(&watch, 5 * SECOND), 1);
}

TEST(a_thread_that_waits_for_a_child_counts_unless_another_waits_for_clients)
{
    for (int listens = 0; listens <= 1; listens++) {
        struct watch watch;
        add_target(&watch, 2);
        add_helper(&watch, CHILD, PID)->creator = WORKER;
        enter_call(&watch, WORKER, SYS_wait4);
        enter_call(&watch, PID, listens ? FAKE_EPOLL_PWAIT2 : FAKE_FUTEX_WAIT);
        assert_int_equal(processes_after(&watch, SECOND), listens ? 1 : 2);
    }
}

TEST(a_main_thread_that_waits_for_a_child_is_followed_at_once)
{
    struct watch watch;
    add_target(&watch, 2);
    add_helper(&watch, CHILD, PID);
    enter_call(&watch, PID, SYS_wait4);
    assert_int_equal(processes_after(&watch, 0), 2);
}

TEST(a_busy_service_is_followed_only_if_its_wait_for_a_child_lasts)
{
    struct watch watch;
    add_target(&watch, 2);
    watch.busy = WORKER;
    start(&watch, FOLLOW_IF_DELEGATING);
    sample_for(&watch, SECOND);
    add_helper(&watch, CHILD, PID);
    enter_call(&watch, PID, SYS_wait4);
    assert_int_equal(sample_for(&watch, 300 * MILLISECOND)->processes.len, 1);
    assert_int_equal(sample_for(&watch, SECOND)->processes.len, 2);
    finish(&watch);
}

TEST(a_threaded_master_of_a_pool_is_followed_at_once)
{
    struct watch watch;
    add_target(&watch, 2);
    fake_proc_add_process(&watch.fake, CHILD, PID);
    fake_proc_add_process(&watch.fake, SECOND_CHILD, PID)->name = "main: worker";
    assert_int_equal(processes_after(&watch, 0), 3);
}

TEST(a_threaded_wrapper_is_followed_when_a_descendant_works)
{
    struct watch watch;
    add_target(&watch, 2);
    add_helper(&watch, CHILD, PID);
    add_helper(&watch, GRANDCHILD, CHILD);
    watch.busy = GRANDCHILD;
    assert_int_equal(processes_after(&watch, SECOND), 3);
}

TEST(following_one_target_leaves_the_helper_of_another_alone)
{
    struct watch watch;
    add_target(&watch, 2);
    add_helper(&watch, CHILD, PID);
    add_helper(&watch, OTHER, 1);
    add_helper(&watch, SECOND_CHILD, OTHER);
    start(&watch, FOLLOW_IF_DELEGATING);
    assert_true(collector_add(watch.collector, OTHER, EVENT_FOUND, &(struct error){0}));
    const struct sample *sample = sample_for(&watch, 0);
    assert_non_null(sample_find_thread(sample, SECOND_CHILD, EVENT_FOUND));
    assert_null(sample_find_thread(sample, CHILD, EVENT_FOUND));
    finish(&watch);
}

TEST(the_search_for_children_costs_a_parked_process_nothing)
{
    struct watch watch;
    add_target(&watch, 50);
    start(&watch, FOLLOW_IF_DELEGATING);
    sample_for(&watch, SECOND);
    watch.fake.children_reads = 0;
    sample_for(&watch, 10 * SECOND);
    assert_int_equal(watch.fake.children_reads, 0);
    watch.busy = WORKER;
    sample_for(&watch, 10 * SECOND);
    assert_in_range(watch.fake.children_reads, 0, 1);
    finish(&watch);
}
