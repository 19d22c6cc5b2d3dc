#include "threadtop/os/descriptor.h"

#include "socket.h"
#include "threadtop/base/file.h"
#include "threadtop/base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* How long a peer is cached. A pipe's other end can pass to another process; a socket's cannot. */
#define PIPE_LIFETIME (5 * SECOND)
#define SOCKET_LIFETIME (60 * SECOND)

enum {
    MAX_CACHED_PEERS = 4096,
    MAX_LINKS = 100000, /* read in one search for a pipe's other end */
};

struct cached_peer {
    struct resource resource;
    char name[SOCKET_NAME_SIZE];
    char peer_name[NAME_SIZE];
    nanos expires;
};

/* A descriptor's entry in /proc. */
struct fd_entry {
    char path[64];
    char link[PATH_MAX];
    struct statx status; /* of what the link leads to */
};

void descriptor_cache_free(struct descriptor_cache *cache)
{
    map_free_all(&cache->peers);
    socket_tables_free(&cache->socket_tables);
}

static bool read_link(int dir, const char *path, char *link)
{
    ssize_t len = readlinkat(dir, path, link, PATH_MAX - 1);
    link[len < 0 ? 0 : len] = '\0';
    return len > 0;
}

static void name_process(pid_t pid, char name[NAME_SIZE])
{
    ssize_t len = file_read(name, NAME_SIZE, "/proc/%d/comm", pid);
    name[len > 0 ? len - 1 : 0] = '\0';
}

/* Whether the process has this end of the pipe open: S_IRUSR or S_IWUSR. The permission bits of a
 * link in /proc/PID/fd show the descriptor's access mode. */
static bool has_end(pid_t pid, const char *link, mode_t end, int *links_left)
{
    char path[64], other[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *listing = opendir(path);
    if (!listing)
        return false;
    bool found = false;
    struct stat status;
    for (struct dirent *entry; !found && *links_left > 0 && (entry = readdir(listing));) {
        --*links_left;
        found = read_link(dirfd(listing), entry->d_name, other) && strcmp(other, link) == 0 &&
                !fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) &&
                status.st_mode & end;
    }
    closedir(listing);
    return found;
}

struct neighbour {
    pid_t pid;
    int distance;
};

static int compare_neighbours(const void *a, const void *b)
{
    return ORDER(((const struct neighbour *)a)->distance, ((const struct neighbour *)b)->distance);
}

/* The stages of a pipeline have nearly the same pid, so the search starts with the nearest. The
 * process itself comes last. Returns 0 if the other end is not found. */
static pid_t find_other_end(pid_t pid, const char *link, mode_t end)
{
    DIR *listing = opendir("/proc");
    if (!listing)
        return 0;
    VEC(struct neighbour) others = {0};
    for (struct dirent *entry; (entry = readdir(listing));) {
        pid_t other = (pid_t)strtol(entry->d_name, NULL, 10);
        if (other > 0 && other != pid && other != getpid())
            VEC_PUSH(others, (struct neighbour){other, abs(other - pid) * 2 + (other < pid)});
    }
    closedir(listing);
    VEC_SORT(others, compare_neighbours);
    int links_left = MAX_LINKS;
    pid_t found = 0;
    for (size_t i = 0; i < others.len && !found && links_left > 0; i++)
        found = has_end(others.at[i].pid, link, end, &links_left) ? others.at[i].pid : 0;
    VEC_FREE(others);
    if (found)
        return found;
    links_left = MAX_LINKS;
    return has_end(pid, link, end, &links_left) ? pid : 0;
}

static void describe_pipe(pid_t pid, const char *link, bool reading, struct cached_peer *cached)
{
    pid_t peer = find_other_end(pid, link, reading ? S_IWUSR : S_IRUSR);
    cached->resource.kind = peer == pid ? RESOURCE_OWN_PIPE : RESOURCE_PIPE;
    cached->resource.peer = (struct related_task){
        .task = task_of_process(peer), .role = reading ? ROLE_WRITES : ROLE_READS, .certain = true};
    if (peer && peer != pid)
        name_process(peer, cached->peer_name);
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

/* AT_STATX_DONT_SYNC uses the kernel's cached attributes: a request to a file server could hang. */
static bool read_entry(struct descriptor descriptor, struct fd_entry *entry)
{
    snprintf(entry->path, sizeof entry->path, "/proc/%d/task/%d/fd/%d", descriptor.pid,
             descriptor.tid, descriptor.fd);
    if (statx(AT_FDCWD, entry->path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &entry->status))
        return false;
    return read_link(AT_FDCWD, entry->path, entry->link);
}

static struct resource_id identity_of(const struct fd_entry *entry)
{
    const struct statx *status = &entry->status;
    if (is_anonymous_inode(entry->link) || S_ISCHR(status->stx_mode))
        return (struct resource_id){0};
    return (struct resource_id){.scope = SCOPE_INODE,
                                .space = makedev(status->stx_dev_major, status->stx_dev_minor),
                                .id = status->stx_ino};
}

/* For a pipe or a socket. */
static const struct cached_peer *find_peer(struct descriptor_cache *cache,
                                           struct descriptor descriptor,
                                           const struct fd_entry *entry)
{
    struct stat link_status;
    bool reading = lstat(entry->path, &link_status) == 0 && !(link_status.st_mode & S_IWUSR);
    uint64_t key = hash_text(hash_number(reading, (uint64_t)descriptor.pid), entry->link);
    struct cached_peer *cached = map_get(&cache->peers, key);
    if (cached && cached->expires > clock_now())
        return cached;
    if (!cached) {
        if (cache->peers.len >= MAX_CACHED_PEERS)
            map_free_all(&cache->peers);
        cached = NEW(struct cached_peer);
        map_put(&cache->peers, key, cached);
    }
    if (S_ISFIFO(entry->status.stx_mode)) {
        *cached = (struct cached_peer){.expires = clock_now() + PIPE_LIFETIME};
        describe_pipe(descriptor.pid, entry->link, reading, cached);
        return cached;
    }
    struct socket_info socket = socket_describe(&cache->socket_tables, descriptor.pid,
                                                descriptor.tid, entry->path, entry->status.stx_ino);
    *cached = (struct cached_peer){
        .resource = {.kind = socket.kind, .port = socket.port},
        .expires = socket.kind == RESOURCE_NONE ? 0 : clock_now() + SOCKET_LIFETIME};
    memcpy(cached->name, socket.name, sizeof cached->name);
    return cached;
}

void descriptor_describe(struct descriptor_cache *cache, struct descriptor descriptor,
                         struct descriptor_info *info)
{
    struct resource *resource = &info->resource;
    *resource = (struct resource){.kind = RESOURCE_NONE};
    *info->name = '\0';
    *info->peer_name = '\0';
    struct fd_entry entry;
    if (!read_entry(descriptor, &entry))
        return;
    if (S_ISFIFO(entry.status.stx_mode) || S_ISSOCK(entry.status.stx_mode)) {
        const struct cached_peer *cached = find_peer(cache, descriptor, &entry);
        *resource = cached->resource;
        memcpy(info->name, cached->name, sizeof cached->name);
        memcpy(info->peer_name, cached->peer_name, sizeof cached->peer_name);
        if (resource->kind == RESOURCE_PIPE && descriptor.fd == STDIN_FILENO)
            resource->kind = RESOURCE_STDIN;
    } else if (is_event(entry.link)) {
        resource->kind = RESOURCE_EVENT;
    } else {
        resource->kind = is_terminal(&entry.status) ? RESOURCE_TERMINAL : RESOURCE_FILE;
        memcpy(info->name, entry.link, strlen(entry.link) + 1);
    }
    if (resource->kind != RESOURCE_NONE)
        resource->id = identity_of(&entry);
}

/* /proc/locks shows a lock as "1: POSIX ADVISORY WRITE PID MAJOR:MINOR:INODE START END". Its
 * waiters follow in the same form, with "->" after the number. An OFD lock has -1 for its pid. */
static pid_t find_lock_holder(pid_t waiter, uint64_t inode)
{
    enum { WORDS_BEFORE_PID = 4 };
    FILE *file = fopen("/proc/locks", "re");
    if (!file)
        return 0;
    char line[256];
    pid_t holder = 0, found = 0;
    while (!found && fgets(line, sizeof line, file)) {
        char *rest = NULL, *word = strtok_r(line, " ", &rest);
        bool waiting = rest && strstr(rest, "->");
        for (int skipped = 0; word && skipped < WORDS_BEFORE_PID + waiting; skipped++)
            word = strtok_r(NULL, " ", &rest);
        const char *file_id = word ? strtok_r(NULL, " ", &rest) : NULL;
        const char *last_colon = file_id ? strrchr(file_id, ':') : NULL;
        if (!last_colon)
            continue;
        pid_t pid = (pid_t)strtol(word, NULL, 10);
        if (!waiting)
            holder = pid;
        else if ((pid == waiter || pid < 0) && strtoull(last_colon + 1, NULL, 10) == inode)
            found = holder;
    }
    fclose(file);
    return found;
}

void descriptor_add_lock_holder(struct descriptor descriptor, struct descriptor_info *info)
{
    struct fd_entry entry;
    if (!*info->name || !read_entry(descriptor, &entry))
        return;
    pid_t pid = find_lock_holder(descriptor.pid, entry.status.stx_ino);
    if (pid <= 0)
        return;
    name_process(pid, info->peer_name);
    /* flock records the process that took the lock. That may have exited, while a child that
     * inherited the descriptor keeps the lock. */
    info->resource.peer = (struct related_task){.task = task_of_process(pid),
                                                .role = ROLE_HOLDS,
                                                .certain = true,
                                                .gone = getpgid(pid) < 0};
}
