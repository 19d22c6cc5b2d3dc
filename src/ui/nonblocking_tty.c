#include "nonblocking_tty.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <termios.h>
#include <unistd.h>

enum { CHUNK = 8192 };

bool nonblocking_tty_open(struct nonblocking_tty *tty)
{
    int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    *tty = (struct nonblocking_tty){fd < 0 ? NULL : fdopen(fd, "w"),
                                    memfd_create("frame", MFD_CLOEXEC)};
    return tty->file && tty->frame >= 0;
}

void nonblocking_tty_close(struct nonblocking_tty *tty)
{
    if (tty->file)
        fclose(tty->file);
    if (tty->frame >= 0)
        close(tty->frame);
}

static void send_frame(struct nonblocking_tty *tty)
{
    if (tty->sent == tty->size)
        return;
    /* O_NONBLOCK also affects the user's shell, which shares the open file, so set it only
     * briefly. */
    int flags = fcntl(STDOUT_FILENO, F_GETFL);
    fcntl(STDOUT_FILENO, F_SETFL, flags | O_NONBLOCK);
    while (tty->sent < tty->size) {
        char chunk[CHUNK];
        off_t left = tty->size - tty->sent;
        ssize_t len = pread(tty->frame, chunk, left < CHUNK ? (size_t)left : CHUNK, tty->sent);
        len = len > 0 ? write(STDOUT_FILENO, chunk, (size_t)len) : -1;
        if (len <= 0)
            break;
        tty->sent += len;
    }
    fcntl(STDOUT_FILENO, F_SETFL, flags);
}

void nonblocking_tty_capture(struct nonblocking_tty *tty, int (*draw)(void))
{
    lseek(tty->frame, 0, SEEK_SET);
    dup3(tty->frame, fileno(tty->file), O_CLOEXEC);
    draw();
    dup3(STDOUT_FILENO, fileno(tty->file), O_CLOEXEC);
    tty->sent = 0;
    tty->size = lseek(tty->frame, 0, SEEK_CUR);
    send_frame(tty);
}

bool nonblocking_tty_send(struct nonblocking_tty *tty)
{
    send_frame(tty);
    return tty->sent == tty->size && poll(&(struct pollfd){STDOUT_FILENO, POLLOUT}, 1, 0) != 0;
}

void nonblocking_tty_discard(struct nonblocking_tty *tty)
{
    /* TCOON alone does not undo a Ctrl-S; it restarts only output that TCOOFF has stopped. */
    tcflow(STDOUT_FILENO, TCOOFF);
    tcflow(STDOUT_FILENO, TCOON);
    if (!nonblocking_tty_send(tty))
        tcflush(STDOUT_FILENO, TCOFLUSH);
    tty->sent = tty->size;
}
