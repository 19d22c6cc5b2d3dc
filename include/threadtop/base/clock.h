/* Time, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

typedef int64_t nanos;
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define NEVER INT64_MAX

/* The clock's reading, or -1 if it cannot be read. */
nanos clock_read(clockid_t clock);

static inline nanos clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

static inline double seconds_of(nanos time)
{
    return (double)time / (double)SECOND;
}

static inline nanos nanos_of(double seconds)
{
    return (nanos)(seconds * (double)SECOND + 0.5);
}
