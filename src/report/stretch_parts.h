/* Divides a thread's time between two samples into running, runnable and blocked. Its counters say
 * how long each lasted, but not when, so the order is the usual one around a wake-up. */
#pragma once

#include "threadtop/history/history.h"

enum { MAX_STRETCH_PARTS = 3 };

struct stretch_part {
    struct range range;
    enum state state;
    const struct wait *wait; /* NULL unless it was blocked */
};

/* Counted time that no part has had yet: it was too short for one, or was counted late. It is
 * negative where parts are ahead of the counters. One for each thread; all zeros at first. */
struct unplaced_time {
    nanos run, queued;
};

/* Fills `parts` in the order of time, and returns how many there are. None is empty. */
size_t stretch_divide(const struct stretch *stretch, struct unplaced_time *unplaced,
                      struct stretch_part parts[MAX_STRETCH_PARTS]);
