/* Carries what ncurses draws to standard output without ever blocking. ncurses itself would wait
 * for a link that has stalled, and with it the sampling, the recording and every signal. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct nonblocking_tty {
    FILE *file; /* for ncurses: standard output, except while a frame is being caught */
    int frame;  /* a file in memory */
    off_t sent, size;
};

/* False, with errno set, if it cannot be opened. Close it either way. */
bool nonblocking_tty_open(struct nonblocking_tty *tty);
void nonblocking_tty_close(struct nonblocking_tty *tty);

/* Keeps what `draw` writes to `file`, and begins to send it. All else must have been sent. */
void nonblocking_tty_capture(struct nonblocking_tty *tty, int (*draw)(void));
/* Sends what the terminal will take. Returns whether that was all, and it has room for more. */
bool nonblocking_tty_send(struct nonblocking_tty *tty);
/* Gives up what is not sent, and makes room for a few last codes. */
void nonblocking_tty_discard(struct nonblocking_tty *tty);
