/* The command that `threadtop -- CMD` runs. */
#pragma once

#include "threadtop/base/clock.h"
#include "threadtop/base/error.h"
#include "threadtop/evidence/sample.h"

#include <limits.h>
#include <signal.h>

struct command {
    pid_t pid; /* 0 if there is none, or it has been reaped */
    nanos started;
    int status;         /* as a shell gives it */
    char log[PATH_MAX]; /* where its output goes, or "" */
};

/* Returns once the command is running, with the signal mask `mask`. With `to_log`, its output goes
 * to a new file, and its input is /dev/null if it would be a terminal. threadtop becomes the
 * subreaper of its orphans. A failure also sets `status`. */
bool command_start(struct command *command, char **argv, const sigset_t *mask, bool to_log,
                   struct error *error);
/* These two do not reap the command, so its final counters can still be read from /proc. */
struct command_sample command_read(const struct command *command);
bool command_has_ended(const struct command *command);
/* Waits for the command to end, reaps it and sets `status`. */
void command_reap(struct command *command);
