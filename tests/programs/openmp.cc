// Four OpenMP threads, of which one never leaves a critical section or never reaches a barrier.
#include <cstdio>
#include <cstring>
#include <omp.h>
#include <unistd.h>

int main(int, char **argv)
{
    std::puts("ready");
    std::fflush(stdout);
#pragma omp parallel num_threads(4)
    for (;;) {
        if (std::strcmp(argv[1], "critical") == 0) {
#pragma omp critical
            pause();
        } else if (omp_get_thread_num() == 0) {
            pause();
        }
#pragma omp barrier
    }
}
