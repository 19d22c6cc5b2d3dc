/* Threads that block in functions which call no other, under callers of many shapes. On aarch64
 * such a function keeps its return address in a register. Each thread has its function's name. */
#include <alloca.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define VISIBLE __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))
#define FUTEX_CALL(function, value) function(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, NULL)

static volatile int sink, never;
static int word;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static int (*volatile lock_pointer)(pthread_mutex_t *) = pthread_mutex_lock;
static long (*volatile syscall_pointer)(long, ...) = syscall;

/* The stack does not name a thread's first function, so the waits are one call further in. */
#define THREAD(name)                                                                               \
    static VISIBLE void name(void);                                                                \
    static void *start_##name(void *unused)                                                        \
    {                                                                                              \
        pthread_setname_np(pthread_self(), #name);                                                 \
        name();                                                                                    \
        sink = __LINE__;                                                                           \
        return NULL;                                                                               \
    }                                                                                              \
    static VISIBLE void name(void)

INLINED void inlined_wait(void)
{
    sink = (int)FUTEX_CALL(syscall, 0);
}

THREAD(bare_futex)
{
    inlined_wait();
}

THREAD(locks)
{
    sink = pthread_mutex_lock(&mutex);
}

THREAD(locks_pointer)
{
    sink = lock_pointer(&mutex);
}

THREAD(awaits)
{
    static pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&own);
    while (!never)
        pthread_cond_wait(&condition, &own);
}

THREAD(reads)
{
    int ends[2];
    if (!pipe(ends))
        sink = (int)read(ends[0], &(char){0}, 1);
}

static VISIBLE long wait_by_tail_call(void)
{
    return FUTEX_CALL(syscall, 0);
}

THREAD(tail_call)
{
    sink = (int)wait_by_tail_call();
}

THREAD(two_calls)
{
    sink = (int)syscall(SYS_gettid);
    sink = (int)FUTEX_CALL(syscall, 0);
}

/* Leaves the frames of a wait that is over, at every depth. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by `depth` */
static VISIBLE void stale_wait(int depth)
{
    if (depth)
        stale_wait(depth - 1);
    else
        FUTEX_CALL(syscall, 1);
    sink = depth;
}

static VISIBLE void wait_in_large_frame(void)
{
    volatile char unused[20000];
    unused[0] = 0;
    inlined_wait();
    sink = (unsigned char)unused[0];
}

THREAD(large_frame)
{
    stale_wait(10);
    wait_in_large_frame();
    sink = 1;
}

static VISIBLE void wait_over_stale_frames(void)
{
    volatile char unused[128];
    unused[0] = 0;
    inlined_wait();
    sink = (unsigned char)unused[0];
}

/* One of these depths ends where the next frame does, and so fits as well as that. */
THREAD(stale_frames)
{
    for (int depth = 12; depth >= never; depth--)
        stale_wait(depth);
    wait_over_stale_frames();
    sink = 2;
}

THREAD(variable_frame)
{
    volatile char *unused = alloca(512 + (size_t)never);
    unused[0] = 0;
    inlined_wait();
}

THREAD(by_pointer)
{
    sink = (int)FUTEX_CALL(syscall_pointer, 0);
}

static void in_handler(int number)
{
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it is meant to hang */
    sink = pthread_mutex_lock(&mutex);
}

THREAD(interrupted)
{
    sink = raise(SIGUSR1);
}

int main(void)
{
    void *(*const starts[])(void *) = {start_bare_futex,     start_locks,       start_locks_pointer,
                                       start_awaits,         start_reads,       start_tail_call,
                                       start_two_calls,      start_large_frame, start_stale_frames,
                                       start_variable_frame, start_by_pointer,  start_interrupted};
    signal(SIGUSR1, in_handler);
    pthread_mutex_lock(&mutex);
    pthread_t thread;
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        pthread_create(&thread, NULL, starts[i], NULL);
    puts("ready");
    fflush(stdout);
    sink = pthread_join(thread, NULL);
}
