/* Time by state in any part of the history, with idle waits counted apart: for strips and phases.
 */
#pragma once

#include "threadtop/analysis/summary.h"

/* In seconds. */
struct activity {
    double busy[STATES], idle[STATES];
};

/* A wait counts as idle if it is so in `summary`. */
struct activity_reader {
    const struct history *history;
    const struct summary *summary;
    struct tally scratch; /* starts as all zeros; the caller frees it */
};

/* Adds the time of the thread whose row has this key; nothing if it has been forgotten. */
void activity_add_thread(struct activity_reader *reader, uint64_t key, struct range range,
                         struct activity *sum);
/* Adds that of every thread, exited ones too. */
void activity_add_all(struct activity_reader *reader, struct range range, struct activity *sum);
/* The same for each of `count` ranges, which are in order of time. A thread costs nothing in the
 * ranges since it last ran. */
void activity_add_all_in_each(struct activity_reader *reader, const struct range *ranges,
                              size_t count, struct activity *sums);
