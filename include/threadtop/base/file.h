/* Reads small files, such as those in /proc, into a caller's buffer. */
#pragma once

#include "threadtop/base/mem.h"

#include <sys/types.h>

/* Each ends the text with a NUL and returns its length, or -errno. A longer file is cut short. */
ssize_t file_reread(int fd, char *buffer, size_t size);
ssize_t file_read(char *buffer, size_t size, const char *path_format, ...) PRINTF_LIKE(3, 4);

/* What follows `key` on the line of `text` that starts with it, or NULL. */
const char *file_field(const char *text, const char *key);
