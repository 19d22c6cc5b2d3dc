#include "debug_log.h"

#include "recorder.h"
#include "streams.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static ssize_t write_to_sink(void *cookie, const char *data, size_t len)
{
    struct debug_log *log = cookie;
    log->overflowed |= sink_backlog(log->sink) > MAX_BACKLOG;
    if (!log->overflowed)
        sink_write(log->sink, data, len);
    return (ssize_t)len;
}

static int open_path(const char *path)
{
    int stream = stream_of_path(path);
    if (stream >= 0)
        return stream_copy(stream);
    /* With O_NONBLOCK, opening a FIFO that has no reader fails with ENXIO instead of waiting. */
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
                S_IRUSR | S_IWUSR);
}

static const char *explain_failure(const char *path, int failure)
{
    struct stat status;
    if (failure == ENXIO && stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return "the FIFO has no reader";
    return strerror(failure);
}

bool debug_log_open(struct debug_log *log, struct error *error)
{
    const char *path = secure_getenv("THREADTOP_DEBUG");
    if (!path || !*path)
        return true;
    if (recorder_recognizes(path))
        return FAIL(error, "THREADTOP_DEBUG: %s is a recording, which the log would damage", path);
    int fd = open_path(path);
    if (fd < 0)
        return FAIL(error, "THREADTOP_DEBUG: cannot open %s: %s", path,
                    explain_failure(path, errno));
    *log = (struct debug_log){.sink = sink_new(fd), .fd = fd, .name = path};
    log->file = fopencookie(log, "w", (cookie_io_functions_t){.write = write_to_sink});
    if (!log->file)
        abort();
    /* Line buffering lets `tail -f` show each decision as it is made. */
    setvbuf(log->file, NULL, _IOLBF, 0);
    return true;
}

bool debug_log_close(struct debug_log *log, struct events *events, struct error *error)
{
    if (!log->file)
        return true;
    fclose(log->file);
    int failure = sink_close(log->sink, events);
    if (!failure && log->overflowed)
        failure = ENOBUFS;
    const char *name = log->name;
    *log = (struct debug_log){0};
    /* As with the report, a reader that has closed its pipe is not an error. */
    return !failure || failure == EPIPE || sink_explain(failure, name, error);
}
