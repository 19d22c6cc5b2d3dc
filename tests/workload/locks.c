/* Threads that wait in futexes: for a lock, or for work. */
#include "workload.h"

#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { MAX_RING = 16 };

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t *chosen_lock = &ledger_lock;
static volatile long entries;

static VISIBLE void recompute(void)
{
    for (volatile int i = 0; i < 500000; i++)
        continue;
}

static VISIBLE void post_entry(void)
{
    pthread_mutex_lock(chosen_lock);
    recompute();
    pthread_mutex_unlock(chosen_lock);
    entries++;
}

static void contend(int index)
{
    for (;;)
        post_entry();
}

static void contend_timed(int index)
{
    for (;;) {
        if (pthread_mutex_timedlock(&ledger_lock, &(struct timespec){time(NULL) + 100, 0}))
            continue;
        recompute();
        pthread_mutex_unlock(&ledger_lock);
    }
}

static void make_lock(int (*set)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    set(&attributes, value);
    pthread_mutex_init(chosen_lock, &attributes);
}

static void make_robust(int count)
{
    make_lock(pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
}

static void make_pi(int count)
{
    make_lock(pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
}

static void make_recursive(int count)
{
    make_lock(pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
}

static void move_to_heap(int count)
{
    chosen_lock = malloc(sizeof(pthread_mutex_t));
    make_lock(pthread_mutexattr_settype, PTHREAD_MUTEX_NORMAL);
}

static sem_t taken;

static void hold_asleep(int index)
{
    pthread_mutex_lock(chosen_lock);
    sem_post(&taken);
    for (;;)
        nap(1000);
}

static void hold_and_leave(int index)
{
    pthread_mutex_lock(chosen_lock);
}

static void start_sleeper(int count)
{
    sem_init(&taken, 0, 0);
    start_thread("holder", 0, hold_asleep);
    sem_wait(&taken);
}

static void abandon(int count)
{
    pthread_join(start_thread("holder", 0, hold_and_leave), NULL);
}

/* Each of many locks is taken in order, so there is much waiting and never a cycle. */
static pthread_mutex_t ring[MAX_RING];
static int ring_size;
static pthread_barrier_t ring_taken;

static void nest(int index)
{
    for (unsigned seed = (unsigned)index;;) {
        int outer = rand_r(&seed) % 3, inner = outer + 1 + rand_r(&seed) % 2;
        pthread_mutex_lock(&ring[outer]);
        pthread_mutex_lock(&ring[inner]);
        for (volatile int i = rand_r(&seed) % 50000; i > 0; i--)
            continue;
        pthread_mutex_unlock(&ring[inner]);
        pthread_mutex_unlock(&ring[outer]);
    }
}

static void make_ring(int count)
{
    must(count > MAX_RING ? -1 : 0, "ring too large");
    ring_size = count;
    pthread_barrier_init(&ring_taken, NULL, (unsigned)count);
}

static VISIBLE void transfer(int index)
{
    pthread_mutex_lock(&ring[index]);
    pthread_barrier_wait(&ring_taken);
    pthread_mutex_lock(&ring[(index + 1) % ring_size]);
    entries++;
}

static void join_own_waiter(int index)
{
    pthread_mutex_lock(&ledger_lock);
    pthread_join(start_thread("joined", 0, contend), NULL);
}

static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;

static void write_asleep(int index)
{
    pthread_rwlock_wrlock(&table_lock);
    sem_post(&taken);
    park();
}

static void start_writer(int count)
{
    sem_init(&taken, 0, 0);
    start_thread("holder", 0, write_asleep);
    sem_wait(&taken);
}

static void read_or_write(int index)
{
    (index % 2 ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&table_lock);
}

static void start_reader(int count)
{
    pthread_rwlock_rdlock(&table_lock);
}

static void write_table(int index)
{
    pthread_rwlock_wrlock(&table_lock);
}

static VISIBLE void await_job(int index)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    for (;;)
        pthread_cond_wait(&work, &mutex);
}

static sem_t jobs;

static void make_semaphore(int count)
{
    sem_init(&jobs, 0, 0);
}

static void await_semaphore(int index)
{
    for (;;)
        sem_wait(&jobs);
}

static void post_jobs(int index)
{
    for (;; nap(0.02))
        sem_post(&jobs);
}

static void park_thread(int index)
{
    park();
}

static void join_parked(int index)
{
    pthread_join(start_thread("parked", index, park_thread), NULL);
}

static pthread_barrier_t step_done;

static void make_barrier(int count)
{
    pthread_barrier_init(&step_done, NULL, (unsigned)count);
}

/* After one round of two, a glibc barrier's futex value is 2, just as a contended mutex's is. */
static void step_unevenly(int index)
{
    pthread_barrier_wait(&step_done);
    if (index == 0)
        park();
    pthread_barrier_wait(&step_done);
}

static FILE *stream;

static void lock_stream(int count)
{
    stream = fopen("/dev/null", "w");
    flockfile(stream);
}

static void print_to_stream(int index)
{
    fputs("a line\n", stream);
    entries++;
}

/* With MALLOC_ARENA_MAX=1 they all share one arena. */
static void allocate(int index)
{
    enum { BLOCKS = 256 };
    void *volatile blocks[BLOCKS] = {0};
    for (unsigned seed = (unsigned)index;;) {
        int at = rand_r(&seed) % BLOCKS;
        free(blocks[at]);
        blocks[at] = malloc(2000 + (size_t)rand_r(&seed) % 60000);
    }
}

const struct part lock_parts[] = {
    {"mutex", 4, NULL, contend, "share one busy mutex"},
    {"timed", 4, NULL, contend_timed, "the same, with a timeout"},
    {"robust", 0, make_robust, NULL, "makes that mutex robust"},
    {"pi", 0, make_pi, NULL, "makes it inherit priority"},
    {"recursive", 0, make_recursive, NULL, "makes it recursive"},
    {"heap", 0, move_to_heap, NULL, "moves it to the heap"},
    {"sleepy", 3, start_sleeper, contend, "wait for a mutex whose holder sleeps"},
    {"abandoned", 3, abandon, contend, "wait for a mutex whose holder has exited"},
    {"nested", 16, NULL, nest, "fight over five mutexes, always in order"},
    {"deadlock", 2, make_ring, transfer, "each holds the lock that the next one wants"},
    {"joinlock", 1, NULL, join_own_waiter, "joins a thread that wants its mutex"},
    {"rwlock", 4, start_writer, read_or_write, "wait behind a writer"},
    {"readlock", 2, start_reader, write_table, "writers behind a reader"},
    {"pool", 8, NULL, await_job, "parked on a condition variable"},
    {"sem", 4, make_semaphore, await_semaphore, "parked on a semaphore"},
    {"post", 1, NULL, post_jobs, "wakes those in turn, 50 a second"},
    {"join", 1, NULL, join_parked, "joins a parked thread"},
    {"barrier", 2, make_barrier, step_unevenly, "at a barrier that one never reaches"},
    {"stdio", 3, lock_stream, print_to_stream, "wait for a stream's lock"},
    {"malloc", 8, NULL, allocate, "allocate and free"},
    {0},
};
