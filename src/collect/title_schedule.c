#include "title_schedule.h"

/* The title of a process that has gone to sleep says why, so it is read soon. That of a busy one is
 * out of date at once, and each change would add to a recording. */
#define ASLEEP_INTERVAL (250 * MILLISECOND)
#define BUSY_INTERVAL SECOND

/* Most programs never set a title, and a server's new process sets its own early. So after the
 * first few misses each one doubles the interval, up to 32 s. */
enum { FREE_MISSES = 2, MAX_DOUBLINGS = 7 };

void title_schedule_observe(struct title_schedule *schedule, nanos cpu)
{
    schedule->ran = cpu != schedule->cpu;
    schedule->cpu = cpu;
}

static nanos interval_of(const struct title_schedule *schedule)
{
    unsigned doublings = schedule->misses > FREE_MISSES ? schedule->misses - FREE_MISSES : 0;
    nanos interval = ASLEEP_INTERVAL << doublings;
    return schedule->ran && interval < BUSY_INTERVAL ? BUSY_INTERVAL : interval;
}

bool title_schedule_take(struct title_schedule *schedule, nanos now)
{
    if (schedule->has_read &&
        (schedule->cpu == schedule->read_cpu || now - schedule->read_at < interval_of(schedule)))
        return false;
    schedule->has_read = true;
    schedule->read_at = now;
    schedule->read_cpu = schedule->cpu;
    return true;
}

void title_schedule_record_result(struct title_schedule *schedule, bool has_title)
{
    if (has_title)
        schedule->misses = 0;
    else if (schedule->misses < FREE_MISSES + MAX_DOUBLINGS)
        schedule->misses++;
}
