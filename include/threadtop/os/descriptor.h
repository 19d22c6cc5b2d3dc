/* Says what a descriptor leads to: a file, a peer's address, the process at a pipe's other end. */
#pragma once

#include "threadtop/collect/worker.h"

/* What has been read of the system's tables; all zeros is empty. */
struct descriptors {
    struct map answers; /* for pipes and sockets, by inode */
    struct map sockets; /* the tables of network namespaces */
};

/* Sets the job's object and name for descriptor `fd` of its thread. */
void descriptor_describe(struct descriptors *descriptors, struct job *job, int fd);
/* Adds who holds the lock that the job's thread is waiting to take on `fd`. */
void descriptor_add_lock_holder(struct job *job, int fd);
void descriptors_free(struct descriptors *descriptors);

enum { DESCRIPTOR_NAME_SIZE = 192 };

/* The kind of a socket, with its name in `name`. `path` is its link under /proc. */
enum resource_kind socket_describe(struct map *tables, const struct job *job, const char *path,
                                   uint64_t inode, char *name, int *port);
void socket_tables_free(struct map *tables);
