/* Carries what ncurses draws to standard output without ever blocking. ncurses itself would wait
 * for a link that has stalled, and with it the sampling, the recording and every signal. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct outflow {
    FILE *file; /* for ncurses: standard output, except while a frame is being caught */
    int frame;  /* a file in memory */
    off_t sent, size;
};

/* False, with errno set, if it cannot be opened. Close it either way. */
bool outflow_open(struct outflow *outflow);
void outflow_close(struct outflow *outflow);

/* Keeps what `draw` writes to `file`, and begins to send it. All else must have been sent. */
void outflow_catch(struct outflow *outflow, int (*draw)(void));
/* Sends what the terminal will take. Returns whether that was all, and it has room for more. */
bool outflow_send(struct outflow *outflow);
/* Gives up what is not sent, and makes room for a few last codes. */
void outflow_clear(struct outflow *outflow);
