/* The descriptors that threadtop inherited, and the paths that stand for them. */
#pragma once

#include <stdbool.h>

/* Call it first. Fills each closed standard stream with a descriptor that cannot be read or
 * written and is closed on exec, so that no file takes its number. */
void streams_reserve(void);

/* The inherited descriptor that an output's path stands for, or -1: "-", /dev/stdout, /dev/fd/N and
 * the like, or the file that a standard stream has open. */
int stream_of_path(const char *path);
/* Whether it was inherited, and is open for writing. */
bool stream_is_writable(int fd);
/* A close-on-exec copy of a writable stream; else -1, with errno set. */
int stream_copy(int fd);
/* Whether both are open on the same file, pipe or device. */
bool stream_same_file(int a, int b);
/* Whether data written to them would be mixed in one file or pipe. */
bool streams_collide(int a, int b);
