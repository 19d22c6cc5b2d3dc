#include "descriptor_cache.h"

#include "file_locks.h"
#include "socket.h"

#include <stdio.h>
#include <unistd.h>

#define MOUNTS_LIFETIME (5 * SECOND)

enum { MAX_CACHED_PEERS = 4096, MAX_MOUNT_TABLES = 16 };

struct mount_table {
    mount_list mounts;
    struct arena strings;
    nanos expires;
};

static void clear_mounts(struct mount_table *table)
{
    VEC_FREE(table->mounts);
    arena_free(&table->strings);
}

static void free_mount_tables(struct map *tables)
{
    size_t cursor = 0;
    for (struct mount_table *table; (table = map_next(tables, &cursor));)
        clear_mounts(table);
    map_free_all(tables);
}

void descriptor_cache_free(struct descriptor_cache *cache)
{
    map_free_all(&cache->peers);
    socket_tables_free(&cache->socket_tables);
    free_mount_tables(&cache->mount_tables);
    fd_index_free(cache->fd_index);
    if (cache->file_locks)
        file_locks_free(cache->file_locks);
    free(cache->file_locks);
}

struct cached_peer *descriptor_cache_peer(struct descriptor_cache *cache, uint64_t key)
{
    struct cached_peer *cached = map_get(&cache->peers, key);
    if (cached)
        return cached;
    if (cache->peers.len >= MAX_CACHED_PEERS)
        map_free_all(&cache->peers);
    cached = NEW(struct cached_peer);
    cached->first_seen = clock_now();
    map_put(&cache->peers, key, cached);
    return cached;
}

struct fd_index *descriptor_cache_index(struct descriptor_cache *cache)
{
    if (!cache->fd_index)
        cache->fd_index = fd_index_new();
    return cache->fd_index;
}

/* Equal for threads whose mountinfo is the same: it depends on their namespace and their root. */
static uint64_t mount_view_of(struct descriptor descriptor)
{
    static const char *const links[] = {"ns/mnt", "root"};
    uint64_t hash = 0;
    ARRAY_EACH (name, links) {
        char path[64], link[PATH_MAX];
        snprintf(path, sizeof path, "/proc/%d/task/%d/%s", descriptor.pid, descriptor.tid, *name);
        ssize_t len = readlink(path, link, sizeof link);
        hash = hash_bytes(hash, link, len < 0 ? 0 : (size_t)len);
    }
    return hash;
}

const mount_list *descriptor_cache_mounts(struct descriptor_cache *cache,
                                          struct descriptor descriptor)
{
    uint64_t key = mount_view_of(descriptor);
    struct mount_table *table = map_get(&cache->mount_tables, key);
    if (!table) {
        if (cache->mount_tables.len >= MAX_MOUNT_TABLES)
            free_mount_tables(&cache->mount_tables);
        table = NEW(struct mount_table);
        map_put(&cache->mount_tables, key, table);
    }
    if (table->expires <= clock_now() || !table->mounts.len) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/task/%d/mountinfo", descriptor.pid, descriptor.tid);
        clear_mounts(table);
        table->mounts = mounts_read(path, &table->strings);
        table->expires = clock_now() + MOUNTS_LIFETIME;
    }
    return &table->mounts;
}
