#include "recorder.h"

#include "options.h"
#include "streams.h"
#include "threadtop/record/format.h"
#include "threadtop/record/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

/* A pipe is flushed more often, since its reader shows it live. Each flush costs a little
 * compression. */
#define FILE_FLUSH (700 * MILLISECOND)
#define PIPE_FLUSH (200 * MILLISECOND)

bool recorder_open(struct recorder *recorder, const char *path, struct error *error)
{
    struct stat status;
    int stream = stream_of_path(path);
    const char *name = stream == STDOUT_FILENO ? "standard output" : path;
    int fd = stream >= 0 ? stream_copy(stream)
                         : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool created = fd >= 0 && stream < 0;
    if (fd < 0 && errno == EEXIST) {
        if (stat(path, &status) || S_ISREG(status.st_mode) || S_ISBLK(status.st_mode))
            return FAIL(error, "%s exists already; remove it, or choose another name", path);
        fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    }
    if (fd < 0)
        return sink_explain(errno, name, error);
    if (isatty(fd)) {
        close(fd);
        return FAIL(
            error,
            "a recording is compressed, and cannot go to a terminal (with ssh, leave out -t)");
    }
    *recorder = (struct recorder){.name = name, .sink = sink_new(fd), .fd = fd, .created = created};
    return true;
}

static void write_to_sink(void *sink, const void *data, size_t len)
{
    sink_write(sink, data, len);
}

static void begin_writing(struct recorder *recorder)
{
    struct utsname system = {0};
    uname(&system);
    struct recording_origin origin = {.host = system.nodename,
                                      .kernel = system.release,
                                      .machine = system.machine,
                                      .version = VERSION};
    recorder->writer = writer_new(write_to_sink, recorder->sink,
                                  recorder->created ? FILE_FLUSH : PIPE_FLUSH, &origin);
}

void recorder_add(struct recorder *recorder, const struct sample *sample)
{
    if (!recorder->sink || recorder->failure)
        return;
    if (!recorder->writer)
        begin_writing(recorder);
    if (sink_backlog(recorder->sink) > MAX_BACKLOG)
        recorder->failure = ENOBUFS;
    else if (!writer_add(recorder->writer, sample))
        recorder->failure = EOVERFLOW;
    else
        recorder->failure = sink_failure(recorder->sink);
}

void recorder_close(struct recorder *recorder, struct events *events)
{
    if (!recorder->sink)
        return;
    if (recorder->writer)
        writer_close(recorder->writer, !recorder->failure);
    else if (recorder->created)
        unlink(recorder->name);
    int failure = sink_close(recorder->sink, events);
    if (!recorder->failure)
        recorder->failure = failure;
    recorder->sink = NULL;
    recorder->writer = NULL;
}

bool recorder_recognizes(const char *path)
{
    /* zlib decodes a buffer ahead, and returns nothing if it meets damage there. */
    enum { SMALL_BUFFER = 16 };
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return false;
    char start[128] = "";
    gzFile file = gzopen(path, "rbe");
    gzbuffer(file, SMALL_BUFFER);
    gzread(file, start, sizeof start - 1);
    gzclose(file);
    return strstr(start, "\"format\"") && strstr(start, "\"" RECORDING_FORMAT "\"");
}
