/* Usage: busy_loops NAME...
 * Runs a thread for each name. Some loops only wait, and the others work in ways that look alike.
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#define VISIBLE __attribute__((noinline))

enum { SIZE = 4096 };

static atomic_int never, taken = 1, free_lock;
static atomic_long counter;
static volatile int enabled = 1;
static volatile long sink;
static char text[SIZE];
static struct node {
    struct node *next;
} nodes[SIZE];

static VISIBLE void on_flag(void)
{
    while (!atomic_load(&never))
        continue;
}

static VISIBLE void on_fence(void)
{
    while (!atomic_load(&never))
        atomic_thread_fence(memory_order_seq_cst);
}

static VISIBLE void on_exchange(void)
{
    while (atomic_exchange(&taken, 1))
        continue;
}

static VISIBLE void on_compare(void)
{
    while (!__sync_bool_compare_and_swap((int *)&taken, 0, 1))
        continue;
}

static VISIBLE void on_yield(void)
{
    while (!atomic_load(&never))
        sched_yield();
}

static VISIBLE void on_poll(void)
{
    struct epoll_event event;
    for (int fd = epoll_create1(0); !epoll_wait(fd, &event, 1, 0);)
        continue;
}

static VISIBLE void brief_spin(void)
{
    for (int i = 0; i < 1000000 && !atomic_load(&never); i++)
        continue;
    usleep(5000);
}

static VISIBLE void count_up(void)
{
    for (volatile long i = 0; i < 1000000; i++)
        continue;
}

static VISIBLE void walk_list(void)
{
    for (const volatile struct node *node = nodes; node; node = node->next)
        continue;
}

static VISIBLE void scan_text(void)
{
    const volatile char *at = text;
    while (*at)
        at++;
}

static VISIBLE void sum_if_on(void)
{
    long sum = 0;
    for (int i = 0; i < SIZE; i++)
        if (enabled)
            sum += text[i];
    sink = sum;
}

static VISIBLE void add_up(void)
{
    atomic_fetch_add(&counter, 1);
}

static VISIBLE void add_by_cas(void)
{
    long old = atomic_load(&counter);
    while (!atomic_compare_exchange_weak(&counter, &old, old + 1))
        continue;
}

static VISIBLE void lock_alone(void)
{
    while (atomic_exchange(&free_lock, 1))
        continue;
    sink++;
    atomic_store_explicit(&free_lock, 0, memory_order_release);
}

static VISIBLE void read_zeros(void)
{
    static char buffer[1 << 20];
    for (int fd = open("/dev/zero", O_RDONLY); read(fd, buffer, sizeof buffer) > 0;)
        continue;
}

/* An event loop that always has work. */
static VISIBLE void serve_pipe(void)
{
    int ends[2];
    char byte = 0;
    if (pipe(ends))
        return;
    struct pollfd input = {.fd = ends[0], .events = POLLIN};
    while (write(ends[1], &byte, 1) > 0 && poll(&input, 1, -1) > 0 && read(ends[0], &byte, 1) > 0)
        continue;
}

/* clang-format off */
#define LOOP(function) {#function, function}
/* clang-format on */
static struct loop {
    const char *name;
    void (*step)(void);
} loops[] = {LOOP(on_flag),    LOOP(on_fence),   LOOP(on_exchange), LOOP(on_compare),
             LOOP(on_yield),   LOOP(on_poll),    LOOP(brief_spin),  LOOP(count_up),
             LOOP(walk_list),  LOOP(scan_text),  LOOP(sum_if_on),   LOOP(add_up),
             LOOP(add_by_cas), LOOP(lock_alone), LOOP(read_zeros),  LOOP(serve_pipe)};

static void *run(void *opaque)
{
    const struct loop *loop = opaque;
    for (;;)
        loop->step();
}

int main(int argc, char **argv)
{
    memset(text, 'x', SIZE - 1);
    for (int i = 0; i + 1 < SIZE; i++)
        nodes[i].next = &nodes[i + 1];
    for (int i = 1; i < argc; i++) {
        for (struct loop *loop = loops; loop < loops + sizeof loops / sizeof *loops; loop++) {
            pthread_t thread;
            if (strcmp(argv[i], loop->name) == 0 && pthread_create(&thread, NULL, run, loop) == 0)
                pthread_setname_np(thread, loop->name);
        }
    }
    puts("ready");
    fflush(stdout);
    pause();
}
