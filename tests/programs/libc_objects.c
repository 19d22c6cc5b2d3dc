/* Usage: libc_objects ROUNDS. Parks threads on each form of the C library's synchronisation
 * objects, then prints "ready". Each object is first used for ROUNDS contended rounds, since some
 * versions wait on a counter of those. Threads have the names of their objects. */
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { WAITERS = 2, LONG = 3600 };

/* The main thread takes an object, lets threads block on it, and releases it. */
struct form {
    void (*take)(void *object);
    void (*wait)(void *object, int waiter);
    void (*release)(void *object);
};

static const struct timespec *deadline(clockid_t clock, struct timespec *time)
{
    clock_gettime(clock, time);
    time->tv_sec += LONG;
    return time;
}
#define DEADLINE(clock) deadline(clock, &(struct timespec){0})

static void do_nothing(void *object)
{
}

static void lock_mutex(void *mutex)
{
    pthread_mutex_lock(mutex);
}

static void unlock_mutex(void *mutex)
{
    pthread_mutex_unlock(mutex);
}

static void await_mutex(void *mutex, int waiter)
{
    if (waiter)
        pthread_mutex_timedlock(mutex, DEADLINE(CLOCK_REALTIME));
    else
        pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
}

static void read_lock(void *rwlock)
{
    pthread_rwlock_rdlock(rwlock);
}

static void write_lock(void *rwlock)
{
    pthread_rwlock_wrlock(rwlock);
}

static void unlock_rwlock(void *rwlock)
{
    pthread_rwlock_unlock(rwlock);
}

static void write_then_read(void *rwlock, int waiter)
{
    (waiter ? read_lock : write_lock)(rwlock);
    pthread_rwlock_unlock(rwlock);
}

static void write_then_read_timed(void *rwlock, int waiter)
{
    (waiter ? pthread_rwlock_timedrdlock : pthread_rwlock_timedwrlock)(rwlock,
                                                                       DEADLINE(CLOCK_REALTIME));
    pthread_rwlock_unlock(rwlock);
}

static void write_only(void *rwlock, int waiter)
{
    pthread_rwlock_wrlock(rwlock);
    pthread_rwlock_unlock(rwlock);
}

struct event {
    pthread_cond_t condvar;
    pthread_mutex_t mutex;
    clockid_t clock;
};

static void await_event(void *object, int waiter)
{
    struct event *event = object;
    pthread_mutex_lock(&event->mutex);
    if (waiter)
        pthread_cond_timedwait(&event->condvar, &event->mutex, DEADLINE(event->clock));
    else
        pthread_cond_wait(&event->condvar, &event->mutex);
    pthread_mutex_unlock(&event->mutex);
}

static void broadcast(void *object)
{
    pthread_cond_broadcast(&((struct event *)object)->condvar);
}

static void await_semaphore(void *semaphore, int waiter)
{
    if (waiter)
        sem_timedwait(semaphore, DEADLINE(CLOCK_REALTIME));
    else
        sem_wait(semaphore);
}

static void post_to_all(void *semaphore)
{
    for (int i = 0; i < WAITERS; i++)
        sem_post(semaphore);
}

static void arrive(void *barrier)
{
    pthread_barrier_wait(barrier);
}

static void await_barrier(void *barrier, int waiter)
{
    pthread_barrier_wait(barrier);
}

struct waiter {
    const struct form *form;
    void *object;
    int index;
    _Atomic pid_t tid;
    pthread_t thread;
};

static void *run_waiter(void *argument)
{
    struct waiter *waiter = argument;
    waiter->tid = (pid_t)syscall(SYS_gettid);
    waiter->form->wait(waiter->object, waiter->index);
    return NULL;
}

static bool is_asleep(pid_t tid)
{
    char path[64], stat[256] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
    FILE *file = fopen(path, "r");
    if (!file || !fgets(stat, sizeof stat, file))
        abort();
    fclose(file);
    return strstr(stat, ") S ");
}

static int rounds;

static void park_on(const char *name, void *object, const struct form *form)
{
    struct waiter *waiters = calloc(WAITERS, sizeof *waiters);
    for (int round = 0;; round++) {
        form->take(object);
        for (int i = 0; i < WAITERS; i++) {
            waiters[i] = (struct waiter){.form = form, .object = object, .index = i};
            if (pthread_create(&waiters[i].thread, NULL, run_waiter, &waiters[i]))
                abort();
            pthread_setname_np(waiters[i].thread, name);
            while (!waiters[i].tid || !is_asleep(waiters[i].tid))
                usleep(200);
        }
        if (round == rounds)
            return;
        form->release(object);
        for (int i = 0; i < WAITERS; i++)
            pthread_join(waiters[i].thread, NULL);
    }
}

static void park_on_mutex(const char *name, pthread_mutex_t *mutex,
                          int (*set)(pthread_mutexattr_t *, int), int value)
{
    static const struct form form = {lock_mutex, await_mutex, unlock_mutex};
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    set(&attributes, value);
    pthread_mutex_init(mutex, &attributes);
    park_on(name, mutex, &form);
}

static void park_on_rwlock(const char *name, pthread_rwlock_t *rwlock, const struct form *form,
                           int sharing, int preference)
{
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    pthread_rwlockattr_setpshared(&attributes, sharing);
    pthread_rwlockattr_setkind_np(&attributes, preference);
    pthread_rwlock_init(rwlock, &attributes);
    park_on(name, rwlock, form);
}

static void park_on_condvar(const char *name, struct event *event, int sharing, clockid_t clock)
{
    static const struct form form = {do_nothing, await_event, broadcast};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setpshared(&attributes, sharing);
    pthread_condattr_setclock(&attributes, clock);
    pthread_cond_init(&event->condvar, &attributes);
    event->clock = clock;
    park_on(name, event, &form);
}

static void park_on_semaphore(const char *name, sem_t *semaphore, int sharing)
{
    static const struct form form = {do_nothing, await_semaphore, post_to_all};
    sem_init(semaphore, sharing == PTHREAD_PROCESS_SHARED, 0);
    park_on(name, semaphore, &form);
}

static void park_on_barrier(const char *name, pthread_barrier_t *barrier, int sharing)
{
    static const struct form form = {do_nothing, await_barrier, arrive};
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, sharing);
    pthread_barrier_init(barrier, &attributes, WAITERS + 1);
    park_on(name, barrier, &form);
}

static pthread_mutex_t plain, recursive, checking, adaptive, robust, inheriting, shared_mutex;
static pthread_rwlock_t written, written_timed, read_held, writers_first, shared_rwlock;
static struct event realtime, monotonic, shared_condvar;
static sem_t semaphore, shared_sem;
static pthread_barrier_t barrier, shared_barrier;

#define NAMED(object) #object, &object

int main(int argc, char **argv)
{
    enum {
        PRIVATE = PTHREAD_PROCESS_PRIVATE,
        SHARED = PTHREAD_PROCESS_SHARED,
        READERS = PTHREAD_RWLOCK_PREFER_READER_NP,
        WRITERS = PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP,
    };
    static const struct form behind_writer = {write_lock, write_then_read, unlock_rwlock},
                             timed = {write_lock, write_then_read_timed, unlock_rwlock},
                             writers_behind_reader = {read_lock, write_only, unlock_rwlock},
                             behind_reader = {read_lock, write_then_read, unlock_rwlock};
    if (argc != 2)
        return 2;
    rounds = (int)strtol(argv[1], NULL, 10);

    park_on_mutex(NAMED(plain), pthread_mutexattr_settype, PTHREAD_MUTEX_NORMAL);
    park_on_mutex(NAMED(recursive), pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
    park_on_mutex(NAMED(checking), pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
    park_on_mutex(NAMED(adaptive), pthread_mutexattr_settype, PTHREAD_MUTEX_ADAPTIVE_NP);
    park_on_mutex(NAMED(robust), pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    park_on_mutex(NAMED(inheriting), pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
    park_on_mutex(NAMED(shared_mutex), pthread_mutexattr_setpshared, SHARED);
    park_on_rwlock(NAMED(written), &behind_writer, PRIVATE, READERS);
    park_on_rwlock(NAMED(written_timed), &timed, PRIVATE, READERS);
    park_on_rwlock(NAMED(read_held), &writers_behind_reader, PRIVATE, READERS);
    park_on_rwlock(NAMED(writers_first), &behind_reader, PRIVATE, WRITERS);
    park_on_rwlock(NAMED(shared_rwlock), &behind_writer, SHARED, READERS);
    park_on_condvar(NAMED(realtime), PRIVATE, CLOCK_REALTIME);
    park_on_condvar(NAMED(monotonic), PRIVATE, CLOCK_MONOTONIC);
    park_on_condvar(NAMED(shared_condvar), SHARED, CLOCK_REALTIME);
    park_on_semaphore(NAMED(semaphore), PRIVATE);
    park_on_semaphore(NAMED(shared_sem), SHARED);
    park_on_barrier(NAMED(barrier), PRIVATE);
    park_on_barrier(NAMED(shared_barrier), SHARED);
    puts("ready");
    fflush(stdout);
    pause();
}
