#include "unit.h"

#include "collect/budgeted_worker.h"

#include <semaphore.h>
#include <unistd.h>

/* Processes 1 to STUCK_PIDS block in their jobs until they are released. */
enum { STUCK_PIDS = MAX_STALLED_PROCESSES + 1, HEALTHY_PID = 100, MAX_POLLS = 30000 };

static sem_t entered, released[STUCK_PIDS + 1];

static void run_job(void *context, struct job *job)
{
    if (job->pid <= STUCK_PIDS) {
        sem_post(&entered);
        sem_wait(&released[job->pid]);
    }
    job->owner = job->pid;
}

static void run_batch(void *context, struct worker_thread *thread, struct batch *batch)
{
    VEC_EACH (job, batch->jobs)
        if (!worker_run_job(thread, job))
            return;
}

static void *new_context(void *shared)
{
    return NULL;
}

static const struct worker_ops ops = {.name = "test",
                                      .new_context = new_context,
                                      .free_context = free,
                                      .run_job = run_job,
                                      .run_batch = run_batch};

/* One sample, a second after the last in simulated time. */
static void poll_once(struct budgeted_worker *worker)
{
    usleep(1000);
    budgeted_worker_collect(worker, worker->now + SECOND);
    budgeted_worker_bypass_stall(worker);
}

#define POLL_UNTIL(worker, condition)                                                              \
    for (int polls = 0; !(condition); polls++) {                                                   \
        assert_true(polls < MAX_POLLS);                                                            \
        poll_once(worker);                                                                         \
    }

static void open_worker(struct budgeted_worker *worker)
{
    sem_init(&entered, 0, 0);
    ARRAY_EACH (semaphore, released)
        sem_init(semaphore, 0, 0);
    budgeted_worker_open(worker, &ops, 1);
    poll_once(worker);
}

/* Sends a healthy process's job between two of a stuck one, and waits until the first blocks. */
static void send_stuck_job(struct budgeted_worker *worker, pid_t pid)
{
    budgeted_worker_clear(worker);
    const pid_t pids[] = {pid, HEALTHY_PID, pid};
    ARRAY_EACH (each, pids)
        assert_true(budgeted_worker_add(worker, &(struct job){.pid = *each}));
    budgeted_worker_send(worker);
    sem_wait(&entered);
    poll_once(worker);
}

TEST(a_batch_continues_without_a_stalled_process)
{
    struct budgeted_worker worker;
    open_worker(&worker);
    nanos asked = worker.now;
    send_stuck_job(&worker, 1);
    POLL_UNTIL(&worker, worker.batch);
    assert_false(worker.batch->jobs.at[0].done);
    assert_int_equal(worker.batch->jobs.at[1].owner, HEALTHY_PID);
    assert_false(worker.batch->jobs.at[2].done);

    budgeted_worker_clear(&worker);
    POLL_UNTIL(&worker, budgeted_worker_is_overdue(&worker, 1));
    assert_false(budgeted_worker_is_overdue(&worker, HEALTHY_PID));
    assert_false(budgeted_worker_add(&worker, &(struct job){.pid = 1}));

    sem_post(&released[1]);
    POLL_UNTIL(&worker, worker.batch->jobs.len);
    assert_int_equal(worker.batch->jobs.at[0].owner, 1);
    assert_int_equal(worker.batch->jobs.at[0].asked, asked);
    assert_false(budgeted_worker_is_overdue(&worker, 1));
    assert_true(budgeted_worker_add(&worker, &(struct job){.pid = 1}));
    budgeted_worker_close(&worker);
}

TEST(a_stall_past_the_limit_holds_up_every_process_until_a_thread_is_free)
{
    struct budgeted_worker worker;
    open_worker(&worker);
    for (pid_t pid = 1; pid <= MAX_STALLED_PROCESSES; pid++) {
        send_stuck_job(&worker, pid);
        POLL_UNTIL(&worker, worker.batch);
    }
    send_stuck_job(&worker, STUCK_PIDS);
    for (int i = 0; i < 20; i++)
        poll_once(&worker);
    assert_null(worker.batch);
    assert_true(budgeted_worker_is_overdue(&worker, HEALTHY_PID));

    sem_post(&released[1]);
    POLL_UNTIL(&worker, worker.batch);
    assert_int_equal(worker.batch->jobs.at[1].owner, HEALTHY_PID);
    assert_false(budgeted_worker_is_stalled(&worker, 1));
    assert_true(budgeted_worker_is_stalled(&worker, STUCK_PIDS));

    for (pid_t pid = 2; pid <= STUCK_PIDS; pid++) {
        sem_post(&released[pid]);
        POLL_UNTIL(&worker, !budgeted_worker_is_stalled(&worker, pid));
    }
    budgeted_worker_close(&worker);
}
