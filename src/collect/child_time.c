#include "threadtop/collect/child_time.h"

void child_time_update(struct child_time *time, nanos total)
{
    if (total > time->accounted) {
        time->unseen += total - time->accounted;
        time->accounted = total;
    }
}

/* Samples fall at random moments. For a child that only one sample saw, each thread that was on a
 * CPU stands for a whole interval of CPU time. A child that more samples saw is taken to have ended
 * half way through the interval after the last. */
nanos observations_estimate(const struct observations *observations)
{
    if (observations->count > 1)
        return observations->last_gain / 2;
    nanos counted =
        observations->cpu < observations->interval ? observations->cpu : observations->interval;
    return observations->on_cpu * observations->interval - counted;
}

void child_time_add_estimate(struct child_time *time, nanos estimate)
{
    time->estimate += estimate;
    if (time->estimate > 0) {
        time->unseen += time->estimate;
        time->estimate = 0;
    }
}
