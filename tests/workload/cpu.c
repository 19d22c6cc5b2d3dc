/* Threads that use the CPU, or the memory map. */
#include "workload.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static VISIBLE void crunch(void)
{
    for (volatile long i = 0; i < 1000000; i++)
        continue;
}

static void spin(int index)
{
    for (;;)
        crunch();
}

static void pin(int count)
{
    pin_to_one_cpu();
}

static void duty(int index)
{
    for (long round = (long)(now_seconds() * 10) + 1;; round++) {
        nap((double)round / 10 - now_seconds());
        burn(0.03);
    }
}

static void yield(int index)
{
    for (;;)
        sched_yield();
}

static void lowest_priority(long tid)
{
    must(syscall(SYS_sched_setscheduler, tid, SCHED_IDLE, &(struct sched_param){0}), "SCHED_IDLE");
}

static void starved(int index)
{
    lowest_priority(0);
    spin(index);
}

static char *map(size_t size, int flags)
{
    char *area =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    must(area == MAP_FAILED ? -1 : 0, "mmap");
    return area;
}

static void remap(int index)
{
    const size_t size = (size_t)16 << 20;
    for (;;) {
        char *area = map(size, MAP_POPULATE);
        mprotect(area, size, PROT_READ);
        munmap(area, size);
    }
}

static long hog_tid;

/* Another thread lowers the hog's priority. If the hog did so itself, it would be preempted in that
 * call, while it holds no lock. */
static void starve_hog(int index)
{
    nap(0.1);
    lowest_priority(hog_tid);
    spin(index);
}

/* Starved of CPU in the middle of a long mprotect, it holds mmap_lock for seconds at a time. */
static void hog_map(int index)
{
    const size_t size = (size_t)512 << 20;
    char *area = map(size, 0);
    madvise(area, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += 4096)
        area[at] = 1;
    pin_to_one_cpu();
    hog_tid = syscall(SYS_gettid);
    for (int i = 0; i < 3; i++)
        start_thread("spin", i, starve_hog);
    start_thread("mmap", 0, remap);
    for (int round = 0;; round++)
        mprotect(area, size, round % 2 ? PROT_READ : PROT_NONE);
}

static void tick(int index)
{
    for (;;)
        nap(0.02);
}

static void tick_fast(int index)
{
    for (;;)
        nap(0.0004);
}

const struct part cpu_parts[] = {
    {"spin", 1, NULL, spin, "busy in user space"},
    {"pin", 0, pin, NULL, "confines the parts after it to one CPU"},
    {"duty", 1, NULL, duty, "busy for 30 ms of every 100 ms"},
    {"yield", 2, NULL, yield, "calls sched_yield in a loop"},
    {"starved", 1, NULL, starved, "busy at the lowest priority"},
    {"mmap", 8, NULL, remap, "maps, protects and unmaps 16 MiB"},
    {"hogmap", 1, NULL, hog_map, "holds mmap_lock for seconds"},
    {"tick", 2, NULL, tick, "wakes 50 times a second"},
    {"fasttick", 2, NULL, tick_fast, "wakes some 2,000 times a second"},
    {0},
};
