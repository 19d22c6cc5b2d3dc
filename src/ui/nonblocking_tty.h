/* Writes ncurses' output to standard output without blocking. ncurses itself would block on a
 * stalled connection, which would also stop sampling, recording and signal handling. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct nonblocking_tty {
    FILE *file; /* for ncurses: standard output, or `frame` during a capture */
    int frame;  /* a memfd that holds the last frame's bytes */
    off_t sent, size;
};

/* Returns false and sets errno on failure. Call nonblocking_tty_close in either case. */
bool nonblocking_tty_open(struct nonblocking_tty *tty);
void nonblocking_tty_close(struct nonblocking_tty *tty);

/* Captures what `draw` writes to `file`, and starts to send it. The previous frame must have been
 * sent in full. */
void nonblocking_tty_capture(struct nonblocking_tty *tty, int (*draw)(void));
/* Sends as much as the terminal accepts. Returns whether the frame is sent and the terminal is
 * writable again. */
bool nonblocking_tty_send(struct nonblocking_tty *tty);
/* Discards unsent output, so that the codes that restore the terminal can be written at once. */
void nonblocking_tty_discard(struct nonblocking_tty *tty);
