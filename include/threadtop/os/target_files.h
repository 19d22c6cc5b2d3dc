/* Opens the files that a process has mapped or names. The process is not trusted, so each is opened
 * with its credentials, and a path is resolved inside its root. `copy` and `limit` are as in
 * struct file_request. */
#pragma once

#include "threadtop/os/target.h"

#define DEBUG_DIR "/usr/lib/debug"

/* Reads the process's credentials and root. They are kept for use after it has exited. */
void target_read_access(struct target *target);
/* A mapping's path as the process sees it: /proc shows a chrooted process's paths from outside. */
const char *target_own_path(const struct target *target, const char *path);

/* For these two, the file itself must be readable, but its directory need not be. */
void target_open_mapped(const struct target *target, const struct mapping *mapping,
                        enum file_copy copy, uint64_t limit, struct opened_file *file);
void target_open_executable(const struct target *target, enum file_copy copy, uint64_t limit,
                            struct opened_file *file);

void target_open_path(const struct target *target, const char *path, uint64_t limit,
                      struct opened_file *file);
/* Opens a path in our own root with our own rights, but only one that lies under DEBUG_DIR. */
void host_open_debug_path(const char *path, uint64_t limit, struct opened_file *file);
