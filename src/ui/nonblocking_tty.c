#include "nonblocking_tty.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <termios.h>
#include <unistd.h>

enum { CHUNK = 8192 };

bool nonblocking_tty_open(struct nonblocking_tty *nonblocking_tty)
{
    int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    *nonblocking_tty = (struct nonblocking_tty){fd < 0 ? NULL : fdopen(fd, "w"),
                                                memfd_create("frame", MFD_CLOEXEC)};
    return nonblocking_tty->file && nonblocking_tty->frame >= 0;
}

void nonblocking_tty_close(struct nonblocking_tty *nonblocking_tty)
{
    if (nonblocking_tty->file)
        fclose(nonblocking_tty->file);
    if (nonblocking_tty->frame >= 0)
        close(nonblocking_tty->frame);
}

static void send_frame(struct nonblocking_tty *nonblocking_tty)
{
    if (nonblocking_tty->sent == nonblocking_tty->size)
        return;
    /* The flag is shared with the user's shell, so it is set for no longer than this. */
    int flags = fcntl(STDOUT_FILENO, F_GETFL);
    fcntl(STDOUT_FILENO, F_SETFL, flags | O_NONBLOCK);
    while (nonblocking_tty->sent < nonblocking_tty->size) {
        char chunk[CHUNK];
        off_t left = nonblocking_tty->size - nonblocking_tty->sent;
        ssize_t len = pread(nonblocking_tty->frame, chunk, left < CHUNK ? (size_t)left : CHUNK,
                            nonblocking_tty->sent);
        len = len > 0 ? write(STDOUT_FILENO, chunk, (size_t)len) : -1;
        if (len <= 0)
            break;
        nonblocking_tty->sent += len;
    }
    fcntl(STDOUT_FILENO, F_SETFL, flags);
}

void nonblocking_tty_catch(struct nonblocking_tty *nonblocking_tty, int (*draw)(void))
{
    lseek(nonblocking_tty->frame, 0, SEEK_SET);
    dup3(nonblocking_tty->frame, fileno(nonblocking_tty->file), O_CLOEXEC);
    draw();
    dup3(STDOUT_FILENO, fileno(nonblocking_tty->file), O_CLOEXEC);
    nonblocking_tty->sent = 0;
    nonblocking_tty->size = lseek(nonblocking_tty->frame, 0, SEEK_CUR);
    send_frame(nonblocking_tty);
}

bool nonblocking_tty_send(struct nonblocking_tty *nonblocking_tty)
{
    send_frame(nonblocking_tty);
    return nonblocking_tty->sent == nonblocking_tty->size &&
           poll(&(struct pollfd){STDOUT_FILENO, POLLOUT}, 1, 0) != 0;
}

void nonblocking_tty_clear(struct nonblocking_tty *nonblocking_tty)
{
    /* Only the pair undoes a Ctrl-S. */
    tcflow(STDOUT_FILENO, TCOOFF);
    tcflow(STDOUT_FILENO, TCOON);
    if (!nonblocking_tty_send(nonblocking_tty))
        tcflush(STDOUT_FILENO, TCOFLUSH);
    nonblocking_tty->sent = nonblocking_tty->size;
}
