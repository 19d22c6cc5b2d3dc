/* Usage: idle_or_not MODE. Programs whose threads wait in the same few calls, some for work and
 * some in trouble. The table at the end lists the modes. */
#include <arpa/inet.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;

static pthread_t start(const char *name, int count, void *(*function)(void *))
{
    pthread_t thread;
    while (count--)
        if (pthread_create(&thread, NULL, function, NULL) || pthread_setname_np(thread, name))
            abort();
    return thread;
}

static void ready(void)
{
    usleep(200000);
    puts("ready");
    fflush(stdout);
}

static void *tick(void *unused)
{
    for (;;)
        usleep(200000);
}

/* A bounded queue. */

enum { CAPACITY = 4 };
static pthread_cond_t not_full = PTHREAD_COND_INITIALIZER, not_empty = PTHREAD_COND_INITIALIZER;
static int queued, make_us, store_us;

KEEP static void enqueue_record(void)
{
    pthread_mutex_lock(&guard);
    while (queued == CAPACITY)
        pthread_cond_wait(&not_full, &guard);
    queued++;
    pthread_cond_signal(&not_empty);
    pthread_mutex_unlock(&guard);
}

KEEP static void dequeue_record(void)
{
    pthread_mutex_lock(&guard);
    while (!queued)
        pthread_cond_wait(&not_empty, &guard);
    queued--;
    pthread_cond_signal(&not_full);
    pthread_mutex_unlock(&guard);
}

KEEP static void store_record(void)
{
    for (volatile int i = 0; !store_us && i < 3000000; i++)
        continue;
    if (store_us)
        usleep(store_us);
    __asm__ volatile("");
}

static void *make_records(void *unused)
{
    for (;; usleep(make_us))
        enqueue_record();
}

static void *store_records(void *unused)
{
    for (;; store_record())
        dequeue_record();
}

static void run_queue(int makers, int storers)
{
    start("maker", makers, make_records);
    start("storer", storers, store_records);
    start("clock", 1, tick);
    ready();
}

static void slow_consumer(void)
{
    store_us = 15000;
    run_queue(4, 1);
}

static void slow_producer(void)
{
    make_us = 30000;
    store_us = 1000;
    run_queue(1, 4);
}

static void busy_consumers(void)
{
    run_queue(1, (int)sysconf(_SC_NPROCESSORS_ONLN));
}

/* A pool of permits. */

static sem_t permits;
static int rest_us;

KEEP static void borrow_scanner(void)
{
    sem_wait(&permits);
    __asm__ volatile("");
}

KEEP static void scan_page(void)
{
    usleep(20000);
    __asm__ volatile("");
}

KEEP static void scan_document(void)
{
    borrow_scanner();
    scan_page();
    sem_post(&permits);
}

static void *scan_documents(void *unused)
{
    for (;; usleep(rest_us))
        scan_document();
}

static void run_pool(unsigned size)
{
    sem_init(&permits, 0, size);
    start("scan", 8, scan_documents);
    ready();
}

static void small_pool(void)
{
    rest_us = 500;
    run_pool(2);
}

static void large_pool(void)
{
    rest_us = 100000;
    run_pool(8);
}

static void empty_pool(void)
{
    run_pool(0);
}

/* Waits that no other thread of the process will end. */

static void await_for_ever(void)
{
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&guard);
    for (;;)
        pthread_cond_wait(&never, &guard);
}

KEEP static void *await_verdict(void *unused)
{
    await_for_ever();
    return NULL;
}

static void lost_wakeup(void)
{
    pthread_t last = start("juror", 3, await_verdict);
    ready();
    pthread_join(last, NULL);
}

static void signal_daemon(void)
{
    start("juror", 3, await_verdict);
    ready();
}

static void semaphore_daemon(void)
{
    signal_daemon();
    sem_init(&permits, 0, 0);
    sem_wait(&permits);
}

static void on_hangup(int number)
{
    sem_post(&permits);
}

static void *await_hangup(void *unused)
{
    for (;;)
        sem_wait(&permits);
}

static void handler_daemon(void)
{
    sem_init(&permits, 0, 0);
    signal(SIGHUP, on_hangup);
    pthread_t thread = start("reload", 1, await_hangup);
    ready();
    pthread_join(thread, NULL);
}

/* Sleeps that are easy to take for something else. */

static void *poll_under_lock(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&guard);
        poll(NULL, 0, 50);
        pthread_mutex_unlock(&guard);
    }
}

static void polling_holder(void)
{
    start("update", 4, poll_under_lock);
    ready();
}

static void *push_samples(void *unused)
{
    for (;;)
        usleep(100000);
}

static void paced_producers(void)
{
    start("sensor", 2, push_samples);
    ready();
}

static void thread_leak(void)
{
    ready();
    for (;; usleep(100000))
        start("juror", 1, await_verdict);
}

static void thread_burst(void)
{
    ready();
    usleep(600000);
    start("juror", 30, await_verdict);
}

/* A lock that is built from a condition variable, and held in the kernel. */

static pthread_cond_t turn = PTHREAD_COND_INITIALIZER;
static unsigned next_ticket, serving;

KEEP static void gate_enter(void)
{
    pthread_mutex_lock(&guard);
    for (unsigned mine = next_ticket++; serving != mine;)
        pthread_cond_wait(&turn, &guard);
    pthread_mutex_unlock(&guard);
}

static void gate_leave(void)
{
    pthread_mutex_lock(&guard);
    serving++;
    pthread_cond_broadcast(&turn);
    pthread_mutex_unlock(&guard);
}

static void *pass_gate(void *unused)
{
    for (;; gate_leave())
        gate_enter();
}

static void *reseed(void *unused)
{
    static char seed[1 << 24];
    for (;; gate_leave()) {
        gate_enter();
        if (syscall(SYS_getrandom, seed, sizeof seed, 0) < 0)
            abort();
    }
}

static void gate(void)
{
    start("clerk", 6, pass_gate);
    start("reseed", 1, reseed);
    ready();
}

/* A barrier. */

static pthread_barrier_t beat;

static void *play_voice(void *unused)
{
    for (;;)
        pthread_barrier_wait(&beat);
}

static void *conduct(void *unused)
{
    for (;; usleep(40000))
        pthread_barrier_wait(&beat);
}

static void *play_slow_voice(void *unused)
{
    for (;; scan_page())
        pthread_barrier_wait(&beat);
}

static void run_barrier(void *(*last)(void *))
{
    pthread_barrier_init(&beat, NULL, 4);
    start("voice", 3, play_voice);
    start("last", 1, last);
    ready();
}

static void paced_barrier(void)
{
    run_barrier(conduct);
}

static void slow_party(void)
{
    run_barrier(play_slow_voice);
}

/* A frame loop: main opens a barrier at each tick of a timer, and waits at another for the pool. */

static pthread_barrier_t frame_done;
static useconds_t draw_us;

static void *draw_frames(void *unused)
{
    static _Atomic int painters;
    useconds_t own_us = painters++ ? 0 : draw_us;
    for (;;) {
        pthread_barrier_wait(&beat);
        usleep(own_us);
        pthread_barrier_wait(&frame_done);
    }
}

static void run_frames(useconds_t slowest_painter_us)
{
    draw_us = slowest_painter_us;
    pthread_barrier_init(&beat, NULL, 4);
    pthread_barrier_init(&frame_done, NULL, 4);
    start("painter", 3, draw_frames);
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct timespec period = {0, 30000000};
    timerfd_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
    ready();
    for (uint64_t ticks; read(timer, &ticks, sizeof ticks) > 0;) {
        pthread_barrier_wait(&beat);
        pthread_barrier_wait(&frame_done);
    }
}

static void timed_frames(void)
{
    run_frames(9000);
}

static void late_frames(void)
{
    run_frames(27000);
}

/* The late party is another process, so this one's resting timer thread explains nothing. */
static void remote_party(void)
{
    pthread_barrier_t *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(shared, &attributes, 2);
    if (!fork()) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;; scan_page())
            pthread_barrier_wait(shared);
    }
    start("tick", 1, tick);
    ready();
    for (;;)
        pthread_barrier_wait(shared);
}

/* Servers. */

static int listener;

static int open_connection(void)
{
    struct sockaddr_in address;
    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address))
        abort();
    return fd;
}

/* The clients are another process, which is no child of this one. */
static void open_listener(int clients, const char *request)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 64))
        abort();
    if (!clients || fork())
        return;
    if (fork())
        _exit(0);
    struct pollfd first = {open_connection(), POLLIN};
    for (int fd = first.fd; clients-- && write(fd, request, strlen(request)) >= 0;)
        fd = clients ? open_connection() : -1;
    close(listener);
    poll(&first, 1, -1);
    _exit(0);
}

static void *accept_in_turn(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&guard);
        int fd = accept(listener, NULL, NULL);
        pthread_mutex_unlock(&guard);
        close(fd);
    }
}

static void accept_mutex(void)
{
    open_listener(0, "");
    start("server", 5, accept_in_turn);
    ready();
}

static void *read_under_lock(void *unused)
{
    for (char byte;;) {
        int fd = accept(listener, NULL, NULL);
        pthread_mutex_lock(&guard);
        if (read(fd, &byte, 1) < 0)
            abort();
        pthread_mutex_unlock(&guard);
    }
}

static void silent_client(void)
{
    open_listener(5, "");
    start("server", 5, read_under_lock);
    ready();
}

KEEP static void draw_chart(void)
{
    sleep(60);
    __asm__ volatile("");
}

static void *serve_slowly(void *unused)
{
    for (char byte; read(accept(listener, NULL, NULL), &byte, 1) > 0;)
        draw_chart();
    return NULL;
}

static void full_server(void)
{
    open_listener(10, "?");
    start("server", 2, serve_slowly);
    ready();
}

/* A proxy that has sent five requests to its backend, a child process. */
static void run_event_loop(int answers)
{
    open_listener(0, "");
    int epoll = epoll_create1(0), fds[5];
    for (int i = 0; i < 5; i++)
        fds[i] = open_connection();
    if (!fork()) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (char byte;;) {
            int fd = accept(listener, NULL, NULL);
            if (read(fd, &byte, 1) != 1 || usleep(20000) || (answers && write(fd, "!", 1) != 1))
                abort();
        }
    }
    close(listener);
    open_listener(0, "");
    for (int i = 0; i < 5; i++) {
        char byte;
        if (write(fds[i], "?", 1) != 1 || (answers && read(fds[i], &byte, 1) != 1))
            abort();
        epoll_ctl(epoll, EPOLL_CTL_ADD, fds[i], &(struct epoll_event){EPOLLIN});
    }
    sleep(1);
    ready();
    epoll_wait(epoll, &(struct epoll_event){0}, 1, -1);
}

static void stuck_backend(void)
{
    run_event_loop(0);
}

static void quiet_backend(void)
{
    run_event_loop(1);
}

static void *await_flag(void *unused)
{
    static int flag = 7;
    for (;;)
        syscall(SYS_futex, &flag, FUTEX_WAIT_PRIVATE, 7, NULL);
}

static void service_thread(void)
{
    open_listener(0, "");
    start("server", 2, serve_slowly);
    start("service", 1, await_flag);
    ready();
}

static void *read_helper(void *unused)
{
    int ends[2];
    if (pipe(ends))
        abort();
    if (!fork()) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
    }
    close(ends[1]);
    for (char byte; read(ends[0], &byte, 1) > 0;)
        continue;
    return unused;
}

static void unwatched_helper(void)
{
    start("reader", 1, read_helper);
    usleep(100000);
    accept_mutex();
}

static void *broadcast(void *unused)
{
    static char news[1 << 16];
    pthread_mutex_lock(&guard);
    int subscriber = accept(listener, NULL, NULL);
    while (write(subscriber, news, sizeof news) > 0)
        continue;
    return unused;
}

static void stalled_subscriber(void)
{
    open_listener(0, "");
    if (!fork()) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NAME, "subscriber");
        open_connection();
        close(listener);
        pause();
    }
    start("feed", 4, broadcast);
    ready();
}

static const struct {
    const char *name;
    void (*run)(void);
} modes[] = {
    {"slow-consumer", slow_consumer},
    {"slow-producer", slow_producer},
    {"busy-consumers", busy_consumers},
    {"small-pool", small_pool},
    {"large-pool", large_pool},
    {"empty-pool", empty_pool},
    {"lost-wakeup", lost_wakeup},
    {"signal-daemon", signal_daemon},
    {"semaphore-daemon", semaphore_daemon},
    {"thread-leak", thread_leak},
    {"thread-burst", thread_burst},
    {"accept-mutex", accept_mutex},
    {"silent-client", silent_client},
    {"full-server", full_server},
    {"service-thread", service_thread},
    {"paced-barrier", paced_barrier},
    {"slow-party", slow_party},
    {"timed-frames", timed_frames},
    {"late-frames", late_frames},
    {"remote-party", remote_party},
    {"unwatched-helper", unwatched_helper},
    {"stalled-subscriber", stalled_subscriber},
    {"gate", gate},
    {"handler-daemon", handler_daemon},
    {"polling-holder", polling_holder},
    {"paced-producers", paced_producers},
    {"stuck-backend", stuck_backend},
    {"quiet-backend", quiet_backend},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run();
            pause();
        }
    }
    return 2;
}
