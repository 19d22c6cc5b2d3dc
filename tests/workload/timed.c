/* For the benchmarks: threads that time their own waits, and threads that count their progress. */
#include "workload.h"

#include <fcntl.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

enum kind { RUNNING, RUNNABLE, TIMER, CONDVAR, SOCKET, MUTEX, KINDS };

static pthread_mutex_t totals_lock = PTHREAD_MUTEX_INITIALIZER;
static double totals[KINDS], deadline;
static int unfinished;

/* The time of a wait is the elapsed time, less the time running and runnable. */
struct stopwatch {
    int schedstat, sockets[2];
    double at, run, queued, sums[KINDS];
    unsigned seed;
};

static void lap(struct stopwatch *watch, enum kind kind)
{
    char text[96] = "", *rest = NULL;
    double run = thread_seconds();
    must(pread(watch->schedstat, text, sizeof text - 1, 0), "schedstat");
    strtod(text, &rest);
    double queued = strtod(rest, NULL) / 1e9, at = now_seconds();
    if (watch->at > 0) {
        watch->sums[RUNNING] += run - watch->run;
        watch->sums[RUNNABLE] += queued - watch->queued;
        /* In a CPU-bound step, the remainder is time lost to the hypervisor or to interrupts. */
        watch->sums[kind == RUNNING ? RUNNABLE : kind] +=
            at - watch->at - (run - watch->run) - (queued - watch->queued);
    }
    watch->at = at;
    watch->run = run;
    watch->queued = queued;
}

static void spend(struct stopwatch *watch, enum kind kind, double seconds)
{
    seconds = seconds > 1e-5 ? seconds : 1e-5;
    long whole = (long)seconds;
    if (kind == RUNNING) {
        burn(seconds);
    } else if (kind == TIMER) {
        nap(seconds);
    } else if (kind == CONDVAR) {
        pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
        pthread_cond_t never = PTHREAD_COND_INITIALIZER;
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        long nanoseconds = until.tv_nsec + (long)((seconds - (double)whole) * 1e9);
        until = (struct timespec){until.tv_sec + whole + nanoseconds / 1000000000,
                                  nanoseconds % 1000000000};
        pthread_mutex_lock(&mutex);
        /* NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions,cert-con36-c,cert-con54-cpp): it is
         * timed */
        pthread_cond_timedwait(&never, &mutex, &until);
        pthread_mutex_unlock(&mutex);
    } else {
        struct timeval timeout = {whole, (long)((seconds - (double)whole) * 1e6)};
        setsockopt(watch->sockets[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
        recv(watch->sockets[0], &whole, 1, 0);
    }
    lap(watch, kind);
}

/* Repeats `step` until the deadline. The last thread prints the totals, and ends the program. */
static void run_timed(int index, void (*step)(struct stopwatch *watch))
{
    struct stopwatch watch = {(int)must(open("/proc/thread-self/schedstat", O_RDONLY), "schedstat"),
                              .seed = (unsigned)index + 1};
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, watch.sockets), "socketpair");
    for (lap(&watch, RUNNING); now_seconds() < deadline;)
        step(&watch);
    pthread_mutex_lock(&totals_lock);
    for (int kind = 0; kind < KINDS; kind++)
        totals[kind] += watch.sums[kind];
    if (--unfinished == 0) {
        printf("running %f runnable %f timer %f condvar %f socket %f mutex %f\n", totals[RUNNING],
               totals[RUNNABLE], totals[TIMER], totals[CONDVAR], totals[SOCKET], totals[MUTEX]);
        exit(0);
    }
    pthread_mutex_unlock(&totals_lock);
}

static void set_length(int seconds)
{
    deadline = now_seconds() + seconds;
}

static void set_count(int count)
{
    unfinished = count;
}

static void step_randomly(struct stopwatch *watch)
{
    static const enum kind kinds[] = {TIMER, CONDVAR, CONDVAR, SOCKET};
    spend(watch, RUNNING, (rand_r(&watch->seed) % 1500) / 1e6);
    spend(watch, kinds[rand_r(&watch->seed) % 4], (rand_r(&watch->seed) % 20000) / 1e6);
}

/* How long it is until the next multiple of `period`. */
static double until_next(double period)
{
    double now = now_seconds();
    return (double)((long)(now / period) + 1) * period - now;
}

static void step_in_period(struct stopwatch *watch)
{
    spend(watch, TIMER, until_next(0.05));
    spend(watch, RUNNING, 0.002);
    spend(watch, CONDVAR, 0.015);
    spend(watch, SOCKET, 0.008);
}

static void step_in_bursts(struct stopwatch *watch)
{
    static pthread_mutex_t burst_lock = PTHREAD_MUTEX_INITIALIZER;
    spend(watch, CONDVAR, until_next(3));
    for (double end = now_seconds() + 0.3; now_seconds() < end;) {
        pthread_mutex_lock(&burst_lock);
        lap(watch, MUTEX);
        spend(watch, RUNNING, 0.001);
        pthread_mutex_unlock(&burst_lock);
    }
}

static sem_t requests;

static void send_requests(int index)
{
    for (unsigned seed = 1;; sem_post(&requests))
        nap(now_seconds() < deadline ? (rand_r(&seed) % 40000) / 1e6 : 1e-5);
}

static void start_requests(int count)
{
    set_count(count);
    sem_init(&requests, 0, 0);
    start_thread("sender", 0, send_requests);
}

static void step_on_request(struct stopwatch *watch)
{
    sem_wait(&requests);
    lap(watch, CONDVAR);
    if (now_seconds() >= deadline)
        return;
    spend(watch, RUNNING, 0.0002);
    spend(watch, SOCKET, (rand_r(&watch->seed) % 100000) / 1e6);
}

static void wait_for_requests(int index)
{
    run_timed(index, step_on_request);
}

static void wait_randomly(int index)
{
    run_timed(index, step_randomly);
}

static void wait_in_period(int index)
{
    run_timed(index, step_in_period);
}

static void wait_in_bursts(int index)
{
    run_timed(index, step_in_bursts);
}

static atomic_long progress;

static void count_computing(int index)
{
    for (;; progress++)
        for (volatile int i = 0; i < 10000; i++)
            continue;
}

/* Two threads wake each other in turn, with a context switch for each piece of work. */
static sem_t turns[2];

static void make_turns(int count)
{
    sem_init(&turns[0], 0, 1);
    sem_init(&turns[1], 0, 0);
}

static void hand_over(int index, int work)
{
    static pthread_mutex_t count_lock = PTHREAD_MUTEX_INITIALIZER;
    for (;; progress++) {
        sem_wait(&turns[index % 2]);
        pthread_mutex_lock(&count_lock);
        sem_post(&turns[!(index % 2)]);
        for (volatile int i = 0; i < work; i++)
            continue;
        pthread_mutex_unlock(&count_lock);
    }
}

static void count_handovers(int index)
{
    hand_over(index, 10000);
}

static void count_slow_handovers(int index)
{
    hand_over(index, 300000);
}

static void count_mappings(int index)
{
    const size_t size = (size_t)1 << 20;
    for (;; progress++)
        munmap(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
                    -1, 0),
               size);
}

static void tell_progress(int index)
{
    while (getchar() != EOF) {
        printf("%ld %f\n", (long)progress, now_seconds());
        fflush(stdout);
    }
}

const struct part timed_parts[] = {
    {"seconds", 25, set_length, NULL, "sets how long the next four run"},
    {"random", 8, set_count, wait_randomly, "time their short waits of mixed kinds"},
    {"periodic", 8, set_count, wait_in_period, "time their waits, which repeat every 50 ms"},
    {"bursts", 8, set_count, wait_in_bursts, "time their rest, and 300 ms of contention every 3 s"},
    {"requests", 200, start_requests, wait_for_requests,
     "time their turns at 50 requests a second"},
    {"compute", 1, NULL, count_computing, "counts its progress at computing"},
    {"handover", 2, make_turns, count_handovers, "count their progress at passing a lock"},
    {"slowover", 2, make_turns, count_slow_handovers, "the same, with 30 times the work"},
    {"mapping", 4, NULL, count_mappings, "count their progress at mapping memory"},
    {"tell", 1, NULL, tell_progress, "prints that count and the time for each byte read"},
    {0},
};
