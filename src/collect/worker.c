#include "threadtop/collect/worker.h"

#include "threadtop/base/thread.h"
#include "threadtop/os/file_helper.h"

#include <semaphore.h>
#include <stdatomic.h>

enum phase { IDLE, BUSY, DISMISSED, ABANDONED };

struct worker {
    const struct worker_ops *ops;
    pthread_t thread;
    bool started;
    sem_t wake;
    _Atomic enum phase phase;
    struct batch batch;
};

static void release(struct worker *worker)
{
    VEC_EACH (job, worker->batch.jobs)
        free(job->name);
    VEC_FREE(worker->batch.jobs);
    VEC_FREE(worker->batch.cpu_samples);
    sem_destroy(&worker->wake);
    free(worker);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    pthread_setname_np(pthread_self(), worker->ops->name);
    void *context = worker->ops->begin();
    enum phase phase = IDLE;
    for (nanos cpu = 0; phase < DISMISSED;) {
        if (sem_wait(&worker->wake) || (phase = atomic_load(&worker->phase)) != BUSY)
            continue;
        nanos began = clock_read(CLOCK_MONOTONIC);
        worker->ops->run(context, &worker->batch);
        worker->batch.took = clock_read(CLOCK_MONOTONIC) - began;
        nanos before = cpu;
        cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
        worker->batch.cpu = cpu - before;
        atomic_compare_exchange_strong(&worker->phase, &phase, IDLE);
    }
    worker->ops->end(context);
    file_helper_stop();
    if (phase == ABANDONED)
        release(worker);
    return NULL;
}

struct worker *worker_new(const struct worker_ops *ops)
{
    struct worker *worker = NEW(struct worker);
    worker->ops = ops;
    sem_init(&worker->wake, 0, 0);

    worker->started = thread_start(&worker->thread, work, worker) == 0;
    return worker;
}

void worker_free(struct worker *worker)
{
    pthread_t thread = worker->thread;
    if (worker->started) {
        if (atomic_compare_exchange_strong(&worker->phase, &(enum phase){BUSY}, ABANDONED)) {
            pthread_detach(thread);
            return;
        }
        atomic_store(&worker->phase, DISMISSED);
        sem_post(&worker->wake);
        pthread_join(thread, NULL);
    }
    release(worker);
}

struct batch *worker_batch(struct worker *worker)
{
    return atomic_load(&worker->phase) == IDLE ? &worker->batch : NULL;
}

/* A worker whose thread could not be started looks like one that hangs. */
void worker_start(struct worker *worker)
{
    atomic_store(&worker->phase, BUSY);
    sem_post(&worker->wake);
}
