#include "threadtop/app/recorder.h"

#include "threadtop/record/fields.h"
#include "threadtop/record/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* Somebody is watching at the other end of a pipe. Each flush costs a little compression. */
#define FILE_FLUSH (700 * MILLISECOND)
#define PIPE_FLUSH (200 * MILLISECOND)

bool recorder_open(struct recorder *recorder, const char *path, struct error *error)
{
    struct stat status;
    bool standard = strcmp(path, "-") == 0;
    int fd = standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                      : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool created = fd >= 0 && !standard;
    if (fd < 0 && errno == EEXIST) {
        if (stat(path, &status) || S_ISREG(status.st_mode) || S_ISBLK(status.st_mode))
            return FAIL(error, "%s exists already; remove it, or choose another name", path);
        fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    }
    if (fd < 0)
        return FAIL(error, "cannot write %s: %s", path, strerror(errno));
    if (isatty(fd)) {
        close(fd);
        return FAIL(
            error,
            "a recording is compressed, and cannot go to a terminal (with ssh, leave out -t)");
    }
    *recorder = (struct recorder){standard ? "standard output" : path, fd, created};
    return true;
}

static bool judge(struct recorder *recorder, int failure, struct error *error)
{
    recorder->reader_left |= failure == EPIPE;
    return !failure || recorder->reader_left ||
           FAIL(error, "cannot write %s: %s", recorder->name, strerror(failure));
}

bool recorder_add(struct recorder *recorder, const struct sample *sample, struct error *error)
{
    if (!recorder->name)
        return true;
    if (!recorder->writer)
        recorder->writer = writer_new(recorder->fd, recorder->created ? FILE_FLUSH : PIPE_FLUSH);
    return judge(recorder, writer_add(recorder->writer, sample), error);
}

bool recorder_close(struct recorder *recorder, struct error *error)
{
    if (recorder->writer)
        return judge(recorder, writer_close(recorder->writer), error);
    if (recorder->name)
        close(recorder->fd);
    if (recorder->name && recorder->created)
        unlink(recorder->name);
    return true;
}

bool recorder_would_lose(const struct recorder *recorder, const char *path)
{
    struct stat status, own;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return false;
    if (recorder->name && fstat(recorder->fd, &own) == 0 && own.st_dev == status.st_dev &&
        own.st_ino == status.st_ino)
        return true;
    char start[128] = "";
    gzFile file = gzopen(path, "rbe");
    gzread(file, start, sizeof start - 1);
    gzclose(file);
    return strstr(start, "\"format\"") && strstr(start, "\"" RECORDING_FORMAT "\"");
}
