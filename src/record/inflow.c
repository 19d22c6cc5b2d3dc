#include "threadtop/record/inflow.h"

#include "threadtop/base/thread.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum {
    CHUNK = 64 * 1024,
    /* zlib gives nothing out until its buffer is full, and a live stream fills it slowly. */
    STREAM_BUFFER = 64,
};

struct inflow {
    int input;
    gzFile file;
    off_t size; /* -1 for a pipe */
    int sockets[2];
    pthread_t pump;
    bool pumping;
    char chunk[CHUNK]; /* the pump's own */

    VEC(char) text;
    size_t taken;
};

static void *pump(void *argument)
{
    struct inflow *inflow = argument;
    for (int byte = 0; byte >= 0;) {
        size_t len = 0;
        while (len < CHUNK && (byte = gzgetc(inflow->file)) >= 0) {
            inflow->chunk[len++] = (char)byte;
            if (byte == '\n' && inflow->size < 0)
                break;
        }
        if (send(inflow->sockets[1], inflow->chunk, len, MSG_NOSIGNAL) != (ssize_t)len)
            break;
    }
    shutdown(inflow->sockets[1], SHUT_WR);
    return NULL;
}

struct inflow *inflow_new(int fd, struct error *error)
{
    struct inflow *inflow = NEW(struct inflow);
    struct stat status;
    inflow->input = fd;
    inflow->size = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
    inflow->sockets[0] = inflow->sockets[1] = -1;
    inflow->file = gzdopen(fd, "rb");
    gzbuffer(inflow->file, inflow->size < 0 ? STREAM_BUFFER : CHUNK);

    inflow->pumping = inflow->file &&
                      !socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, inflow->sockets) &&
                      !(errno = thread_start(&inflow->pump, pump, inflow));
    if (inflow->pumping)
        return inflow;
    error_format(error, "cannot start reading: %s", strerror(errno));
    inflow_free(inflow);
    return NULL;
}

static void stop_pump(struct inflow *inflow, bool cancel)
{
    if (inflow->pumping && cancel)
        pthread_cancel(inflow->pump);
    if (inflow->pumping)
        pthread_join(inflow->pump, NULL);
    inflow->pumping = false;
}

void inflow_free(struct inflow *inflow)
{
    if (!inflow)
        return;
    stop_pump(inflow, true);
    gzclose(inflow->file);
    close(inflow->sockets[0]);
    close(inflow->sockets[1]);
    VEC_FREE(inflow->text);
    free(inflow);
}

/* Compressed data that merely stops is what a killed recorder leaves. */
static enum flow finish(struct inflow *inflow, struct error *error)
{
    stop_pump(inflow, false);
    int code = Z_OK;
    const char *message = gzerror(inflow->file, &code);
    if (code == Z_OK || code == Z_BUF_ERROR)
        return FLOW_END;
    const char *cause = strstr(message, ": ");
    error_format(error, "%s: %s",
                 code == Z_ERRNO ? "cannot read on" : "the compressed data is damaged",
                 cause ? cause + 2 : message);
    return FLOW_DAMAGED;
}

enum flow inflow_next(struct inflow *inflow, size_t longest, const char **line, size_t *len,
                      struct error *error)
{
    for (;;) {
        char *text = VEC_RESERVE(inflow->text, longest + 2 * (size_t)CHUNK);
        *line = text + inflow->taken;
        *len = inflow->text.len - inflow->taken;
        const char *end = memchr(*line, '\n', *len);
        if (end || *len > longest) {
            *len = end ? (size_t)(end - *line) : *len;
            inflow->taken += *len + (end != NULL);
            return FLOW_LINE;
        }
        *line = memmove(text, *line, *len);
        inflow->text.len = *len;
        inflow->taken = 0;
        ssize_t got = recv(inflow->sockets[0], text + *len, CHUNK, MSG_DONTWAIT);
        if (got <= 0)
            return got < 0 ? FLOW_WAIT : finish(inflow, error);
        inflow->text.len += (size_t)got;
    }
}

int inflow_fd(const struct inflow *inflow)
{
    return inflow->sockets[0];
}

double inflow_progress(const struct inflow *inflow)
{
    return inflow->size < 0
               ? NAN
               : (double)lseek(inflow->input, 0, SEEK_CUR) / (double)(inflow->size + 1);
}
