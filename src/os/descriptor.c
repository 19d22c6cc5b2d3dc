#include "threadtop/os/descriptor.h"

#include "threadtop/base/file.h"
#include "threadtop/base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe can change hands; a socket keeps its peer. */
#define PIPE_LIFE (5 * SECOND)
#define SOCKET_LIFE (60 * SECOND)

enum {
    MAX_ANSWERS = 4096,
    MAX_LINKS = 100000, /* looked at in one search for a pipe's other end */
};

struct answer {
    enum resource_kind kind;
    struct related_task peer;
    char peer_name[NAME_SIZE];
    int port;
    nanos expires;
    char name[DESCRIPTOR_NAME_SIZE];
};

void descriptors_free(struct descriptors *descriptors)
{
    map_free_all(&descriptors->answers);
    socket_tables_free(&descriptors->sockets);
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

/* A descriptor's link has the permissions that it was opened with. */
static bool has_end(pid_t pid, const char *link, mode_t end, int *links_left)
{
    char path[64], other[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *listing = opendir(path);
    if (!listing)
        return false;
    bool found = false;
    struct stat status;
    for (struct dirent *entry; !found && --*links_left > 0 && (entry = readdir(listing));)
        found = read_link(dirfd(listing), entry->d_name, other) && strcmp(other, link) == 0 &&
                !fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) &&
                status.st_mode & end;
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

/* The stages of a pipeline have ids that are close together, so the search starts near. */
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
    links_left = MAX_LINKS;
    return found ? found : has_end(pid, link, end, &links_left) ? pid : 0;
}

static void describe_pipe(const struct job *job, const char *link, bool reading,
                          struct answer *answer)
{
    pid_t peer = find_other_end(job->pid, link, reading ? S_IWUSR : S_IRUSR);
    answer->kind = peer == job->pid ? RESOURCE_OWN_PIPE : RESOURCE_PIPE;
    answer->peer = (struct related_task){
        .task = task_of_process(peer), .role = reading ? ROLE_WRITES : ROLE_READS, .certain = true};
    if (peer && peer != job->pid)
        name_process(peer, answer->peer_name);
}

static bool is_terminal(const struct statx *status)
{
    enum { TTY = 4, TTY_AUX = 5, FIRST_PTY = 136, LAST_PTY = 143 };
    unsigned major = status->stx_rdev_major;
    return S_ISCHR(status->stx_mode) &&
           (major == TTY || major == TTY_AUX || (major >= FIRST_PTY && major <= LAST_PTY));
}

/* From what the kernel has cached: asking a file server could hang. */
static bool stat_descriptor(const struct job *job, int fd, char *path, struct statx *status)
{
    sprintf(path, "/proc/%d/task/%d/fd/%d", job->pid, job->tid, fd);
    return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, status) == 0;
}

static const struct answer *ask(struct descriptors *descriptors, const struct job *job,
                                const char *path, const char *link, const struct statx *status)
{
    struct stat own;
    bool reading = lstat(path, &own) == 0 && !(own.st_mode & S_IWUSR);
    uint64_t key = hash_text(hash_number(reading, (uint64_t)job->pid), link);
    struct answer *answer = map_get(&descriptors->answers, key);
    if (answer && answer->expires > clock_now())
        return answer;
    if (!answer) {
        if (descriptors->answers.len >= MAX_ANSWERS)
            map_free_all(&descriptors->answers);
        answer = NEW(struct answer);
        map_put(&descriptors->answers, key, answer);
    }
    *answer = (struct answer){.expires = clock_now() + PIPE_LIFE};
    if (S_ISFIFO(status->stx_mode)) {
        describe_pipe(job, link, reading, answer);
        return answer;
    }
    answer->kind = socket_describe(&descriptors->sockets, job, path, status->stx_ino, answer->name,
                                   &answer->port);
    answer->expires = answer->kind == RESOURCE_NONE ? 0 : clock_now() + SOCKET_LIFE;
    return answer;
}

void descriptor_describe(struct descriptors *descriptors, struct job *job, int fd)
{
    char path[64], link[PATH_MAX];
    struct statx status;
    struct resource *resource = &job->detail.resource;
    if (!stat_descriptor(job, fd, path, &status) || !read_link(AT_FDCWD, path, link))
        return;
    const char *name = link;
    if (S_ISFIFO(status.stx_mode) || S_ISSOCK(status.stx_mode)) {
        const struct answer *answer = ask(descriptors, job, path, link, &status);
        *resource = (struct resource){answer->kind, .port = answer->port, .peer = answer->peer};
        memcpy(job->peer_name, answer->peer_name, sizeof job->peer_name);
        if (resource->kind == RESOURCE_PIPE && fd == STDIN_FILENO)
            resource->kind = RESOURCE_STDIN;
        name = answer->name;
    } else if (text_listed("anon_inode:[eventfd] anon_inode:[timerfd] anon_inode:[signalfd] "
                           "anon_inode:inotify anon_inode:[fanotify] anon_inode:[pidfd]",
                           link)) {
        resource->kind = RESOURCE_EVENT;
        name = "";
    } else {
        resource->kind = is_terminal(&status) ? RESOURCE_TERMINAL : RESOURCE_FILE;
    }
    job->name = *name ? mem_strdup(name) : NULL;
}

/* A lock is "1: POSIX ADVISORY WRITE PID MAJOR:MINOR:INODE START END". Those who wait for it follow
 * in the same form, with "->" after the number. An open file's lock has -1 for its process. */
static pid_t find_lock_holder(pid_t waiter, uint64_t inode)
{
    FILE *file = fopen("/proc/locks", "re");
    if (!file)
        return 0;
    char line[256];
    pid_t holder = 0, found = 0;
    while (!found && fgets(line, sizeof line, file)) {
        char *rest = NULL, *word = strtok_r(line, " ", &rest);
        bool waiting = rest && strstr(rest, "->");
        for (int skipped = 0; word && skipped < 4 + waiting; skipped++)
            word = strtok_r(NULL, " ", &rest);
        const char *file_id = word ? strtok_r(NULL, " ", &rest) : NULL;
        const char *last = file_id ? strrchr(file_id, ':') : NULL;
        if (!last)
            continue;
        pid_t pid = (pid_t)strtol(word, NULL, 10);
        if (!waiting)
            holder = pid;
        else if ((pid == waiter || pid < 0) && strtoull(last + 1, NULL, 10) == inode)
            found = holder;
    }
    fclose(file);
    return found;
}

void descriptor_add_lock_holder(struct job *job, int fd)
{
    char path[64];
    struct statx status;
    pid_t pid = job->name && stat_descriptor(job, fd, path, &status)
                    ? find_lock_holder(job->pid, status.stx_ino)
                    : 0;
    if (pid <= 0)
        return;
    /* flock records who took the lock, and a child that inherited the file may be what keeps it. */
    name_process(pid, job->peer_name);
    job->detail.resource.peer = (struct related_task){.task = task_of_process(pid),
                                                      .role = ROLE_HOLDS,
                                                      .certain = true,
                                                      .gone = getpgid(pid) < 0};
}
