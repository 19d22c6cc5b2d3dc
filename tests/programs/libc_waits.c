/* Parks one thread in each of many C library calls, then prints "ready". Each thread has the name
 * of the function that makes its call. */
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LONG = 600, PAST_THREAD_CACHE = 5000, PAGE = 4096, PAST_PIPE_CAPACITY = 1 << 21 };

static int sockets[2], futex_word;
static FILE *empty_pipe, *full_pipe, *locked_file;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t *shared_rwlock;
static pthread_barrier_t started, released, incomplete;
static pthread_t main_thread;
static sem_t zero;
static sigset_t no_signals;

/* malloc_stats() calls this with the arena locked. */
static ssize_t park_main(void *cookie, const char *text, size_t size)
{
    pthread_barrier_wait(&released);
    if (write(STDOUT_FILENO, "ready\n", 6) > 0)
        pause();
    _exit(1);
}

static void hold_once_and_arena(void)
{
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = park_main});
    setvbuf(stderr, NULL, _IONBF, 0);
    malloc_stats();
}

#define WAITS(X)                                                                                   \
    X(in_once, pthread_once(&once, abort))                                                         \
    X(in_malloc, block = malloc(PAST_THREAD_CACHE))                                                \
    X(in_free, free(block))                                                                        \
    X(in_realloc, block = realloc(block, PAST_PIPE_CAPACITY))                                      \
    X(in_memalign, block = aligned_alloc(PAGE, PAGE))                                              \
    X(in_stdio_lock, fprintf(locked_file, "%p", block))                                            \
    X(in_mutex, pthread_mutex_lock(&held))                                                         \
    X(in_rwlock, pthread_rwlock_wrlock(shared_rwlock))                                             \
    X(in_barrier, pthread_barrier_wait(&incomplete))                                               \
    X(in_condvar, pthread_mutex_lock(&guard); pthread_cond_wait(&never, &guard))                   \
    X(in_semaphore, sem_wait(&zero))                                                               \
    X(in_join, pthread_join(main_thread, NULL))                                                    \
    X(in_futex, syscall(SYS_futex, &futex_word, 0, futex_word, NULL))                              \
    X(in_read, block = read(sockets[0], block, 1) ? block : NULL)                                  \
    X(in_recv, recv(sockets[0], block, 1, 0))                                                      \
    X(in_fgets, block = fgets(block, 2, empty_pipe))                                               \
    X(in_fprintf, while (fprintf(full_pipe, "%p", block) > 0) continue)                            \
    X(in_poll, poll(NULL, 0, -1))                                                                  \
    X(in_select, select(0, NULL, NULL, NULL, NULL))                                                \
    X(in_epoll, epoll_wait(epoll_create1(0), block, 1, -1))                                        \
    X(in_sleep, sleep(LONG))                                                                       \
    X(in_usleep, usleep(LONG * 1000000))                                                           \
    X(in_sigwait, sigwait(&no_signals, block))

#define DEFINE(name, call)                                                                         \
    static void *name(void *unused)                                                                \
    {                                                                                              \
        prctl(PR_SET_NAME, #name);                                                                 \
        void *volatile block = malloc(PAST_THREAD_CACHE);                                          \
        pthread_barrier_wait(&started);                                                            \
        pthread_barrier_wait(&released);                                                           \
        call;                                                                                      \
        _exit(block ? 1 : 2);                                                                      \
    }
WAITS(DEFINE)

#define LIST(name, call) name,
static void *(*const waiters[])(void *) = {WAITS(LIST)};
enum { WAITERS = sizeof waiters / sizeof *waiters };

/* The other end stays open, and the buffer is there before the arena is locked. */
static FILE *open_pipe(int end)
{
    int ends[2];
    FILE *file = pipe(ends) ? NULL : fdopen(ends[end], end ? "w" : "r");
    if (!file)
        exit(1);
    setvbuf(file, malloc(BUFSIZ), _IOFBF, BUFSIZ);
    return file;
}

/* At the start of a mapping, with no readable memory before it. */
static void read_lock_shared_rwlock(void)
{
    char *pages =
        mmap(NULL, (size_t)2 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    munmap(pages, PAGE);
    shared_rwlock = (pthread_rwlock_t *)(pages + PAGE);
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    pthread_rwlockattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_rwlock_init(shared_rwlock, &attributes);
    pthread_rwlock_rdlock(shared_rwlock);
}

int main(void)
{
    mallopt(M_ARENA_MAX, 1);
    main_thread = pthread_self();
    futex_word = getpid();
    socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
    empty_pipe = open_pipe(0);
    full_pipe = open_pipe(1);
    locked_file = open_pipe(1);
    flockfile(locked_file);
    pthread_mutex_lock(&held);
    sem_init(&zero, 0, 0);
    pthread_barrier_init(&incomplete, NULL, 2);
    pthread_barrier_init(&started, NULL, WAITERS + 1);
    pthread_barrier_init(&released, NULL, WAITERS + 1);
    for (size_t i = 0; i < WAITERS; i++)
        pthread_create(&(pthread_t){0}, NULL, waiters[i], NULL);
    pthread_barrier_wait(&started);
    read_lock_shared_rwlock();
    pthread_once(&once, hold_once_and_arena);
    return 1;
}
