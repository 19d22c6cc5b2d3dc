/* The parts of a struct descriptor_cache, for the files that implement descriptor.h. */
#pragma once

#include "fd_index.h"
#include "mounts.h"
#include "socket_table.h"
#include "threadtop/os/descriptor.h"

/* What is known of one end of a pipe, a socket, a FUSE mount or an inherited lock. */
struct cached_peer {
    nanos first_seen;
    nanos open_by; /* for fd_query.since */
    struct related_task peer;
    char peer_name[NAME_SIZE];
    nanos peer_expires;
    nanos asked;   /* of the look-up that last searched for it */
    bool complete; /* as in struct openers */
    struct socket_info socket;
    nanos socket_expires;
};

/* Finds or makes an entry, which is valid until the next call. */
struct cached_peer *descriptor_cache_peer(struct descriptor_cache *cache, uint64_t key);
struct fd_index *descriptor_cache_index(struct descriptor_cache *cache);
/* The thread's mounts, as they were at most a few seconds ago. Valid until the next call. */
const mount_list *descriptor_cache_mounts(struct descriptor_cache *cache,
                                          struct descriptor descriptor);
