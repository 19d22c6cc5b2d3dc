#include "demand_worker.h"

#include "demand_reader.h"
#include "threadtop/base/thread.h"
#include "threadtop/base/token_bucket.h"

#include <math.h>
#include <semaphore.h>
#include <stdatomic.h>

#define INTERVAL (500 * MILLISECOND)
/* While there are no sockets, the interval doubles up to this. */
#define MAX_EMPTY_INTERVAL (4 * SECOND)
/* While no request waits, readings get only this share of a CPU, but are at most so far apart. */
#define CALM_SHARE 0.0002
#define MAX_CALM_INTERVAL (2 * SECOND)
/* The user is waiting for the first readings, so this much CPU time is outside the budget. */
#define STARTUP_ALLOWANCE (50 * MILLISECOND)

/* A change of state passes on the ownership of `reader`, so no lock is needed. */
enum worker_state { WORKER_IDLE, WORKER_READING, WORKER_DONE, WORKER_DISMISSED };

struct demand_worker {
    pthread_t thread;
    sem_t wake;
    _Atomic enum worker_state state;
    atomic_int references; /* the sampling thread and the worker's */
    struct demand_reader reader;
    nanos thread_cpu; /* owned together with `reader` */

    /* The sampling thread's own. */
    bool has_thread;
    struct token_bucket budget; /* seconds of CPU time */
    nanos used;
    nanos started_at, interval;
    uint64_t targets_hash; /* of their ids and CPU times, at the last reading */
};

static void release(struct demand_worker *worker)
{
    if (atomic_fetch_sub(&worker->references, 1) > 1)
        return;
    demand_reader_free(&worker->reader);
    sem_destroy(&worker->wake);
    free(worker);
}

static void *thread_main(void *argument)
{
    struct demand_worker *worker = argument;
    pthread_setname_np(pthread_self(), "sockets");
    while (atomic_load(&worker->state) != WORKER_DISMISSED) {
        enum worker_state reading = WORKER_READING;
        if (sem_wait(&worker->wake) || atomic_load(&worker->state) != reading)
            continue;
        demand_reader_read(&worker->reader, clock_now());
        worker->thread_cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
        atomic_compare_exchange_strong(&worker->state, &reading, WORKER_DONE);
    }
    release(worker);
    return NULL;
}

struct demand_worker *demand_worker_new(double budget)
{
    struct demand_worker *worker = NEW(struct demand_worker);
    worker->budget = (struct token_bucket){
        .rate = budget, .capacity = budget * seconds_of(MAX_CALM_INTERVAL), .max_debt = INFINITY};
    sem_init(&worker->wake, 0, 0);
    atomic_store(&worker->references, 2);
    worker->has_thread = thread_start(&worker->thread, thread_main, worker) == 0;
    if (!worker->has_thread)
        atomic_store(&worker->references, 1);
    return worker;
}

void demand_worker_free(struct demand_worker *worker)
{
    bool reading = atomic_exchange(&worker->state, WORKER_DISMISSED) == WORKER_READING;
    sem_post(&worker->wake);
    if (worker->has_thread && reading)
        pthread_detach(worker->thread);
    else if (worker->has_thread)
        pthread_join(worker->thread, NULL);
    release(worker);
}

nanos demand_worker_cpu(const struct demand_worker *worker, bool counted)
{
    if (!counted)
        return worker->used;
    return worker->used > STARTUP_ALLOWANCE ? worker->used - STARTUP_ALLOWANCE : 0;
}

static nanos clamp(nanos value, nanos min, nanos max)
{
    return value < min ? min : value > max ? max : value;
}

static nanos next_interval(const struct demand_worker *worker, nanos cost)
{
    if (!worker->reader.has_sockets)
        return clamp(2 * worker->interval, INTERVAL, MAX_EMPTY_INTERVAL);
    bool calm = worker->started_at >= MAX_CALM_INTERVAL;
    VEC_EACH (row, worker->reader.rows)
        calm &= row->kind == DEMAND_LISTENING || row->kind == DEMAND_IN_USE ||
                (row->kind == DEMAND_QUIET && !row->doubtful);
    return calm ? clamp(nanos_of(seconds_of(cost) / CALM_SHARE), INTERVAL, MAX_CALM_INTERVAL)
                : INTERVAL;
}

/* The rows' addresses last until the next reading starts, which is at a later sample. */
static void take_reading(struct demand_worker *worker, struct sample *sample)
{
    VEC_EACH (pid, worker->reader.read)
        VEC_PUSH(sample->sockets_read, *pid);
    VEC_EACH (row, worker->reader.rows)
        VEC_PUSH(sample->demand, *row);
    nanos counted = demand_worker_cpu(worker, true);
    worker->interval = next_interval(worker, worker->thread_cpu - worker->used);
    worker->used = worker->thread_cpu;
    token_bucket_spend(&worker->budget, sample->time,
                       seconds_of(demand_worker_cpu(worker, true) - counted));
    atomic_store(&worker->state, WORKER_IDLE);
}

static void start_reading(struct demand_worker *worker, const struct sample *sample)
{
    struct demand_reader *reader = &worker->reader;
    uint64_t hash = 0;
    reader->targets.len = 0;
    VEC_EACH (process, sample->processes) {
        /* Another user's descriptors cannot be listed, and the kernel may log each attempt. */
        if (process->event == EVENT_GONE || process->missing_sources & MISSING_SYSCALL_OWNER)
            continue;
        VEC_PUSH(reader->targets, (struct demand_target){.pid = process->pid, .cpu = process->cpu});
        hash = hash_number(hash_number(hash, (uint64_t)process->pid), (uint64_t)process->cpu);
    }
    worker->started_at = sample->time;
    /* A process that has not run has not opened a socket. */
    if (!reader->has_sockets && hash == worker->targets_hash)
        return;
    worker->targets_hash = hash;
    atomic_store(&worker->state, WORKER_READING);
    sem_post(&worker->wake);
}

void demand_worker_annotate(struct demand_worker *worker, struct sample *sample)
{
    sample->sockets_read.len = sample->demand.len = 0;
    enum worker_state state = atomic_load(&worker->state);
    if (state == WORKER_DONE)
        take_reading(worker, sample);
    else if (state == WORKER_IDLE && sample->time - worker->started_at >= worker->interval &&
             token_bucket_level(&worker->budget, sample->time) >= 0)
        start_reading(worker, sample);
}
