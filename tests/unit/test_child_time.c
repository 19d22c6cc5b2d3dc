#include "unit.h"

#include "threadtop/collect/child_time.h"

TEST(what_the_kernel_counts_beyond_the_children_that_were_seen_is_added_once)
{
    struct child_time time = {.accounted = 7 * SECOND};
    child_time_update(&time, 5 * SECOND);
    assert_int_equal(time.unseen, 0);
    child_time_update(&time, 9 * SECOND);
    child_time_update(&time, 9 * SECOND);
    assert_int_equal(time.unseen, 2 * SECOND);
}

/* A child works for the first `work` of its life, and sleeps for the rest. Returns the time that
 * samples count, directly and by the estimate, over the time that it used. */
static double counted_share(nanos work, nanos life)
{
    enum { CHILDREN = 40000 };
    uint64_t seed = 5;
    struct child_time time = {0};
    nanos seen = 0;
    for (int child = 0; child < CHILDREN; child++) {
        nanos first = (nanos)unit_random(&seed, PLAY_PERIOD);
        if (first >= life)
            continue;
        nanos last = first + (life - 1 - first) / PLAY_PERIOD * PLAY_PERIOD;
        struct observations observations = {.count = 1 + (unsigned)((last - first) / PLAY_PERIOD),
                                            .interval = PLAY_PERIOD,
                                            .on_cpu = first < work,
                                            .cpu = last < work ? last : work,
                                            .last_gain = last < work ? PLAY_PERIOD : 0};
        child_time_add_estimate(&time, observations_estimate(&observations));
        seen += observations.cpu;
    }
    return (double)(seen + time.unseen + time.estimate) / (double)(CHILDREN * work);
}

/* The worst case is a life of about one and a half intervals, which comes out a twelfth short. */
TEST(the_estimate_of_discarded_time_holds_for_any_length_of_life)
{
    for (nanos work = 4 * MILLISECOND; work < SECOND; work = work * 3 / 2) {
        assert_near(counted_share(work, work), 1, 0.1);
        assert_near(counted_share(work, work + 2 * PLAY_PERIOD), 1, 1e-6);
    }
}
