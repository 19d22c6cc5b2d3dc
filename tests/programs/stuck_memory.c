/* Usage: stuck_memory [FILE]. At a line on standard input, two threads start to wait for a mutex
 * that a third holds. If FILE is given, the main thread then waits with its futex and its stack
 * just below a page of that file which is not in memory. Whoever reads around either must wait for
 * it. */
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { STACK_SIZE = 256 << 10, FUTEX_ROOM = 16 };

static pthread_mutex_t account_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t line_read, lock_held;
static char *file_page;

static void *hold_account(void *unused)
{
    pthread_setname_np(pthread_self(), "holder");
    pthread_barrier_wait(&line_read);
    pthread_mutex_lock(&account_lock);
    pthread_barrier_wait(&lock_held);
    pause();
    return NULL;
}

static void *update_account(void *unused)
{
    pthread_barrier_wait(&lock_held);
    pthread_mutex_lock(&account_lock);
    return NULL;
}

static void wait_below_file_page(void)
{
    for (;;)
        syscall(SYS_futex, file_page - FUTEX_ROOM, FUTEX_WAIT_PRIVATE, 0, NULL);
}

/* The stack is the start of the file, and is brought into memory without the page after it. */
static int map_file_as_stack(const char *path)
{
    char *stack =
        mmap(NULL, STACK_SIZE + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE, open(path, O_RDONLY), 0);
    if (stack == MAP_FAILED || madvise(stack, STACK_SIZE + 1, MADV_RANDOM))
        return -1;
    memset(stack, 0, STACK_SIZE);
    file_page = stack + STACK_SIZE;
    return 0;
}

int main(int argc, char **argv)
{
    if (argc > 1 && map_file_as_stack(argv[1]))
        return 1;
    pthread_barrier_init(&line_read, NULL, 2);
    pthread_barrier_init(&lock_held, NULL, 3);
    pthread_t thread;
    pthread_create(&thread, NULL, hold_account, NULL);
    pthread_create(&thread, NULL, update_account, NULL);
    pthread_create(&thread, NULL, update_account, NULL);
    puts("ready");
    fflush(stdout);
    getchar();
    pthread_barrier_wait(&line_read);
    if (!file_page)
        return pause();

    ucontext_t context;
    getcontext(&context);
    context.uc_stack =
        (stack_t){.ss_sp = file_page - STACK_SIZE, .ss_size = STACK_SIZE - FUTEX_ROOM};
    makecontext(&context, wait_below_file_page, 0);
    return setcontext(&context);
}
