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
nanos sightings_estimate(const struct sightings *sightings)
{
    if (sightings->count > 1)
        return sightings->last_gain / 2;
    nanos counted = sightings->cpu < sightings->interval ? sightings->cpu : sightings->interval;
    return sightings->on_cpu * sightings->interval - counted;
}

void child_time_add_estimate(struct child_time *time, nanos estimate)
{
    time->estimate += estimate;
    if (time->estimate > 0) {
        time->unseen += time->estimate;
        time->estimate = 0;
    }
}
