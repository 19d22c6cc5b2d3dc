/* Usage: in_handler plain|siginfo|altstack|clock
 * Stays in a signal handler that has interrupted a loop, or with `clock` reads the clock for ever.
 * The handler runs rather than blocks, since musl's own functions may have no CFI.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define VISIBLE __attribute__((noinline))

static volatile int looping;

static VISIBLE void on_signal(int number)
{
    if (!looping)
        return;
    if (write(STDOUT_FILENO, "ready\n", strlen("ready\n")) < 0)
        _exit(1);
    for (;;)
        looping = 0;
}

static VISIBLE void interrupted(void)
{
    for (;;)
        looping = 1;
}

static VISIBLE void read_clock(void)
{
    puts("ready");
    fflush(stdout);
    for (struct timespec now;;)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

/* A blocked thread shows threadtop that it may read the memory, where i386's vDSO comes from. */
static void *park(void *unused)
{
    for (;;)
        pause();
}

/* The thread inherits its mask. If it set one itself, it could take a signal before that. */
static void start_parked_thread(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_t parked;
    pthread_create(&parked, NULL, park, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

int main(int argc, char **argv)
{
    static char alternate[1 << 16];
    const char *mode = argc > 1 ? argv[1] : "plain";
    if (strcmp(mode, "clock") == 0)
        read_clock();
    start_parked_thread();
    struct sigaction action = {.sa_handler = on_signal};
    if (strcmp(mode, "siginfo") == 0)
        action.sa_flags = SA_SIGINFO;
    if (strcmp(mode, "altstack") == 0)
        action.sa_flags = SA_ONSTACK;
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
    sigaction(SIGALRM, &action, NULL);
    const struct timeval period = {.tv_usec = 10000};
    setitimer(ITIMER_REAL, &(struct itimerval){.it_interval = period, .it_value = period}, NULL);
    interrupted();
}
