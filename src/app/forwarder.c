#include "forwarder.h"

#include "threadtop/base/file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define HOLD_TIME (200 * MILLISECOND)

enum { LAST_STANDARD_SIGNAL = 31 };

static uint64_t bit_of(int number)
{
    return UINT64_C(1) << (number - 1);
}

/* The witness runs cat, so that pkill, killall and pidof do not match it as threadtop: a signal
 * sent to both would look like one sent to the group. If cat is missing, the read below waits
 * instead. */
static void exec_witness(const int ends[2])
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    close(ends[1]);
    dup2(ends[0], STDIN_FILENO);
    int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(null, STDOUT_FILENO);
    dup2(null, STDERR_FILENO);
    execlp("cat", "cat", (char *)NULL);
    char byte = 0;
    _exit(read(STDIN_FILENO, &byte, 1) != 0);
}

/* If this fails there is no witness, and every signal is passed on. */
void forwarder_start(struct forwarder *forwarder)
{
    int ends[2];
    forwarder->witness = 0;
    if (pipe2(ends, O_CLOEXEC))
        return;
    pid_t pid = fork();
    if (pid == 0)
        exec_witness(ends);
    close(ends[0]);
    if (pid < 0) {
        close(ends[1]);
        return;
    }
    forwarder->witness = pid;
    forwarder->witness_pipe = ends[1];
}

void forwarder_stop(struct forwarder *forwarder)
{
    if (!forwarder->witness)
        return;
    close(forwarder->witness_pipe);
    kill(forwarder->witness, SIGKILL);
    waitpid(forwarder->witness, NULL, 0);
    forwarder->witness = 0;
}

void forwarder_hold(struct forwarder *forwarder, int number)
{
    if (!forwarder->held)
        forwarder->due = clock_now() + HOLD_TIME;
    forwarder->held |= bit_of(number);
}

static uint64_t pending_in(pid_t pid)
{
    char status[16 * 1024]; /* the list of groups comes first, and may be long */
    file_read(status, sizeof status, "/proc/%d/status", pid);
    const char *set = file_field(status, "ShdPnd:");
    return set ? strtoull(set, NULL, 16) : 0;
}

/* The signals that were sent to the group since the last call. Nothing clears another process's
 * pending set, so the witness is replaced; the two overlap, so that none is missed. */
static uint64_t take_group_signals(struct forwarder *forwarder)
{
    uint64_t seen = forwarder->carried;
    if (pending_in(forwarder->witness)) {
        struct forwarder old = *forwarder;
        forwarder_start(forwarder);
        seen |= pending_in(old.witness);
        forwarder_stop(&old);
    }
    forwarder->carried = seen & pending_in(getpid());
    return seen;
}

void forwarder_flush(struct forwarder *forwarder, pid_t command)
{
    uint64_t unsent = forwarder->held;
    uint64_t to_group = take_group_signals(forwarder);
    forwarder->held = 0;
    if (getpgid(command) == getpgrp())
        unsent &= ~to_group;
    for (int number = 1; number <= LAST_STANDARD_SIGNAL; number++)
        if (unsent & bit_of(number))
            kill(command, number);
}
