/* The main thread's one wait, for a deadline, signals, keys or input. It also handles suspending
 * and resizing the terminal. */
#pragma once

#include "command.h"
#include "forwarder.h"
#include "threadtop/ui/terminal.h"

struct events {
    int signals;               /* a signalfd */
    sigset_t old_mask;         /* for a command to start with */
    struct terminal *terminal; /* may be NULL */
    const struct command *command;
    struct forwarder forwarder;
    sigset_t received;   /* the terminating signals received so far */
    nanos stop_asked_at; /* when a signal or the user last asked to stop; 0 if never */
};

enum {
    HAPPENED_STOP = 1 << 0, /* a terminating signal came, or the terminal is gone */
    HAPPENED_KEYS = 1 << 1,
    HAPPENED_REDRAW = 1 << 2, /* the terminal was resized, or came back from the shell */
    HAPPENED_CHILD = 1 << 3,
};

/* Call it before any thread or command is started. */
bool events_open(struct events *events, const struct command *command, struct error *error);
void events_close(struct events *events);

/* The arguments are those of terminal_open. */
bool events_open_terminal(struct events *events, bool color, bool shared, struct error *error);
void events_close_terminal(struct events *events);

/* Whether this signal has been sent to threadtop. */
bool events_has_received(const struct events *events, int number);

/* Waits until `deadline` on the monotonic clock, or until `fd`, which may be -1, is readable.
 * Returns the HAPPENED flags. While a command runs, a terminating signal is forwarded to it, and
 * gives HAPPENED_STOP only if the screen is open. */
unsigned events_wait(struct events *events, nanos deadline, int fd);
