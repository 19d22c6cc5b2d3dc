/* Programs that are easy to misdiagnose. */
#include "workload.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile long count;

static VISIBLE void count_up(int index)
{
    static pthread_mutex_t count_lock = PTHREAD_MUTEX_INITIALIZER;
    for (;;) {
        pthread_mutex_lock(&count_lock);
        count++;
        pthread_mutex_unlock(&count_lock);
    }
}

static pthread_spinlock_t spin_lock;

static void make_spin_lock(int threads)
{
    pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
}

static VISIBLE void spin_for_lock(int index)
{
    for (;;) {
        pthread_spin_lock(&spin_lock);
        for (volatile int i = 0; i < 20000; i++)
            continue;
        pthread_spin_unlock(&spin_lock);
    }
}

/* A hand-written futex lock. Its wait resembles pthread_join's in glibc 2.43. */
static void wait_for_own_lock(int index)
{
    static int word = 2;
    for (;;)
        syscall(SYS_futex, &word, 0, 2, NULL);
}

/* Each thread waits long enough to count as parked, runs for microseconds, then sleeps while it
 * holds the lock. */
static void take_long_turns(int index)
{
    static pthread_mutex_t turn_locks[8];
    for (pthread_mutex_t *lock = &turn_locks[index / 2 % 8];; nap(0.001)) {
        pthread_mutex_lock(lock);
        nap(1.7 + index * 0.02);
        pthread_mutex_unlock(lock);
    }
}

static VISIBLE void take_two_locks(int index)
{
    static pthread_mutex_t first_lock, second_lock;
    for (unsigned seed = (unsigned)index;; count++) {
        pthread_mutex_lock(&first_lock);
        nap(0.002);
        pthread_mutex_unlock(&first_lock);
        pthread_mutex_lock(&second_lock);
        nap(rand_r(&seed) % 4000 / 1e6);
        pthread_mutex_unlock(&second_lock);
    }
}

static pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER;

static void want_fork_lock(int index)
{
    pthread_mutex_lock(&fork_lock);
    park();
}

/* In the child the lock is held by its main thread, under the id of the parent's. */
static void fork_with_lock(int threads)
{
    pthread_mutex_lock(&fork_lock);
    if (must(fork(), "fork")) {
        wait(NULL);
        exit(0);
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
}

static void work_briefly(int index)
{
    burn(0.015);
}

static void start_jobs(int index)
{
    for (;;)
        pthread_join(start_thread("job", 0, work_briefly), NULL);
}

static double drift_begins;

static void start_drift(int threads)
{
    drift_begins = now_seconds() + 1.5;
}

/* Each thread changes its wait once, within microseconds. Some exit, which makes threadtop search
 * the parked threads. */
static void drift(int index)
{
    unsigned seed = (unsigned)index;
    nap(drift_begins + rand_r(&seed) % 1000000 / 1e6 - now_seconds());
    if (index % 50)
        park();
}

const struct part trap_parts[] = {
    {"brieflock", 2, NULL, count_up, "hold a mutex for nanoseconds"},
    {"spinlock", 2, make_spin_lock, spin_for_lock, "share a spin lock"},
    {"ownlock", 3, NULL, wait_for_own_lock, "wait for a hand-written lock"},
    {"turns", 16, NULL, take_long_turns, "hold a mutex for seconds in turn, in pairs"},
    {"twolocks", 8, NULL, take_two_locks, "wait for two mutexes in one function"},
    {"forked", 2, fork_with_lock, want_fork_lock, "wait for a mutex that was held across a fork"},
    {"jobs", 1, NULL, start_jobs, "starts threads of 15 ms, back to back"},
    {"drift", 3000, start_drift, drift, "go from a timer to pause, each at its own moment"},
    {0},
};
