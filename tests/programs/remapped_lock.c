/* Holds two process-shared mutexes, each in a file of its own. A thread waits for the first until
 * there is input. It then maps the second at the same address, and waits for that. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static int files[2];

static pthread_mutex_t *map(void *address, int file)
{
    void *mapped = mmap(address, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE,
                        MAP_SHARED | (address ? MAP_FIXED : 0), file, 0);
    if (mapped == MAP_FAILED)
        abort();
    return mapped;
}

static int make_held_lock(void)
{
    int file = memfd_create("lock", 0);
    if (file < 0 || ftruncate(file, sizeof(pthread_mutex_t)))
        abort();
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_t *lock = map(NULL, file);
    pthread_mutex_init(lock, &attributes);
    pthread_mutex_lock(lock);
    return file;
}

static void *wait_for_each(void *unused)
{
    prctl(PR_SET_NAME, "waiter");
    pthread_mutex_t *lock = map(NULL, files[0]);
    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) == 0) {
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec++;
        pthread_mutex_timedlock(lock, &deadline);
    }
    pthread_mutex_lock(map(lock, files[1]));
    return NULL;
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    files[0] = make_held_lock();
    files[1] = make_held_lock();
    pthread_t thread;
    pthread_create(&thread, NULL, wait_for_each, NULL);
    puts("ready");
    fflush(stdout);
    pause();
    return 0;
}
