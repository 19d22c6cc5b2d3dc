/* Words for where the largest groups of threads wait. */
#pragma once

#include "threadtop/analysis/summary.h"

typedef bool wait_test(const struct wait_row *wait);

/* "16 threads wait in take_job, 1 in epoll", of the waits that pass the test; NULL if next to no
 * thread is in one. */
const char *describe_wait_places(const struct summary *summary, wait_test *test,
                                 struct arena *arena);
