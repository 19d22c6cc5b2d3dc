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

/* Returns once it is running, with the signal mask `mask`. With `to_log` it leaves the terminal
 * alone: it writes to a new file, and reads /dev/null in place of a terminal. Its orphans
 * exec_command our children. On failure `status` is set too. */
bool command_start(struct command *command, char **argv, const sigset_t *mask, bool to_log,
                   struct error *error);
/* These two leave it a zombie, whose last figures can still be read. */
struct command_sample command_read(const struct command *command);
bool command_has_ended(const struct command *command);
/* Waits for it and sets `status`. */
void command_reap(struct command *command);
