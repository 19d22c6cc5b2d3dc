/* Usage: shared_locks SCENARIO file|anonymous|sysv
 *
 * A parent and its child block on process-shared objects. The child maps them at another address.
 * Threads that block are called "waiter". */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <unistd.h>

static struct objects {
    pthread_barrier_t start, barrier;
    pthread_mutex_t mutexes[2];
    pthread_rwlock_t rwlock;
    pthread_cond_t condvar;
    sem_t semaphore;
} * objects;

static const char *scenario;

static void check(bool ok, const char *what)
{
    if (ok)
        return;
    perror(what);
    exit(1);
}

static void *map_objects(const char *backing)
{
    if (strcmp(backing, "sysv") == 0) {
        int segment = shmget(IPC_PRIVATE, sizeof *objects, 0600);
        void *attached = shmat(segment, NULL, 0);
        shmctl(segment, IPC_RMID, NULL);
        return attached;
    }
    int fd = strcmp(backing, "file") == 0 ? memfd_create("locks", 0) : -1;
    check(fd < 0 || ftruncate(fd, sizeof *objects) == 0, "ftruncate");
    return mmap(NULL, sizeof *objects, PROT_READ | PROT_WRITE,
                fd < 0 ? MAP_SHARED | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
}

static void move_objects(void)
{
    void *place = mmap(NULL, sizeof *objects, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    objects =
        mremap(objects, sizeof *objects, sizeof *objects, MREMAP_MAYMOVE | MREMAP_FIXED, place);
    check(objects != MAP_FAILED, "mremap");
}

static void init_objects(void)
{
    pthread_barrierattr_t barrier;
    pthread_barrierattr_init(&barrier);
    pthread_barrierattr_setpshared(&barrier, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&objects->start, &barrier, 2);
    pthread_barrier_init(&objects->barrier, &barrier, 5);

    pthread_mutexattr_t mutex;
    pthread_mutexattr_init(&mutex);
    pthread_mutexattr_setpshared(&mutex, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&objects->mutexes[0], &mutex);
    pthread_mutex_init(&objects->mutexes[1], &mutex);

    pthread_rwlockattr_t rwlock;
    pthread_rwlockattr_init(&rwlock);
    pthread_rwlockattr_setpshared(&rwlock, PTHREAD_PROCESS_SHARED);
    pthread_rwlock_init(&objects->rwlock, &rwlock);

    pthread_condattr_t condvar;
    pthread_condattr_init(&condvar);
    pthread_condattr_setpshared(&condvar, PTHREAD_PROCESS_SHARED);
    pthread_cond_init(&objects->condvar, &condvar);

    sem_init(&objects->semaphore, 1, 0);
}

/* On an rwlock, the parent's threads read and the child's write: they sleep on different words. */
static void *block(void *in_child)
{
    prctl(PR_SET_NAME, "waiter");
    if (strcmp(scenario, "mutex") == 0) {
        pthread_mutex_lock(&objects->mutexes[0]);
    } else if (strcmp(scenario, "rwlock") == 0) {
        (in_child ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&objects->rwlock);
    } else if (strcmp(scenario, "barrier") == 0) {
        pthread_barrier_wait(&objects->barrier);
    } else if (strcmp(scenario, "semaphore") == 0) {
        sem_wait(&objects->semaphore);
    } else {
        pthread_mutex_lock(&objects->mutexes[1]);
        for (;;)
            pthread_cond_wait(&objects->condvar, &objects->mutexes[1]);
    }
    return NULL;
}

static void start(bool in_child)
{
    pthread_barrier_wait(&objects->start);
    if (in_child) {
        puts("ready");
        fflush(stdout);
    }
}

static void deadlock(bool in_child)
{
    prctl(PR_SET_NAME, "waiter");
    pthread_mutex_lock(&objects->mutexes[in_child]);
    start(in_child);
    pthread_mutex_lock(&objects->mutexes[!in_child]);
}

/* The parent's main thread holds the locks, and each process has two waiters. */
static void contend(bool in_child)
{
    if (!in_child) {
        pthread_mutex_lock(&objects->mutexes[0]);
        pthread_rwlock_wrlock(&objects->rwlock);
    }
    start(in_child);
    for (int i = 0; i < 2; i++)
        pthread_create(&(pthread_t){0}, NULL, block, in_child ? objects : NULL);
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    check(argc == 3, "usage");
    scenario = argv[1];
    objects = map_objects(argv[2]);
    check(objects != MAP_FAILED, argv[2]);
    init_objects();

    pid_t child = fork();
    check(child >= 0, "fork");
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        move_objects();
    }
    if (strcmp(scenario, "deadlock") == 0)
        deadlock(child == 0);
    else
        contend(child == 0);
    return 0;
}
