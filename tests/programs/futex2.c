/* Usage: futex2 wait|waitv|several. Two threads deadlock on two pthread mutexes, for which they
 * wait with that futex2 call; "several" is futex_waitv with a second futex. Another thread waits in
 * the same way on a word of shared memory. It prints "lacking" if the kernel has no such call, and
 * else "ready" and the mutexes' addresses. */
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { NR_FUTEX_WAITV = 449, NR_FUTEX_WAIT = 455, SIZE_32 = 2, PRIVATE = 128, CONTENDED = 2 };

struct waiter {
    uint64_t value, address;
    uint32_t flags, reserved;
};

static const char *mode;
static pthread_mutex_t left_lock, right_lock;
static pthread_barrier_t both_taken;

static long wait_on(void *word, unsigned long value, uint32_t flags)
{
    static uint32_t cancelled;
    if (strcmp(mode, "wait") == 0)
        return syscall(NR_FUTEX_WAIT, word, value, (unsigned long)UINT32_MAX, flags, NULL, 0);
    struct waiter waiters[] = {{value, (uintptr_t)word, flags},
                               {0, (uintptr_t)&cancelled, SIZE_32 | PRIVATE}};
    return syscall(NR_FUTEX_WAITV, waiters, strcmp(mode, "several") == 0 ? 2 : 1, 0, NULL, 0);
}

static void *cross(void *own)
{
    prctl(PR_SET_NAME, own == &left_lock ? "cross-left" : "cross-right");
    pthread_mutex_lock(own);
    pthread_barrier_wait(&both_taken);
    int *word = (int *)(own == &left_lock ? &right_lock : &left_lock);
    while (__atomic_exchange_n(word, CONTENDED, __ATOMIC_ACQUIRE))
        wait_on(word, CONTENDED, SIZE_32 | PRIVATE);
    return NULL;
}

static void *await_shared(void *word)
{
    prctl(PR_SET_NAME, "shared");
    while (wait_on(word, 0, SIZE_32) >= 0)
        continue;
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    mode = argv[1];
    uint32_t *word = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (wait_on(word, 1, SIZE_32) < 0 && errno != EAGAIN) {
        puts("lacking");
        return 0;
    }
    pthread_t thread;
    pthread_barrier_init(&both_taken, NULL, 3);
    pthread_create(&thread, NULL, cross, &left_lock);
    pthread_create(&thread, NULL, cross, &right_lock);
    pthread_create(&thread, NULL, await_shared, word);
    pthread_barrier_wait(&both_taken);
    printf("ready %p %p\n", (void *)&left_lock, (void *)&right_lock);
    fflush(stdout);
    pause();
}
