/* The terminal. Only terminal.c calls ncurses. */
#pragma once

#include "threadtop/base/error.h"
#include "threadtop/base/page.h"

/* A key is a Unicode character or one of these. */
enum {
    INPUT_ESCAPE = 27,
    INPUT_UP = -100,
    INPUT_DOWN,
    INPUT_LEFT,
    INPUT_RIGHT,
    INPUT_PAGE_UP,
    INPUT_PAGE_DOWN,
    INPUT_HOME,
    INPUT_END,
    INPUT_BACKSPACE,
    INPUT_BACK_TAB,
    INPUT_CLICK,
    INPUT_WHEEL_UP,
    INPUT_WHEEL_DOWN,
};
/* Function key `number`, from 1 to 12. */
#define INPUT_F(number) (-200 - (number))

struct input {
    int key;
    int x, y; /* of a click */
};

struct terminal;

/* Whether standard output is a terminal that can address its cursor. */
bool terminal_usable(void);
/* Set `shared` if another program may be polling the terminal for input. That program then sees no
 * keys, and each key raises SIGIO, which the caller must have blocked. */
struct terminal *terminal_open(bool color, bool shared, struct error *error);
void terminal_close(struct terminal *terminal);

/* Polls readable when there is input, and reports POLLHUP when the terminal is gone. */
int terminal_fd(const struct terminal *terminal);
/* False if no key is pending. */
bool terminal_read(struct terminal *terminal, struct input *input);

void terminal_size(const struct terminal *terminal, int *width, int *height);
/* Sends what is left of the last page. Returns whether the terminal can accept a new one. */
bool terminal_ready(struct terminal *terminal);
/* False if part of the page is still to be sent. */
bool terminal_show(struct terminal *terminal, const struct page *page);

/* Gives the terminal back to the shell until the next page is shown. */
void terminal_suspend(struct terminal *terminal);
/* Re-reads the terminal's size, and makes the next page a full redraw. */
void terminal_resync(struct terminal *terminal);
