/* Work and waits that sampling can miss: short-lived children, daemons and very short waits. */
#include "workload.h"

#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ROWS = 100000, MEGABYTE = 1 << 20 };

static pthread_mutex_t row_locks[ROWS];
static sem_t row_taken, row_done;

static void prepare_rows(int count)
{
    sem_init(&row_taken, 0, 0);
    sem_init(&row_done, 0, 0);
}

static VISIBLE void update_row(pthread_mutex_t *lock)
{
    pthread_mutex_lock(lock);
    pthread_mutex_unlock(lock);
    sem_post(&row_done);
}

/* Thread 0 holds each lock in turn for 5 ms, and thread 1 waits for it. */
static void lock_rows(int index)
{
    for (int row = 0;; row = (row + 1) % ROWS) {
        if (index) {
            sem_wait(&row_taken);
            update_row(&row_locks[row]);
            continue;
        }
        pthread_mutex_lock(&row_locks[row]);
        sem_post(&row_taken);
        nap(0.005);
        pthread_mutex_unlock(&row_locks[row]);
        sem_wait(&row_done);
    }
}

/* Of every 40 ms, 30 go on sleeps of 20 microseconds, and 10 on one wait for a semaphore. */
static void sleep_briefly(int index)
{
    sem_t never;
    sem_init(&never, 0, 0);
    prctl(PR_SET_TIMERSLACK, 1);
    for (;;) {
        for (double end = now_seconds() + 0.03; now_seconds() < end;)
            nap(20e-6);
        double end = now_seconds() + 0.01;
        time_t whole = (time_t)end;
        struct timespec deadline = {whole, (long)((end - (double)whole) * 1e9)};
#if __GLIBC__ == 2 && __GLIBC_MINOR__ >= 30
        sem_clockwait(&never, CLOCK_MONOTONIC, &deadline);
#else
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
#endif
    }
}

static void fork_often(int index)
{
    for (;;) {
        if (must(fork(), "fork") == 0) {
            burn(0.004);
            _exit(0);
        }
        nap(0.005);
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
    }
}

static void ignore_children(int count)
{
    signal(SIGCHLD, SIG_IGN);
}

static void discard_children(int count)
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDWAIT}, NULL);
}

static void work_as_daemon(int milliseconds)
{
    must(daemon(1, 1), "daemon");
    prctl(PR_SET_NAME, "daemon");
    burn(milliseconds / 1000.0);
    _exit(0);
}

static void prepare_dump(int megabytes)
{
    static char *volatile ballast;
    struct rlimit limit;
    getrlimit(RLIMIT_CORE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_CORE, &limit);
    ballast = malloc((size_t)megabytes * MEGABYTE);
    if (ballast)
        memset(ballast, 1, (size_t)megabytes * MEGABYTE);
}

static void crash(int index)
{
    nap(0.3);
    raise(SIGSEGV);
}

const struct part elusive_parts[] = {
    {"rows", 2, prepare_rows, lock_rows, "one waits for another mutex each time"},
    {"briefsleep", 1, NULL, sleep_briefly,
     "sleeps of 20 us, and a long wait a quarter of the time"},
    {"forks", 1, NULL, fork_often, "starts a child every 5 ms that works for 4"},
    {"sigignore", 0, ignore_children, NULL, "ignores SIGCHLD, so that the kernel reaps children"},
    {"nocldwait", 0, discard_children, NULL, "the same, by SA_NOCLDWAIT"},
    {"daemon", 500, work_as_daemon, NULL, "exits, leaving a daemon that works for COUNT ms"},
    {"ballast", 256, prepare_dump, NULL, "allows a core dump, and fills COUNT MB"},
    {"crash", 1, NULL, crash, "raises SIGSEGV after 0.3 s"},
    {0},
};
