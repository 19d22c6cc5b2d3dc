/* The mounts in a process's mountinfo file. Nothing here touches a mounted file system. */
#pragma once

#include "threadtop/base/mem.h"

#include <sys/types.h>

struct mount {
    const char *root, *point, *type, *options;
    dev_t device;
};
typedef VEC(struct mount) mount_list;

/* The list is empty if the file cannot be read. Its strings are in `arena`. */
mount_list mounts_read(const char *path, struct arena *arena);
/* The rest of `path` after `dir`: "" or "/...". NULL if it is not within `dir`. */
const char *mount_path_within(const char *path, const char *dir);

/* Each returns NULL if there is none. Symbolic links in the path are not followed. */
const struct mount *mounts_find_path(const mount_list *mounts, const char *path);
const struct mount *mounts_find_device(const mount_list *mounts, dev_t device);
