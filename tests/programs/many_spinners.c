/* Usage: many_spinners N [hoard]. N threads spin in cool() at a low priority, and one more in hot()
 * at the normal one. With `hoard`, it first maps perf rings until its user may lock no more
 * memory. */
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { COOL_NICENESS = 10 };

static pthread_barrier_t started;
static _Thread_local volatile unsigned work;

static void *cool(void *unused)
{
    setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + COOL_NICENESS);
    pthread_barrier_wait(&started);
    for (;;)
        work++;
}

static void *hot(void *unused)
{
    pthread_barrier_wait(&started);
    for (;;)
        work += 2;
}

static void hoard_perf_rings(void)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attributes,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .exclude_kernel = 1};
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0});
    for (size_t pages = 128; pages;) {
        int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
        if (mmap(NULL, (pages + 1) * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) == MAP_FAILED)
            pages /= 2;
        close(fd);
    }
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    if (argc > 2)
        hoard_perf_rings();
    unsigned count = (unsigned)strtoul(argv[1], NULL, 10);
    pthread_barrier_init(&started, NULL, count + 2);
    for (unsigned i = 0; i <= count; i++)
        pthread_create(&(pthread_t){0}, NULL, i < count ? cool : hot, NULL);
    pthread_barrier_wait(&started);
    puts("ready");
    fflush(stdout);
    pause();
}
