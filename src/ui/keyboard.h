/* The terminal's input, as a stream for ncurses.
 *
 * In `ssh host ... | threadtop --replay -`, ssh polls the same terminal and would read some of the
 * keys. So a shared terminal gets VMIN 255: poll then reports no input to anybody, while SIGIO
 * still announces each key and a non-blocking read returns it. ncurses polls too, so it gets the
 * keys through a pipe. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct keyboard {
    int tty;    /* reports POLLHUP when the terminal is gone */
    FILE *file; /* for ncurses */
    int relay;  /* the write end of `file` if the terminal is shared, else -1 */
};

enum { ESCAPE_DELAY_MS = 25 }; /* the longest pause within one escape sequence */

/* With `shared`, SIGIO must be blocked. Returns false and sets errno on failure. Call
 * keyboard_close in either case. */
bool keyboard_open(struct keyboard *keyboard, bool shared);
void keyboard_close(struct keyboard *keyboard);

/* Sets VMIN on a shared terminal. Call it after entering cbreak mode. */
void keyboard_set_modes(const struct keyboard *keyboard);
/* Makes what has been typed readable from `file`. */
void keyboard_fetch(const struct keyboard *keyboard);
