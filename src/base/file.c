#include "threadtop/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

ssize_t file_reread(int fd, char *buffer, size_t size)
{
    ssize_t len = pread(fd, buffer, size - 1, 0);
    buffer[len < 0 ? 0 : len] = '\0';
    return len < 0 ? -errno : len;
}

ssize_t file_read(char *buffer, size_t size, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list args;
    va_start(args, path_format);
    vsnprintf(path, sizeof path, path_format, args);
    va_end(args);

    buffer[0] = '\0';
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return -errno;
    ssize_t len = file_reread(fd, buffer, size);
    close(fd);
    return len;
}

const char *file_field(const char *text, const char *key)
{
    size_t len = strlen(key);
    for (const char *line = text; line; line = strchr(line, '\n')) {
        if (*line == '\n')
            line++;
        if (strncmp(line, key, len) == 0)
            return line + len;
    }
    return NULL;
}
