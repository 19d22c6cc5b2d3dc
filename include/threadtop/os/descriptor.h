/* Finds what a file descriptor or a path refers to, and the process behind it: a pipe's or a
 * socket's other end, a file lock's holder, a FUSE daemon. None of it asks a file system, which
 * could hang. */
#pragma once

#include "threadtop/base/map.h"
#include "threadtop/evidence/sample.h"

#include <limits.h>

/* A wait of this length, or a descriptor that has been waited on for as long, is worth the costlier
 * look-ups. */
#define LASTING_RESOURCE_WAIT (300 * MILLISECOND)

/* A file descriptor of a thread in another process. */
struct descriptor {
    pid_t pid, tid;
    int fd;
    bool writing; /* the thread waits to write to it */
    bool lasting; /* its wait has lasted, so its peer must be read afresh */
    nanos asked;  /* look-ups with the same value may share one fresh reading */
};

struct descriptor_info {
    struct resource resource;  /* without its two names; RESOURCE_NONE if nothing is known */
    char name[PATH_MAX];       /* may be "" */
    char peer_name[NAME_SIZE]; /* may be "" */
    bool unsettled;            /* the peer may change, or yet be found, while the wait lasts */
};

/* All zeros is an empty cache. */
struct descriptor_cache {
    struct map peers;         /* of pipes, sockets and FUSE mounts */
    struct map socket_tables; /* by network namespace and protocol */
    struct map mount_tables;  /* by mount namespace and root */
    struct fd_index *fd_index;
    nanos scans_asked, scans_since;
    struct file_locks *file_locks;
    nanos locks_asked;
};

/* Pipes, sockets and files get an identity. Anonymous inodes, such as an eventfd, and character
 * devices, such as /dev/ptmx, get none: unrelated descriptors share their inode. */
void descriptor_describe(struct descriptor_cache *cache, struct descriptor descriptor,
                         struct descriptor_info *info);
/* Adds the holder of the file lock that the thread is waiting for to descriptor_describe()'s
 * result. `is_flock` tells flock from fcntl. */
void descriptor_add_lock_holder(struct descriptor_cache *cache, struct descriptor descriptor,
                                bool is_flock, struct descriptor_info *info);
/* Describes a path that the thread has passed to a call, relative to the descriptor, which may be
 * AT_FDCWD. A wait that has not lasted may be one of many on different files, so it is named by its
 * mount point, and only if that is FUSE or NFS. */
void descriptor_describe_path(struct descriptor_cache *cache, struct descriptor directory,
                              const char *path, struct descriptor_info *info);
/* Describes a file that the thread's process has mapped. The descriptor's number is not used. */
void descriptor_describe_mapped(struct descriptor_cache *cache, struct descriptor thread,
                                const char *path, struct resource_id id,
                                struct descriptor_info *info);
/* Reads the name of info->resource's peer. */
void descriptor_name_peer(struct descriptor_info *info);
void descriptor_cache_free(struct descriptor_cache *cache);
