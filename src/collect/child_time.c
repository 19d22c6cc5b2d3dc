#include "threadtop/collect/child_time.h"

void child_time_start(struct child_time *time, nanos total)
{
    *time = (struct child_time){.accounted = total, .vanished = total};
}

void child_time_add_ended(struct child_time *time, nanos seen, bool vanished)
{
    time->accounted += seen;
    time->vanished += vanished ? seen : 0;
}

void child_time_update(struct child_time *time, nanos total, nanos tick, bool current)
{
    if (total > time->accounted) {
        time->unseen += total - time->accounted;
        time->accounted = total;
    }
    /* The total is the sum of user and system time, each rounded down. */
    if (current && time->vanished > total + 2 * tick)
        time->discarded = true;
}

/* Samples fall at random moments, so counting the whole interval for each thread that one finds on a
 * CPU is right on average. From its first sample on a child is counted exactly, so this takes the
 * place of its time before that sample, its time after the last, and all children that no sample saw. */
void child_time_add_born(struct child_time *time, nanos interval, int on_cpu, nanos seen)
{
    time->estimate += on_cpu * interval - (seen < interval ? seen : interval);
    if (time->estimate > 0) {
        time->unseen += time->estimate;
        time->estimate = 0;
    }
}
