#include "worker.h"

#include "threadtop/base/file.h"
#include "threadtop/base/thread.h"
#include "threadtop/os/file_helper.h"

#include <assert.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

/* Far longer than an ordinary wait for mmap_lock or a local disk. */
#define BYPASS_AFTER (500 * MILLISECOND)

enum { MAX_THREADS = MAX_STALLED_PROCESSES + 1 };

/* A change of state passes on the ownership of data, so no lock is needed. */
enum thread_state {
    THREAD_IDLE,
    THREAD_IN_BATCH, /* it owns the batch */
    THREAD_IN_JOB,   /* it uses only its copy of one job, so the batch can be taken from it */
    THREAD_BYPASSED, /* it is still in that job, and has lost the batch */
    THREAD_RETURNED, /* that job is done, and the requester has not yet taken its result */
    THREAD_DISMISSED,
};

struct worker_thread {
    struct worker *worker;
    pthread_t handle;
    sem_t wake;
    _Atomic enum thread_state state;

    /* Written by the thread. The requester may read these two once it has seen THREAD_IN_JOB. */
    pid_t tid;
    _Atomic pid_t job_pid;
    /* These belong to the requester while the thread is idle or has returned. */
    struct job job;
    nanos cpu, loading; /* not yet added to a batch */
    nanos finished_at;
    /* The thread's own. */
    void *context;

    /* The requester's own. */
    nanos cpu_clock, cpu_clock_since; /* its last reading, and when that value was first read */
};

struct worker {
    const struct worker_ops *ops;
    void *shared;
    atomic_int references; /* the requester and each thread */

    struct batch batch;
    /* For each bypassed thread, its job's process; else 0. Owned together with the batch, except
     * that the requester may always read it. */
    pid_t stalled[MAX_THREADS];
    nanos started_at;

    /* A thread whose stalled job has returned is kept, with its caches, for the next bypass. */
    struct worker_thread threads[MAX_THREADS];
    size_t thread_count;
    struct worker_thread *active; /* NULL if no thread could be started */
};

static void forget_results(struct job *job)
{
    job->name = NULL;
    job->thread_name = NULL;
    job->reading = NULL;
}

void job_free_results(struct job *job)
{
    free(job->name);
    free(job->thread_name);
    process_reading_free(job->reading);
    forget_results(job);
}

static void release(struct worker *worker)
{
    if (atomic_fetch_sub(&worker->references, 1) > 1)
        return;
    for (size_t i = 0; i < worker->thread_count; i++) {
        job_free_results(&worker->threads[i].job);
        sem_destroy(&worker->threads[i].wake);
    }
    VEC_EACH (job, worker->batch.jobs)
        job_free_results(job);
    VEC_FREE(worker->batch.jobs);
    VEC_FREE(worker->batch.cpu_samples);
    if (worker->shared)
        worker->ops->free_shared(worker->shared);
    free(worker);
}

static bool change_state(struct worker_thread *thread, enum thread_state from, enum thread_state to)
{
    return atomic_compare_exchange_strong(&thread->state, &from, to);
}

/* The bypassed thread that has a job of this process, or NULL. */
static const struct worker_thread *thread_stalled_on(const struct worker *worker, pid_t pid)
{
    for (size_t i = 0; i < MAX_THREADS; i++)
        if (worker->stalled[i] == pid)
            return &worker->threads[i];
    return NULL;
}

/* Moves the job and its results out of the thread. */
static struct job take_job(struct worker_thread *thread)
{
    struct job job = thread->job;
    forget_results(&thread->job);
    return job;
}

bool worker_run_job(struct worker_thread *thread, struct job *job)
{
    assert(job->pid);
    if (job->done || thread_stalled_on(thread->worker, job->pid))
        return true;
    assert(!job->name);
    thread->job = *job;
    atomic_store(&thread->job_pid, job->pid);
    if (!change_state(thread, THREAD_IN_BATCH, THREAD_IN_JOB))
        return false;
    thread->worker->ops->run_job(thread->context, &thread->job);
    thread->job.done = true;
    thread->loading += thread->job.loading;
    if (!change_state(thread, THREAD_IN_JOB, THREAD_IN_BATCH))
        return false;
    *job = take_job(thread);
    return true;
}

static void *thread_main(void *argument)
{
    struct worker_thread *thread = argument;
    struct worker *worker = thread->worker;
    pthread_setname_np(pthread_self(), worker->ops->name);
    thread->tid = gettid();
    thread->context = worker->ops->new_context(worker->shared);
    nanos counted_cpu = 0;
    while (atomic_load(&thread->state) != THREAD_DISMISSED) {
        if (sem_wait(&thread->wake) || atomic_load(&thread->state) != THREAD_IN_BATCH)
            continue;
        worker->ops->run_batch(thread->context, thread, &worker->batch);
        thread->finished_at = clock_now();
        nanos cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
        thread->cpu += cpu - counted_cpu;
        counted_cpu = cpu;
        if (!change_state(thread, THREAD_IN_BATCH, THREAD_IDLE))
            change_state(thread, THREAD_BYPASSED, THREAD_RETURNED);
    }
    worker->ops->free_context(thread->context);
    file_helper_stop();
    release(worker);
    return NULL;
}

static bool is_asleep(enum thread_state state)
{
    return state == THREAD_IDLE || state == THREAD_RETURNED;
}

/* A thread without work, which is started if need be. NULL at the limit, or if that fails. */
static struct worker_thread *find_spare_thread(struct worker *worker)
{
    for (size_t i = 0; i < worker->thread_count; i++) {
        struct worker_thread *thread = &worker->threads[i];
        if (thread != worker->active && is_asleep(atomic_load(&thread->state)))
            return thread;
    }
    if (worker->thread_count == MAX_THREADS)
        return NULL;
    struct worker_thread *thread = &worker->threads[worker->thread_count];
    thread->worker = worker;
    atomic_store(&thread->state, THREAD_IDLE);
    sem_init(&thread->wake, 0, 0);
    atomic_fetch_add(&worker->references, 1);
    if (thread_start(&thread->handle, thread_main, thread)) {
        atomic_fetch_sub(&worker->references, 1);
        sem_destroy(&thread->wake);
        return NULL;
    }
    worker->thread_count++;
    return thread;
}

struct worker *worker_new(const struct worker_ops *ops)
{
    struct worker *worker = NEW(struct worker);
    worker->ops = ops;
    worker->shared = ops->new_shared ? ops->new_shared() : NULL;
    atomic_store(&worker->references, 1);
    worker->active = find_spare_thread(worker);
    return worker;
}

void worker_free(struct worker *worker)
{
    for (size_t i = 0; i < worker->thread_count; i++) {
        struct worker_thread *thread = &worker->threads[i];
        enum thread_state state = atomic_exchange(&thread->state, THREAD_DISMISSED);
        sem_post(&thread->wake);
        if (is_asleep(state))
            pthread_join(thread->handle, NULL);
        else
            pthread_detach(thread->handle);
    }
    release(worker);
}

static void take_cpu_time(struct worker_thread *thread, struct batch *batch)
{
    batch->cpu += thread->cpu;
    batch->loading += thread->loading;
    thread->cpu = 0;
    thread->loading = 0;
}

/* Appends the stalled jobs that have returned to the batch, which the caller must own. */
static void take_returned_jobs(struct worker *worker)
{
    for (size_t i = 0; i < worker->thread_count; i++) {
        struct worker_thread *thread = &worker->threads[i];
        if (worker->stalled[i] && change_state(thread, THREAD_RETURNED, THREAD_IDLE)) {
            VEC_PUSH(worker->batch.jobs, take_job(thread));
            take_cpu_time(thread, &worker->batch);
            worker->stalled[i] = 0;
        }
    }
}

/* A worker without a thread behaves like one whose batch never finishes. */
struct batch *worker_batch(struct worker *worker)
{
    struct worker_thread *active = worker->active;
    if (!active || atomic_load(&active->state) != THREAD_IDLE)
        return NULL;
    worker->batch.took = active->finished_at - worker->started_at;
    take_cpu_time(active, &worker->batch);
    take_returned_jobs(worker);
    return &worker->batch;
}

static void give_batch_to(struct worker *worker, struct worker_thread *thread)
{
    worker->active = thread;
    thread->cpu_clock = -1;
    atomic_store(&thread->state, THREAD_IN_BATCH);
    sem_post(&thread->wake);
}

void worker_start(struct worker *worker)
{
    worker->started_at = clock_now();
    give_batch_to(worker, worker->active);
}

static bool is_runnable(const struct worker_thread *thread)
{
    char text[128];
    file_read(text, sizeof text, "/proc/self/task/%d/stat", thread->tid);
    return strstr(text, ") R ") != NULL;
}

/* Whether it has not run for BYPASS_AFTER, and is not just waiting for a CPU. A job that is only
 * slow, such as loading large symbol tables, does not count: another thread would repeat it. */
static bool is_blocked(struct worker_thread *thread, nanos now)
{
    clockid_t clock = 0;
    if (pthread_getcpuclockid(thread->handle, &clock))
        return false;
    nanos cpu = clock_read(clock);
    if (cpu != thread->cpu_clock) {
        thread->cpu_clock = cpu;
        thread->cpu_clock_since = now;
    }
    return now - thread->cpu_clock_since >= BYPASS_AFTER && !is_runnable(thread);
}

bool worker_bypass_stall(struct worker *worker, nanos now)
{
    struct worker_thread *blocked = worker->active;
    if (!blocked || atomic_load(&blocked->state) != THREAD_IN_JOB || !is_blocked(blocked, now))
        return false;
    struct worker_thread *next = find_spare_thread(worker);
    if (!next || !change_state(blocked, THREAD_IN_JOB, THREAD_BYPASSED))
        return false;
    take_returned_jobs(worker);
    worker->stalled[blocked - worker->threads] = atomic_load(&blocked->job_pid);
    give_batch_to(worker, next);
    return true;
}

nanos worker_stalled_since(const struct worker *worker, pid_t pid)
{
    const struct worker_thread *thread = thread_stalled_on(worker, pid);
    return thread ? thread->cpu_clock_since : NEVER;
}
