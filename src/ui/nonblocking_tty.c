#include "nonblocking_tty.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <termios.h>
#include <unistd.h>

enum { CHUNK = 8192 };

bool outflow_open(struct outflow *outflow)
{
    int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    *outflow =
        (struct outflow){fd < 0 ? NULL : fdopen(fd, "w"), memfd_create("frame", MFD_CLOEXEC)};
    return outflow->file && outflow->frame >= 0;
}

void outflow_close(struct outflow *outflow)
{
    if (outflow->file)
        fclose(outflow->file);
    if (outflow->frame >= 0)
        close(outflow->frame);
}

static void send_frame(struct outflow *outflow)
{
    if (outflow->sent == outflow->size)
        return;
    /* The flag is shared with the user's shell, so it is set for no longer than this. */
    int flags = fcntl(STDOUT_FILENO, F_GETFL);
    fcntl(STDOUT_FILENO, F_SETFL, flags | O_NONBLOCK);
    while (outflow->sent < outflow->size) {
        char chunk[CHUNK];
        off_t left = outflow->size - outflow->sent;
        ssize_t len =
            pread(outflow->frame, chunk, left < CHUNK ? (size_t)left : CHUNK, outflow->sent);
        len = len > 0 ? write(STDOUT_FILENO, chunk, (size_t)len) : -1;
        if (len <= 0)
            break;
        outflow->sent += len;
    }
    fcntl(STDOUT_FILENO, F_SETFL, flags);
}

void outflow_catch(struct outflow *outflow, int (*draw)(void))
{
    lseek(outflow->frame, 0, SEEK_SET);
    dup3(outflow->frame, fileno(outflow->file), O_CLOEXEC);
    draw();
    dup3(STDOUT_FILENO, fileno(outflow->file), O_CLOEXEC);
    outflow->sent = 0;
    outflow->size = lseek(outflow->frame, 0, SEEK_CUR);
    send_frame(outflow);
}

bool outflow_send(struct outflow *outflow)
{
    send_frame(outflow);
    return outflow->sent == outflow->size &&
           poll(&(struct pollfd){STDOUT_FILENO, POLLOUT}, 1, 0) != 0;
}

void outflow_clear(struct outflow *outflow)
{
    /* Only the pair undoes a Ctrl-S. */
    tcflow(STDOUT_FILENO, TCOOFF);
    tcflow(STDOUT_FILENO, TCOON);
    if (!outflow_send(outflow))
        tcflush(STDOUT_FILENO, TCOFLUSH);
    outflow->sent = outflow->size;
}
