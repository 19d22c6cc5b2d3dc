#include "threadtop/os/descriptor.h"

#include "descriptor_cache.h"
#include "file_locks.h"
#include "peer.h"
#include "socket.h"
#include "threadtop/base/file.h"
#include "threadtop/base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* How long a peer is cached for waits that are brief, and how long if its search was cut short. */
#define PEER_LIFETIME (5 * SECOND)
#define PARTIAL_PEER_LIFETIME SECOND
#define SOCKET_LIFETIME (60 * SECOND)

/* A descriptor's entry in /proc. */
struct fd_entry {
    char path[64];
    char link[PATH_MAX];
    struct statx status; /* of what the link leads to */
};

static bool read_link(const char *path, char link[PATH_MAX])
{
    ssize_t len = readlink(path, link, PATH_MAX - 1);
    link[len < 0 ? 0 : len] = '\0';
    return len > 0;
}

static void name_process(pid_t pid, char name[NAME_SIZE])
{
    ssize_t len = pid ? file_read(name, NAME_SIZE, "/proc/%d/comm", pid) : 0;
    name[len > 0 ? len - 1 : 0] = '\0';
}

void descriptor_name_peer(struct descriptor_info *info)
{
    name_process(task_process(info->resource.peer.task), info->peer_name);
}

static void clear(struct descriptor_info *info)
{
    info->resource = (struct resource){.kind = RESOURCE_NONE};
    *info->name = '\0';
    *info->peer_name = '\0';
    info->unsettled = false;
}

static bool is_terminal(const struct statx *status)
{
    enum { TTY = 4, TTY_AUX = 5, FIRST_PTY = 136, LAST_PTY = 143 };
    unsigned major = status->stx_rdev_major;
    return S_ISCHR(status->stx_mode) &&
           (major == TTY || major == TTY_AUX || (major >= FIRST_PTY && major <= LAST_PTY));
}

static bool is_anonymous_inode(const char *link)
{
    return text_listed("anon_inode:*", link);
}

static bool is_event(const char *link)
{
    return text_listed("anon_inode:[eventfd] anon_inode:[timerfd] anon_inode:[signalfd] "
                       "anon_inode:inotify anon_inode:[fanotify] anon_inode:[pidfd]",
                       link);
}

/* AT_STATX_DONT_SYNC uses the kernel's cached attributes: a request to a file server could hang.
 * FUSE refuses those to users other than the mount's, but gives the device if asked for nothing. */
static bool read_entry(struct descriptor descriptor, struct fd_entry *entry)
{
    snprintf(entry->path, sizeof entry->path, "/proc/%d/task/%d/fd/%d", descriptor.pid,
             descriptor.tid, descriptor.fd);
    if (statx(AT_FDCWD, entry->path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &entry->status) &&
        statx(AT_FDCWD, entry->path, AT_STATX_DONT_SYNC, 0, &entry->status))
        return false;
    return read_link(entry->path, entry->link);
}

static dev_t device_of(const struct fd_entry *entry)
{
    return makedev(entry->status.stx_dev_major, entry->status.stx_dev_minor);
}

static struct resource_id identity_of(const struct fd_entry *entry)
{
    const struct statx *status = &entry->status;
    if (is_anonymous_inode(entry->link) || S_ISCHR(status->stx_mode) ||
        !(status->stx_mask & STATX_INO))
        return (struct resource_id){0};
    return (struct resource_id){
        .scope = SCOPE_INODE, .space = device_of(entry), .id = status->stx_ino};
}

/* Returns whether the cached peer will not do, in which case the caller must search for it. */
static bool begin_search(struct cached_peer *cached, struct descriptor descriptor)
{
    bool outdated = descriptor.lasting && cached->asked != descriptor.asked;
    if (!outdated && cached->peer_expires > clock_now())
        return false;
    cached->asked = descriptor.asked;
    return true;
}

/* Whether a search is worth its cost, which it is not for each short connection. */
static bool has_lasted(const struct cached_peer *cached, struct descriptor descriptor)
{
    return descriptor.lasting || clock_now() - cached->first_seen >= LASTING_RESOURCE_WAIT;
}

static void keep_peer(struct cached_peer *cached, struct related_task peer)
{
    cached->peer = peer;
    cached->peer_expires = clock_now() + (cached->complete ? PEER_LIFETIME : PARTIAL_PEER_LIFETIME);
    name_process(task_process(peer.task), cached->peer_name);
}

static void give_peer(const struct cached_peer *cached, enum role role,
                      struct descriptor_info *info)
{
    info->resource.peer = cached->peer;
    info->resource.peer.role = role;
    memcpy(info->peer_name, cached->peer_name, sizeof cached->peer_name);
}

static void search(struct descriptor_cache *cache, struct cached_peer *cached,
                   struct fd_query query)
{
    query.since = cached->open_by;
    keep_peer(cached, peer_find(descriptor_cache_index(cache), &query, &cached->complete));
}

/* Scans since this time are fresh enough for all the look-ups that were asked for together. */
static nanos fresh_since(struct descriptor_cache *cache, nanos asked)
{
    if (!cache->scans_since || cache->scans_asked != asked) {
        cache->scans_asked = asked;
        cache->scans_since = clock_now();
    }
    return cache->scans_since;
}

/* Earlier scans miss a process that has opened a FIFO by name, or has been sent the descriptor. */
static void search_pipe(struct descriptor_cache *cache, struct cached_peer *cached,
                        struct fd_query query, nanos asked)
{
    if (!cached->open_by && text_listed("pipe:*", query.link))
        cached->open_by = fd_index_open_by(descriptor_cache_index(cache), query.near, query.link);
    else if (!cached->open_by)
        cached->open_by = fresh_since(cache, asked);
    bool had_peer = cached->peer.task.kind != TASK_NONE;
    search(cache, cached, query);
    if (had_peer && cached->peer.task.kind == TASK_NONE && query.urgent) {
        cached->open_by = fresh_since(cache, asked);
        search(cache, cached, query);
    }
}

static void describe_pipe(struct descriptor_cache *cache, struct descriptor descriptor,
                          const struct fd_entry *entry, struct descriptor_info *info)
{
    /* The link's permission bits show the access mode. A FIFO can be open both ways. */
    struct stat link_status = {0};
    lstat(entry->path, &link_status);
    bool reading =
        !(link_status.st_mode & S_IWUSR) || (link_status.st_mode & S_IRUSR && !descriptor.writing);
    struct cached_peer *cached = descriptor_cache_peer(
        cache, hash_text(hash_number(reading, (uint64_t)descriptor.pid), entry->link));
    if (begin_search(cached, descriptor))
        search_pipe(cache, cached,
                    (struct fd_query){.link = entry->link,
                                      .access = reading ? S_IWUSR : S_IRUSR,
                                      .near = descriptor.pid,
                                      .urgent = descriptor.lasting,
                                      .needs_one = true},
                    descriptor.asked);
    give_peer(cached, reading ? ROLE_WRITES : ROLE_READS, info);
    info->unsettled = true;
    if (task_process(cached->peer.task) == descriptor.pid) {
        info->resource.kind = RESOURCE_OWN_PIPE;
        *info->peer_name = '\0';
    } else {
        info->resource.kind = descriptor.fd == STDIN_FILENO ? RESOURCE_STDIN : RESOURCE_PIPE;
    }
}

static void describe_socket(struct descriptor_cache *cache, struct descriptor descriptor,
                            const struct fd_entry *entry, struct descriptor_info *info)
{
    struct cached_peer *cached =
        descriptor_cache_peer(cache, hash_text((uint64_t)descriptor.pid, entry->link));
    struct socket_info *socket = &cached->socket;
    if (cached->socket_expires <= clock_now()) {
        *socket = socket_describe(&cache->socket_tables, descriptor.pid, descriptor.tid,
                                  entry->path, entry->status.stx_ino);
        cached->socket_expires = socket->kind == RESOURCE_NONE ? 0 : clock_now() + SOCKET_LIFETIME;
        cached->open_by = clock_now();
    }
    info->resource.kind = socket->kind;
    info->resource.port = socket->port;
    memcpy(info->name, socket->name, sizeof socket->name);
    if (!socket->peer_inode)
        return;
    if (has_lasted(cached, descriptor) && begin_search(cached, descriptor)) {
        char link[32];
        snprintf(link, sizeof link, "socket:[%" PRIu64 "]", socket->peer_inode);
        search(cache, cached,
               (struct fd_query){.link = link, .access = S_IRUSR, .near = descriptor.pid});
    }
    if (cached->peer.task.kind != TASK_NONE)
        give_peer(cached, descriptor.writing ? ROLE_READS : ROLE_WRITES, info);
    info->unsettled = !cached->complete && cached->peer.task.kind == TASK_NONE;
}

static void add_fuse_daemon(struct descriptor_cache *cache, struct descriptor descriptor,
                            dev_t device, struct descriptor_info *info)
{
    struct cached_peer *cached = descriptor_cache_peer(cache, hash_number(0, device));
    if (cached->peer_expires <= clock_now()) {
        struct fd_query query = {
            .near = descriptor.pid, .since = cached->first_seen, .urgent = true};
        pid_t daemon = peer_find_fuse_daemon(descriptor_cache_index(cache), query, device);
        cached->complete = daemon;
        keep_peer(cached, (struct related_task){.task = task_of_process(daemon)});
    }
    if (cached->peer.task.kind != TASK_NONE)
        give_peer(cached, ROLE_WRITES, info);
}

/* Sets the kind of file, and its daemon. `mount` may be NULL. */
static void describe_file_system(struct descriptor_cache *cache, struct descriptor descriptor,
                                 const struct mount *mount, struct descriptor_info *info)
{
    info->resource.kind = RESOURCE_FILE;
    if (mount && text_listed("nfs nfs4", mount->type))
        info->resource.kind = RESOURCE_NFS_FILE;
    if (mount && text_listed("fuse fuse.* fuseblk fuseblk.*", mount->type)) {
        info->resource.kind = RESOURCE_FUSE_FILE;
        add_fuse_daemon(cache, descriptor, mount->device, info);
    }
}

static void describe_file(struct descriptor_cache *cache, struct descriptor descriptor,
                          const char *path, dev_t device, struct descriptor_info *info)
{
    snprintf(info->name, sizeof info->name, "%s", path);
    /* Few FUSE mounts have a block device, and the mounts are not worth reading for those. */
    const struct mount *mount =
        major(device) ? NULL
                      : mounts_find_device(descriptor_cache_mounts(cache, descriptor), device);
    describe_file_system(cache, descriptor, mount, info);
}

void descriptor_describe(struct descriptor_cache *cache, struct descriptor descriptor,
                         struct descriptor_info *info)
{
    clear(info);
    struct fd_entry entry;
    if (!read_entry(descriptor, &entry))
        return;
    if (S_ISFIFO(entry.status.stx_mode)) {
        describe_pipe(cache, descriptor, &entry, info);
    } else if (S_ISSOCK(entry.status.stx_mode)) {
        describe_socket(cache, descriptor, &entry, info);
    } else if (is_event(entry.link)) {
        info->resource.kind = RESOURCE_EVENT;
    } else if (is_terminal(&entry.status)) {
        info->resource.kind = RESOURCE_TERMINAL;
        memcpy(info->name, entry.link, strlen(entry.link) + 1);
    } else {
        describe_file(cache, descriptor, entry.link, device_of(&entry), info);
    }
    if (info->resource.kind != RESOURCE_NONE)
        info->resource.id = identity_of(&entry);
}

void descriptor_describe_mapped(struct descriptor_cache *cache, struct descriptor thread,
                                const char *path, struct resource_id id,
                                struct descriptor_info *info)
{
    clear(info);
    describe_file(cache, thread, path, id.space, info);
    info->resource.id = id;
}

/* The directory's path from the thread's own root, as its mountinfo has paths. */
static bool read_directory(struct descriptor directory, char path[PATH_MAX])
{
    char link[64], root[PATH_MAX];
    int len = snprintf(link, sizeof link, "/proc/%d/task/%d/", directory.pid, directory.tid);
    snprintf(link + len, sizeof link - (size_t)len, "root");
    read_link(link, root);
    snprintf(link + len, sizeof link - (size_t)len, directory.fd == AT_FDCWD ? "cwd" : "fd/%d",
             directory.fd);
    if (!read_link(link, path) || *path != '/')
        return false;
    const char *rest = mount_path_within(path, root);
    if (rest)
        memmove(path, rest, strlen(rest) + 1);
    return true;
}

/* Appends a relative path. The directory has no symbolic links, so a leading ".." can be resolved
 * by its text. */
static void append_path(char directory[PATH_MAX], const char *path)
{
    for (size_t len; (len = strcspn(path, "/")) && len <= 2 && strspn(path, ".") == len;) {
        char *last_slash = strrchr(directory, '/');
        if (len == 2 && last_slash)
            *last_slash = '\0';
        path += len + strspn(path + len, "/");
    }
    size_t end = strlen(directory);
    if (*path || !end)
        snprintf(directory + end, PATH_MAX - end, "/%s", path);
}

void descriptor_describe_path(struct descriptor_cache *cache, struct descriptor directory,
                              const char *path, struct descriptor_info *info)
{
    clear(info);
    if (*path == '/')
        snprintf(info->name, sizeof info->name, "%s", path);
    else if (read_directory(directory, info->name))
        append_path(info->name, path);
    else
        return;
    const struct mount *mount =
        mounts_find_path(descriptor_cache_mounts(cache, directory), info->name);
    describe_file_system(cache, directory, mount, info);
    if (!directory.lasting)
        snprintf(info->name, sizeof info->name, "%s",
                 mount && info->resource.kind != RESOURCE_FILE ? mount->point : "");
}

/* flock records the process that took the lock. That may have exited, as flock(1) does at once when
 * it is given a shell's descriptor, while others that share the descriptor keep the lock. */
static struct related_task find_lock_heir(struct descriptor_cache *cache,
                                          struct descriptor descriptor, const char *file,
                                          pid_t taker)
{
    struct cached_peer *cached =
        descriptor_cache_peer(cache, hash_text(hash_number(0, taker), file));
    struct fd_query query = {.link = file,
                             .near = taker ? taker : descriptor.pid,
                             .since = cached->first_seen,
                             .urgent = descriptor.lasting};
    if (begin_search(cached, descriptor))
        keep_peer(cached, peer_find_lock_heir(descriptor_cache_index(cache), query, taker));
    return cached->peer;
}

void descriptor_add_lock_holder(struct descriptor_cache *cache, struct descriptor descriptor,
                                bool is_flock, struct descriptor_info *info)
{
    if (!*info->name)
        return;
    if (!cache->file_locks || cache->locks_asked != descriptor.asked) {
        if (!cache->file_locks)
            cache->file_locks = NEW(struct file_locks);
        file_locks_read(cache->file_locks, "/proc/locks");
        cache->locks_asked = descriptor.asked;
    }
    struct related_task *holder = &info->resource.peer;
    *holder = file_locks_holder(cache->file_locks, descriptor.pid, info->resource.id.id);
    if (holder->task.kind == TASK_NONE) {
        /* In a container, /proc/locks leaves out a lock whose taker has exited. */
        if (is_flock && descriptor.lasting)
            *holder = find_lock_heir(cache, descriptor, info->name, 0);
    } else if (getpgid(holder->task.pid) < 0) {
        struct related_task heir = find_lock_heir(cache, descriptor, info->name, holder->task.pid);
        holder->gone = heir.task.kind == TASK_NONE;
        if (!holder->gone) {
            holder->task = heir.task;
            holder->certain &= heir.certain;
        }
    }
    descriptor_name_peer(info);
    info->unsettled = true;
}
