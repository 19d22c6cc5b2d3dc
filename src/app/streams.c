#include "streams.h"

#include "threadtop/base/mem.h"
#include "threadtop/base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void streams_reserve(void)
{
    /* open returns the lowest free number. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
}

static int stream_of_name(const char *path)
{
    static const char *const names[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    static const char *const directories[] = {"/dev/fd/", "/proc/self/fd/"};
    if (strcmp(path, "-") == 0)
        return STDOUT_FILENO;
    ARRAY_EACH (name, names)
        if (strcmp(path, *name) == 0)
            return (int)(name - names);
    ARRAY_EACH (directory, directories) {
        size_t len = strlen(*directory);
        long fd = 0;
        if (strncmp(path, *directory, len) == 0 && number_whole(path + len, 0, INT_MAX, &fd))
            return (int)fd;
    }
    return -1;
}

static bool is_open_on(int fd, const struct stat *file)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino;
}

int stream_of_path(const char *path)
{
    static const int standard[] = {STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO};
    int named = stream_of_name(path);
    struct stat file;
    /* A device such as /dev/null has no offset or content, so it may be opened again. */
    if (named >= 0 || stat(path, &file) || S_ISCHR(file.st_mode) || S_ISDIR(file.st_mode))
        return named;
    ARRAY_EACH (fd, standard)
        if (is_open_on(*fd, &file))
            return *fd;
    return -1;
}

bool stream_is_writable(int fd)
{
    /* All of threadtop's own descriptors are close-on-exec, and no inherited one can be. */
    return fcntl(fd, F_GETFD) == 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

int stream_copy(int fd)
{
    if (stream_is_writable(fd))
        return fcntl(fd, F_DUPFD_CLOEXEC, 0);
    errno = EBADF;
    return -1;
}

bool stream_same_file(int a, int b)
{
    struct stat file;
    return fstat(a, &file) == 0 && is_open_on(b, &file);
}

bool streams_collide(int a, int b)
{
    struct stat file;
    return fstat(a, &file) == 0 && !S_ISCHR(file.st_mode) && !S_ISDIR(file.st_mode) &&
           is_open_on(b, &file);
}
