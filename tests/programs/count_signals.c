/* Prints "ready", then the number and sender of each SIGTERM, SIGINT and SIGHUP, until SIGUSR2.
 * With an argument it first moves to a process group of its own. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGHUP);
    sigaddset(&set, SIGUSR2);
    sigprocmask(SIG_BLOCK, &set, NULL);
    if (argc > 1)
        setpgid(0, 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    for (;;) {
        siginfo_t info;
        int number = sigwaitinfo(&set, &info);
        if (number > 0)
            printf("%d %d\n", number, info.si_pid);
        /* Pending signals come lowest first, so those sent with SIGUSR2 may still be waiting. */
        if (number == SIGUSR2)
            break;
    }
    for (siginfo_t info; sigtimedwait(&set, &info, &(struct timespec){0}) > 0;)
        printf("%d %d\n", info.si_signo, info.si_pid);
    return 0;
}
