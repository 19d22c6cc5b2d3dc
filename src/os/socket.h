/* Finds a socket's peer, and which side made the connection. */
#pragma once

#include "socket_table.h"
#include "threadtop/base/map.h"

/* Describes the socket behind the link `path`, which is a descriptor of thread `tid` in /proc.
 * `tables` caches the tables of /proc/PID/net; all zeros is an empty cache. The kind is
 * RESOURCE_NONE if the socket is not in its table, which may be out of date. */
struct socket_info socket_describe(struct map *tables, pid_t pid, pid_t tid, const char *path,
                                   uint64_t inode);
void socket_tables_free(struct map *tables);
