/* Usage: titled_server WORKERS idle|locked|helper [ARGUMENT...]
 *
 * A master that forks workers, and gives each process a title. They sleep, or with "locked" queue
 * for a file lock that the first one holds. SIGUSR1 makes a worker change its title, and the master
 * fork one more. With "helper" it is a threaded service with no title, whose child is sleep(1). */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { FIRST_PORT = 40000, TICK_MICROSECONDS = 10000 };

static char *title_area;
static size_t title_size;
static sigset_t cues;

/* As servers do: the title replaces the arguments, and may run on into the environment. */
static void claim_title_area(int argc, char **argv)
{
    char *last = argv[argc - 1];
    for (char **variable = environ; *variable; variable++)
        last = *variable;
    title_area = argv[0];
    title_size = (size_t)(last + strlen(last) - title_area);
    environ = NULL;
}

static void set_title(const char *title)
{
    strncpy(title_area, title, title_size);
}

static void set_worker_title(int index, const char *activity)
{
    char title[128];
    snprintf(title, sizeof title, "shop: app orders 127.0.0.1(%d) %s", FIRST_PORT + index,
             activity);
    set_title(title);
}

static void await_cue(void)
{
    int number = 0;
    sigwait(&cues, &number);
}

static void start_worker(int index, int locked)
{
    int started[2];
    if (pipe(started))
        exit(1);
    if (fork()) {
        close(started[1]);
        if (read(started[0], &(char){0}, 1) != 0)
            exit(1);
        close(started[0]);
        return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    int lock = locked ? open("table.lock", O_RDWR | O_CREAT, 0600) : -1;
    if (locked && flock(lock, LOCK_EX | LOCK_NB) == 0)
        set_worker_title(index, "idle in transaction");
    else
        set_worker_title(index, locked ? "UPDATE waiting" : "idle");
    close(started[1]);
    if (locked)
        flock(lock, LOCK_EX);
    for (;;) {
        await_cue();
        set_worker_title(index, "idle in transaction");
    }
}

static void *tick(void *unused)
{
    for (;;)
        usleep(TICK_MICROSECONDS);
    return NULL;
}

static void start_helper(void)
{
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execlp("sleep", "sleep", "1000", NULL);
        _exit(1);
    }
    pthread_t thread;
    pthread_create(&thread, NULL, tick, NULL);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    int workers = (int)strtol(argv[1], NULL, 10), locked = strcmp(argv[2], "locked") == 0;
    sigemptyset(&cues);
    sigaddset(&cues, SIGUSR1);
    sigprocmask(SIG_BLOCK, &cues, NULL);
    if (strcmp(argv[2], "helper") == 0) {
        start_helper();
    } else {
        char title[256];
        snprintf(title, sizeof title, "shop: master process shop %s", argv[argc - 1]);
        claim_title_area(argc, argv);
        set_title(title);
    }
    for (int index = 0; index < workers; index++)
        start_worker(index, locked);
    puts("ready");
    fflush(stdout);
    for (;; workers++) {
        await_cue();
        start_worker(workers, locked);
    }
}
