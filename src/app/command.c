#include "command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNALLED = 128 };

static int open_log(struct command *command, struct error *error)
{
    const char *dir = getenv("TMPDIR");
    snprintf(command->log, sizeof command->log, "%s/threadtop-XXXXXX.log",
             dir && *dir ? dir : "/tmp");
    int fd = mkostemps(command->log, (int)strlen(".log"), O_CLOEXEC);
    if (fd < 0)
        error_format(error, "cannot create %s: %s", command->log, strerror(errno));
    return fd;
}

/* Runs in the forked child. posix_spawn is not used because it would leave the C library's internal
 * signals ignored in the command. */
static void exec_command(char **argv, const sigset_t *mask, int log, int failures)
{
    if (log >= 0) {
        if (isatty(STDIN_FILENO))
            dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
    }
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(argv[0], argv);
    int failure = errno;
    bool reported = write(failures, &failure, sizeof failure) == sizeof failure;
    _exit(reported && failure == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

bool command_start(struct command *command, char **argv, const sigset_t *mask, bool to_log,
                   struct error *error)
{
    *command = (struct command){.status = EXIT_FAILURE};
    int log = to_log ? open_log(command, error) : -1;
    int failures[2];
    if (to_log && log < 0)
        return false;
    if (pipe2(failures, O_CLOEXEC))
        return FAIL(error, "cannot run %s: %s", argv[0], strerror(errno));

    prctl(PR_SET_CHILD_SUBREAPER, 1);
    command->started = clock_now();
    pid_t pid = fork();
    if (pid == 0)
        exec_command(argv, mask, log, failures[1]);
    int failure = pid < 0 ? errno : 0;
    command->pid = pid < 0 ? 0 : pid;
    close(failures[1]);
    if (log >= 0)
        close(log);
    /* A successful exec closes the pipe with nothing in it. */
    if (read(failures[0], &failure, sizeof failure) > 0)
        command_reap(command);
    close(failures[0]);
    if (failure && to_log) {
        unlink(command->log);
        command->log[0] = '\0';
    }
    return !failure || FAIL(error, "cannot run %s: %s", argv[0], strerror(failure));
}

struct command_sample command_read(const struct command *command)
{
    siginfo_t info = {0};
    if (!command->pid)
        return (struct command_sample){COMMAND_NONE};
    if (waitid(P_PID, (id_t)command->pid, &info, WEXITED | WNOHANG | WNOWAIT))
        return (struct command_sample){COMMAND_ENDED, .status = EXIT_FAILURE};
    if (!info.si_pid)
        return (struct command_sample){COMMAND_RUNNING};
    if (info.si_code == CLD_EXITED)
        return (struct command_sample){COMMAND_ENDED, .status = info.si_status};
    return (struct command_sample){COMMAND_ENDED, .status = STATUS_SIGNALLED + info.si_status,
                                   .signal = info.si_status};
}

bool command_has_ended(const struct command *command)
{
    return command_read(command).phase == COMMAND_ENDED;
}

void command_reap(struct command *command)
{
    waitid(P_PID, (id_t)command->pid, &(siginfo_t){0}, WEXITED | WNOWAIT);
    command->status = command_read(command).status;
    waitpid(command->pid, NULL, 0);
    command->pid = 0;
}
