/* Usage: wait_chains MODE. Chains and cycles of waits; the table at the end lists the modes. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

enum { LOCKS = 200 };

static pthread_mutex_t locks[LOCKS];
static pthread_barrier_t all_hold;

static pthread_t start(const char *name, void *(*function)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, argument) || pthread_setname_np(thread, name))
        abort();
    return thread;
}

static void ready(void)
{
    usleep(300000);
    puts("ready");
    fflush(stdout);
}

/* Returns 0 in the child, which ends with its parent. */
static pid_t start_child(const char *name)
{
    pid_t pid = fork();
    if (!pid) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NAME, name);
    }
    return pid;
}

KEEP static void sleep_with_lock(void)
{
    sleep(60);
    exit(0);
}

static void *hold_and_want_next(void *lock)
{
    long i = (pthread_mutex_t *)lock - locks;
    pthread_mutex_lock(&locks[i]);
    pthread_barrier_wait(&all_hold);
    if (i == LOCKS - 1)
        sleep_with_lock();
    pthread_mutex_lock(&locks[i + 1]);
    return NULL;
}

static void chain(void)
{
    pthread_barrier_init(&all_hold, NULL, LOCKS);
    for (long i = 0; i < LOCKS; i++)
        start("link", hold_and_want_next, &locks[i]);
    ready();
}

static void *want_one(void *lock)
{
    pthread_mutex_lock(lock);
    return NULL;
}

static void star(void)
{
    for (long i = 0; i < LOCKS; i++) {
        pthread_mutex_lock(&locks[i]);
        start("ray", want_one, &locks[i]);
    }
    ready();
    sleep_with_lock();
}

/* The lock of a stream records no owner that threadtop reads. */

KEEP static void *log_then_trace(void *unused)
{
    flockfile(stdin);
    pthread_barrier_wait(&all_hold);
    flockfile(stderr);
    return unused;
}

KEEP static void *trace_then_log(void *unused)
{
    flockfile(stderr);
    pthread_barrier_wait(&all_hold);
    flockfile(stdin);
    return unused;
}

static void ownerless_cycle(void)
{
    pthread_barrier_init(&all_hold, NULL, 2);
    start("log", log_then_trace, NULL);
    start("trace", trace_then_log, NULL);
    ready();
}

KEEP static void format_date(void)
{
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): this is the fault to be found */
    localtime_r(&(time_t){0}, &(struct tm){0});
    __asm__ volatile("");
}

KEEP static void on_alarm(int number)
{
    format_date();
    __asm__ volatile("");
}

static void *format_dates(void *unused)
{
    for (;;)
        format_date();
}

static void handler(void)
{
    signal(SIGUSR1, on_alarm);
    pthread_t thread = start("dates", format_dates, NULL);
    for (int i = 0; i < 300; i++) {
        usleep(1000);
        pthread_kill(thread, SIGUSR1);
    }
    ready();
}

static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;

KEEP static void *update_index(void *unused)
{
    for (;; usleep(1000)) {
        pthread_rwlock_wrlock(&index_lock);
        pthread_rwlock_unlock(&index_lock);
    }
}

KEEP static void *back_up_index(void *unused)
{
    for (;; usleep(3000)) {
        pthread_rwlock_rdlock(&index_lock);
        usleep(300000);
        pthread_rwlock_unlock(&index_lock);
    }
}

static void slow_reader(void)
{
    start("backup", back_up_index, NULL);
    for (int i = 0; i < 3; i++)
        start("update", update_index, NULL);
    ready();
}

static int own_socket[2];

KEEP static void *send_under_lock(void *unused)
{
    static char records[1 << 20];
    pthread_mutex_lock(locks);
    return write(own_socket[1], records, sizeof records) < 0 ? NULL : unused;
}

static void own_peer(void)
{
    socketpair(AF_UNIX, SOCK_STREAM, 0, own_socket);
    start("send", send_under_lock, NULL);
    ready();
    want_one(locks);
}

static void lock_files(const char *first, const char *second)
{
    flock(open(first, O_RDWR | O_CREAT, 0600), LOCK_EX);
    usleep(100000);
    if (second)
        flock(open(second, O_RDWR | O_CREAT, 0600), LOCK_EX);
    pause();
}

static void run_file_locks(const char *second)
{
    if (!start_child("debit"))
        lock_files("debits", "credits");
    if (!start_child("credit"))
        lock_files("credits", second);
    ready();
}

static void file_cycle(void)
{
    run_file_locks("debits");
}

static void file_chain(void)
{
    run_file_locks(NULL);
}

/* The parent waits for a child that writes more than a pipe holds. */
static void run_pipe(int other_readers)
{
    static char output[1 << 20];
    int ends[2];
    if (pipe(ends))
        abort();
    pid_t writer = start_child("export");
    if (!writer)
        _exit(close(ends[0]) || write(ends[1], output, sizeof output) < 0);
    close(ends[1]);
    if (other_readers && !start_child("pager"))
        pause();
    ready();
    waitpid(writer, NULL, 0);
}

static void pipe_cycle(void)
{
    run_pipe(0);
}

static void pipe_shared(void)
{
    run_pipe(1);
}

/* A helper process echoes what it is sent. One thread sends, and another reads the replies. */

static int to_helper[2], from_helper[2];

static void start_helper(void)
{
    if (pipe(to_helper) || pipe(from_helper))
        abort();
    if (!start_child("helper")) {
        dup2(to_helper[0], STDIN_FILENO);
        close(to_helper[1]);
        close(from_helper[0]);
        for (char byte; read(STDIN_FILENO, &byte, 1) > 0 && write(from_helper[1], &byte, 1) > 0;)
            continue;
        _exit(0);
    }
    close(to_helper[0]);
    close(from_helper[1]);
}

KEEP static void *read_replies(void *unused)
{
    for (char byte; read(from_helper[0], &byte, 1) > 0;)
        continue;
    return unused;
}

KEEP static void *send_queries(void *microseconds)
{
    while (!usleep(*(useconds_t *)microseconds) && write(to_helper[1], "?", 1) > 0)
        continue;
    return NULL;
}

static void run_helper(useconds_t interval, bool main_reads)
{
    start_helper();
    start("sender", send_queries, &interval);
    if (!main_reads)
        start("reader", read_replies, NULL);
    ready();
    if (main_reads)
        read_replies(NULL);
    pause();
}

static void helper_in_use(void)
{
    run_helper(300000, false);
}

static void helper_unused(void)
{
    run_helper(60000000, false);
}

static void helper_awaited(void)
{
    run_helper(60000000, true);
}

static const struct {
    const char *name;
    void (*run)(void);
} modes[] = {
    {"chain", chain},
    {"star", star},
    {"own-peer", own_peer},
    {"ownerless-cycle", ownerless_cycle},
    {"handler", handler},
    {"slow-reader", slow_reader},
    {"file-cycle", file_cycle},
    {"file-chain", file_chain},
    {"pipe-cycle", pipe_cycle},
    {"pipe-shared", pipe_shared},
    {"helper-in-use", helper_in_use},
    {"helper-unused", helper_unused},
    {"helper-awaited", helper_awaited},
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
