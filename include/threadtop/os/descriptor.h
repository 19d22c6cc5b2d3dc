/* Finds what a file descriptor refers to: a file, a socket's peer, a pipe's other end. */
#pragma once

#include "threadtop/base/map.h"
#include "threadtop/evidence/sample.h"

#include <limits.h>

/* A file descriptor of a thread in another process. */
struct descriptor {
    pid_t pid, tid;
    int fd;
};

struct descriptor_info {
    struct resource resource;  /* without its two names; RESOURCE_NONE if nothing is known */
    char name[PATH_MAX];       /* may be "" */
    char peer_name[NAME_SIZE]; /* may be "" */
};

/* All zeros is an empty cache. */
struct descriptor_cache {
    struct map peers;         /* of pipes and sockets */
    struct map socket_tables; /* by network namespace and protocol */
};

/* Pipes, sockets and files get an identity. Anonymous inodes, such as an eventfd, and character
 * devices, such as /dev/ptmx, get none: unrelated descriptors share their inode. */
void descriptor_describe(struct descriptor_cache *cache, struct descriptor descriptor,
                         struct descriptor_info *info);
/* Adds the holder of the file lock that the thread is waiting for to descriptor_describe()'s
 * result. */
void descriptor_add_lock_holder(struct descriptor descriptor, struct descriptor_info *info);
void descriptor_cache_free(struct descriptor_cache *cache);
