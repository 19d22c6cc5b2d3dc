#include "threadtop/collect/child_time.h"

void child_time_update(struct child_time *time, nanos total)
{
    if (total > time->accounted) {
        time->unseen += total - time->accounted;
        time->accounted = total;
    }
}

/* Samples fall at random moments. So among children that are too brief for two, each thread that is
 * caught on a CPU stands for a whole interval, and one that lasts longer ends half way through one.
 */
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
