/* Usage: awaiting SHAPE [FILE...]. Waits on a child, a pipe, a socket, a file or a lock; main()
 * lists the shapes. Its children are named for their parts, and end with it. */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FILE_SIZE = 64 << 20 };

static char **files;
static char buffer[1 << 20];
static pthread_cond_t job_ready = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static sem_t permits;

static void ready(void)
{
    puts("ready");
    fflush(stdout);
}

static _Noreturn void rest(void)
{
    for (;;)
        pause();
}

/* Returns 0 in the child. */
static pid_t start(const char *name)
{
    pid_t pid = fork();
    if (!pid) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        prctl(PR_SET_NAME, name);
    }
    return pid;
}

static void start_thread(void *(*function)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, function, NULL);
}

static void await_input(int fd)
{
    if (read(fd, buffer, 1) < 0)
        exit(1);
}

/* The parent waits for a child that waits for the parent to read. */
static void unread_pipe(void)
{
    int ends[2];
    if (pipe(ends))
        exit(1);
    if (!start("writer")) {
        close(ends[0]);
        exit(write(ends[1], buffer, sizeof buffer) < 0);
    }
    close(ends[1]);
    ready();
    wait(NULL);
}

/* The parent reads, as its input, a pipe that two children could write. On SIGUSR1 a child closes
 * it. */
static void shared_pipe(void)
{
    int ends[2], signal_number;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    if (pipe(ends) || sigprocmask(SIG_BLOCK, &signals, NULL))
        exit(1);
    if (!start("first") || !start("second")) {
        sigwait(&signals, &signal_number);
        close(ends[1]);
        rest();
    }
    dup2(ends[0], STDIN_FILENO);
    ready();
    await_input(STDIN_FILENO);
}

static void two_children(void)
{
    if (!start("first") || !start("second"))
        rest();
    ready();
    wait(NULL);
}

static void named_child(void)
{
    pid_t first = start("first");
    if (!first || !start("second"))
        rest();
    ready();
    waitpid(first, NULL, 0);
}

static int stay_before_exec(void *unused)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "spawned");
    rest();
}

static void vforked_child(void)
{
    if (!start("first"))
        rest();
    ready();
    clone(stay_before_exec, buffer + sizeof buffer, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
}

static void local_socket(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
        exit(1);
    if (!start("server")) {
        close(ends[0]);
        rest();
    }
    close(ends[1]);
    ready();
    await_input(ends[0]);
}

static void lock_file(const char *path)
{
    flock(open(path, O_RDWR | O_CREAT, 0600), LOCK_EX);
}

static void lock_cycle(void)
{
    int taken[2], ledger = open("ledger", O_RDWR | O_CREAT, 0600);
    if (pipe(taken) || flock(ledger, LOCK_EX))
        exit(1);
    if (!start("auditor")) {
        close(ledger);
        lock_file("stock");
        close(taken[1]);
        lock_file("ledger");
        exit(1);
    }
    close(taken[1]);
    await_input(taken[0]);
    ready();
    lock_file("stock");
}

/* The process that takes the lock exits, and another keeps its descriptor. */
static void inherited_lock(void)
{
    int fd = open("ledger", O_RDWR | O_CREAT, 0600);
    if (!start("taker"))
        exit(flock(fd, LOCK_EX));
    wait(NULL);
    if (!start("heir"))
        rest();
    close(fd);
    ready();
    lock_file("ledger");
}

static void open_fifo(void)
{
    mkfifo("requests", 0600);
    ready();
    open("./requests", O_RDONLY);
}

static const volatile char *map_file(const char *path)
{
    void *data = mmap(NULL, FILE_SIZE, PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0);
    madvise(data, FILE_SIZE, MADV_RANDOM);
    return data;
}

static int stalled_fd;

static void *stat_missing(void *unused)
{
    stat(files[1], &(struct stat){0});
    return NULL;
}

static void *read_stalled(void *unused)
{
    await_input(stalled_fd);
    return NULL;
}

/* After a line of input, it stats files[1], reads files[0], and faults on the end of that. */
static void use_files(void)
{
    stalled_fd = open(files[0], O_RDONLY);
    const volatile char *data = map_file(files[0]);
    ready();
    await_input(STDIN_FILENO);
    start_thread(stat_missing);
    start_thread(read_stalled);
    exit(data[FILE_SIZE - 1]);
}

/* It maps two files, and keeps faulting on the second. */
static void fault_repeatedly(void)
{
    map_file(files[0]);
    const volatile char *data = map_file(files[1]);
    int fd = open(files[1], O_RDONLY);
    ready();
    for (;;) {
        buffer[0] = data[0];
        madvise((void *)data, FILE_SIZE, MADV_DONTNEED);
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    }
}

static void wait_on(pthread_cond_t *condition)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    for (;;)
        pthread_cond_wait(condition, &mutex);
}

static void *await_static(void *unused)
{
    wait_on(&job_ready);
    return NULL;
}

static void *await_heap(void *unused)
{
    wait_on(calloc(1, sizeof(pthread_cond_t)));
    return NULL;
}

static void *await_permit(void *unused)
{
    sem_wait(&permits);
    return NULL;
}

static void *write_table(void *unused)
{
    pthread_rwlock_wrlock(&table_lock);
    return NULL;
}

static void static_objects(void)
{
    sem_init(&permits, 0, 0);
    pthread_rwlock_rdlock(&table_lock);
    start_thread(await_static);
    start_thread(await_heap);
    start_thread(await_permit);
    start_thread(write_table);
    ready();
    rest();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {
        {"unread-pipe", unread_pipe},
        {"shared-pipe", shared_pipe},
        {"two-children", two_children},
        {"named-child", named_child},
        {"vfork", vforked_child},
        {"socket", local_socket},
        {"lock-cycle", lock_cycle},
        {"inherited-lock", inherited_lock},
        {"fifo", open_fifo},
        {"files", use_files},
        {"faults", fault_repeatedly},
        {"static", static_objects},
    };
    files = argv + 2;
    for (size_t i = 0; argc > 1 && i < sizeof shapes / sizeof *shapes; i++)
        if (strcmp(argv[1], shapes[i].name) == 0)
            shapes[i].run();
    return 2;
}
