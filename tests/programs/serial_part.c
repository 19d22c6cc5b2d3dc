/* An OpenMP program that spends most of each step outside its parallel loop. */
#include <stdio.h>

#define VISIBLE __attribute__((noinline))

static VISIBLE void prepare_step(void)
{
    for (volatile long i = 0; i < 1000000; i++)
        continue;
}

static VISIBLE void do_item(void)
{
    for (volatile long i = 0; i < 1000; i++)
        continue;
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (;;) {
        prepare_step();
#pragma omp parallel for num_threads(2)
        for (int i = 0; i < 100; i++)
            do_item();
    }
}
