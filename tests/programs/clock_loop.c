/* Reads the clock without end, so that CPU samples fall in the PLT, the C library and the vDSO. */
#include <stdio.h>
#include <time.h>

static volatile long sink;

static __attribute__((noinline)) void read_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    sink = now.tv_nsec;
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (;;)
        read_clock();
}
