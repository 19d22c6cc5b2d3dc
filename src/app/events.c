#include "events.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

static const int ending_signals[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                                     SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};

/* A blocked signal is queued even if it is ignored, so those that nohup or a shell has set to be
 * ignored are left alone. */
static void add_unless_ignored(sigset_t *set, int number)
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
        sigaddset(set, number);
}

static void take_signals(struct events *events)
{
    sigset_t set;
    sigemptyset(&set);
    ARRAY_EACH (number, ending_signals)
        add_unless_ignored(&set, *number);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGIO); /* see ui/keyboard.h */
    if (events->terminal) {
        add_unless_ignored(&set, SIGTSTP);
        sigaddset(&set, SIGCONT);
        sigaddset(&set, SIGWINCH);
    }
    events->signals = signalfd(events->signals, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    /* With these blocked, write fails with EPIPE or EFBIG instead of killing the process. */
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

bool events_open(struct events *events, const struct command *command, struct error *error)
{
    *events = (struct events){.signals = -1, .command = command};
    signal(SIGCHLD, SIG_DFL); /* if ignored, the command's status would be lost */
    sigprocmask(SIG_BLOCK, NULL, &events->old_mask);
    take_signals(events);
    return events->signals >= 0 || FAIL(error, "cannot take signals: %s", strerror(errno));
}

void events_close(struct events *events)
{
    events_close_terminal(events);
    forwarder_stop(&events->forwarder);
    close(events->signals);
}

bool events_open_terminal(struct events *events, bool color, bool shared, struct error *error)
{
    if (events->terminal)
        return true;
    /* ncurses sets handlers of its own for these, which would call it from any thread. */
    struct sigaction before[NSIG];
    const int handled[] = {SIGINT, SIGTERM, SIGTSTP, SIGWINCH};
    ARRAY_EACH (number, handled)
        sigaction(*number, NULL, &before[*number]);
    events->terminal = terminal_open(color, shared, error);
    ARRAY_EACH (number, handled)
        sigaction(*number, &before[*number], NULL);
    take_signals(events);
    return events->terminal;
}

static void set_unblocked(int number, bool unblocked)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(unblocked ? SIG_UNBLOCK : SIG_BLOCK, &set, NULL);
}

void events_close_terminal(struct events *events)
{
    terminal_close(events->terminal);
    events->terminal = NULL;
    set_unblocked(SIGTSTP, true);
}

static void suspend(struct events *events)
{
    terminal_suspend(events->terminal);
    raise(SIGTSTP);
    set_unblocked(SIGTSTP, true);
    set_unblocked(SIGTSTP, false);
}

static unsigned take_signal(struct events *events, const struct signalfd_siginfo *info)
{
    int number = (int)info->ssi_signo;
    if (number == SIGCHLD)
        return HAPPENED_CHILD;
    if (number == SIGIO)
        return events->terminal ? HAPPENED_KEYS : 0;
    if (number == SIGTSTP || number == SIGCONT || number == SIGWINCH) {
        if (!events->terminal)
            return 0;
        if (number == SIGTSTP)
            suspend(events);
        terminal_resync(events->terminal);
        return HAPPENED_REDRAW;
    }
    events->stop_asked_at = clock_now();
    sigaddset(&events->received, number);
    if (!events->command->pid)
        return HAPPENED_STOP;
    forwarder_hold(&events->forwarder, number);
    return events->terminal ? HAPPENED_STOP : 0;
}

bool events_has_received(const struct events *events, int number)
{
    sigset_t pending;
    sigpending(&pending);
    bool ending = false;
    ARRAY_EACH (each, ending_signals)
        ending |= *each == number;
    return ending && (sigismember(&events->received, number) || sigismember(&pending, number));
}

unsigned events_wait(struct events *events, nanos deadline, int fd)
{
    enum { SIGNALS, KEYS, INPUT };
    struct pollfd fds[] = {
        [SIGNALS] = {events->signals, POLLIN},
        [KEYS] = {events->terminal ? terminal_fd(events->terminal) : -1, POLLIN},
        [INPUT] = {fd, POLLIN},
    };
    struct forwarder *forwarder = &events->forwarder;
    if (forwarder->held && events->command->pid && forwarder->due < deadline)
        deadline = forwarder->due;
    nanos wait = deadline - clock_now();
    wait = wait < 0 ? 0 : wait;
    struct timespec timeout = {wait / SECOND, wait % SECOND};
    if (ppoll(fds, ARRAY_LEN(fds), deadline == NEVER ? NULL : &timeout, NULL) < 0)
        return 0;
    if (fds[KEYS].revents & ~POLLIN)
        return HAPPENED_STOP;
    unsigned happened = fds[KEYS].revents ? HAPPENED_KEYS : 0;
    struct signalfd_siginfo info;
    while (fds[SIGNALS].revents && read(events->signals, &info, sizeof info) == sizeof info)
        happened |= take_signal(events, &info);
    if (forwarder->held && events->command->pid && clock_now() >= forwarder->due)
        forwarder_flush(forwarder, events->command->pid);
    return happened;
}
