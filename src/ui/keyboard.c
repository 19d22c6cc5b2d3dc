#include "keyboard.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

bool keyboard_open(struct keyboard *keyboard, bool shared)
{
    *keyboard = (struct keyboard){.tty = -1, .relay = -1};
    if (!shared) {
        /* Standard input may be a recording, or a command's input. */
        keyboard->file = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
        keyboard->tty = keyboard->file ? fileno(keyboard->file) : -1;
        return keyboard->file;
    }
    int ends[2];
    keyboard->tty = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    /* Without an owner, SIGIO would go to the whole foreground process group. */
    if (keyboard->tty < 0 || fcntl(keyboard->tty, F_SETOWN, getpid()) ||
        fcntl(keyboard->tty, F_SETFL, O_ASYNC | O_NONBLOCK) || pipe2(ends, O_CLOEXEC | O_NONBLOCK))
        return false;
    keyboard->relay = ends[1];
    keyboard->file = fdopen(ends[0], "r");
    return keyboard->file;
}

void keyboard_close(struct keyboard *keyboard)
{
    if (keyboard->tty >= 0 && (!keyboard->file || keyboard->relay >= 0))
        close(keyboard->tty);
    if (keyboard->relay >= 0)
        close(keyboard->relay);
    if (keyboard->file && keyboard->file != stdin)
        fclose(keyboard->file);
}

void keyboard_set_modes(const struct keyboard *keyboard)
{
    struct termios modes;
    if (keyboard->relay < 0 || tcgetattr(keyboard->tty, &modes))
        return;
    modes.c_cc[VMIN] = UCHAR_MAX;
    modes.c_cc[VTIME] = 0;
    tcsetattr(keyboard->tty, TCSANOW, &modes);
}

static bool ends_within_sequence(const char *keys, size_t len)
{
    return memchr(keys, '\033', len) && strchr("\033[O<;0123456789", keys[len - 1]);
}

void keyboard_fetch(const struct keyboard *keyboard)
{
    char keys[PIPE_BUF];
    for (ssize_t len; keyboard->relay >= 0 && (len = read(keyboard->tty, keys, sizeof keys)) > 0;) {
        if (write(keyboard->relay, keys, (size_t)len) != len)
            return;
        /* Wait here for the rest of an escape sequence. ncurses would wait on the pipe, which only
         * this function fills. */
        if (ends_within_sequence(keys, (size_t)len))
            poll(NULL, 0, ESCAPE_DELAY_MS);
    }
}
