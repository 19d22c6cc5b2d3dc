#include "threadtop/os/target_files.h"

#include "threadtop/base/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* "Uid:" and "Gid:" list the real, effective, saved and file system id. */
static unsigned file_system_id(char *ids)
{
    unsigned long id = 0;
    for (int i = 0; i < 4; i++)
        id = strtoul(ids, &ids, 10);
    return (unsigned)id;
}

static bool parse_groups(const char *text, struct credentials *credentials)
{
    for (char *end = NULL;; text = end) {
        gid_t group = (gid_t)strtoul(text, &end, 10);
        if (end == text)
            return true;
        if (credentials->group_count == MAX_GROUPS)
            return false;
        credentials->groups[credentials->group_count++] = group;
    }
}

static bool read_credentials(pid_t pid, pid_t tid, struct credentials *credentials)
{
    enum { UID = 1, GID = 2, GROUPS = 4, CAPABILITIES = 8, ALL = 15 };
    char path[64], *line = NULL;
    snprintf(path, sizeof path, "/proc/%d/task/%d/status", pid, tid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    unsigned found = 0;
    for (size_t size = 0; found != ALL && getline(&line, &size, file) > 0;) {
        const char *value = NULL;
        if ((value = file_field(line, "Uid:"))) {
            credentials->uid = file_system_id((char *)value);
            found |= UID;
        } else if ((value = file_field(line, "Gid:"))) {
            credentials->gid = file_system_id((char *)value);
            found |= GID;
        } else if ((value = file_field(line, "Groups:"))) {
            found |= parse_groups(value, credentials) ? GROUPS : 0;
        } else if ((value = file_field(line, "CapEff:"))) {
            credentials->capabilities = strtoull(value, NULL, 16);
            found |= CAPABILITIES;
        }
    }
    free(line);
    fclose(file);
    return found == ALL;
}

/* Whether a link in /proc reads the same for the process as for us. This cannot block on a mount.
 */
static bool has_same_link(pid_t pid, pid_t tid, const char *name)
{
    char path[64], theirs[64] = "", ours[64] = "";
    snprintf(path, sizeof path, "/proc/self/%s", name);
    if (readlink(path, ours, sizeof ours - 1) < 0)
        return true; /* the kernel has no such namespaces */
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
    return readlink(path, theirs, sizeof theirs - 1) > 0 && strcmp(ours, theirs) == 0;
}

static bool read_access(struct target *target, pid_t tid)
{
    pid_t pid = target->pid;
    target->in_our_root = has_same_link(pid, tid, "ns/mnt") && has_same_link(pid, tid, "root");
    target->credentials = (struct credentials){0};
    if (!read_credentials(pid, tid, &target->credentials))
        return false;
    /* Capabilities in another user namespace do not apply in ours. The namespace is checked
     * after the capabilities, because a process gains them by entering it. */
    if (!has_same_link(pid, tid, "ns/user"))
        target->credentials.capabilities = 0;
    return true;
}

/* The thread may have exited since its mappings were read. */
void target_read_access(struct target *target)
{
    target->has_credentials = read_access(target, target->tid) || read_access(target, target->pid);
}

const char *target_own_path(const struct target *target, const char *path)
{
    char link[64], root[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%d/task/%d/root", target->pid, target->tid);
    ssize_t len = readlink(link, root, sizeof root);
    bool inside = len > 1 && strncmp(path, root, (size_t)len) == 0 && path[len] == '/';
    return inside ? path + len : path;
}

/* `start` is "/", or an entry of the process's directory in /proc. */
static void open_as_target(const struct target *target, const char *start, const char *path,
                           struct file_request *request, struct opened_file *file)
{
    *file = (struct opened_file){.status = FILE_UNAVAILABLE, .fd = -1};
    if (!target->has_credentials ||
        snprintf(request->path, sizeof request->path, "%s", path) >= PATH_MAX)
        return;
    /* /proc/TID is there for any thread, and unlike /proc/PID/task/TID it has map_files. */
    if (*start == '/')
        snprintf(request->start, sizeof request->start, "%s", start);
    else
        snprintf(request->start, sizeof request->start, "/proc/%d/%s", target->tid, start);
    request->restricted = true;
    request->credentials = target->credentials;
    file_helper_open(request, file);
}

/* map_files needs root. A path may lead to a newer file, or to a different one in our own mount
 * namespace, so those routes check the inode. */
void target_open_mapped(const struct target *target, const struct mapping *mapping,
                        enum file_copy copy, uint64_t limit, struct opened_file *file)
{
    char entry[48];
    snprintf(entry, sizeof entry, "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    const struct {
        const char *start, *path;
        uint64_t inode;
    } routes[] = {
        {entry, "", 0},
        {"root", target_own_path(target, mapping->path), mapping->inode},
        {"/", mapping->path, mapping->inode},
        {"exe", "", mapping->inode},
    };
    ARRAY_EACH (route, routes) {
        struct file_request request = {
            .inode = route->inode, .device = mapping->device, .copy = copy, .copy_limit = limit};
        open_as_target(target, route->start, route->path, &request, file);
        if (file->status != FILE_UNAVAILABLE)
            return;
    }
}

void target_open_executable(const struct target *target, enum file_copy copy, uint64_t limit,
                            struct opened_file *file)
{
    struct file_request request = {.copy = copy, .copy_limit = limit};
    open_as_target(target, "exe", "", &request, file);
}

void target_open_path(const struct target *target, const char *path, uint64_t limit,
                      struct opened_file *file)
{
    struct file_request request = {.copy = COPY_ALL, .copy_limit = limit};
    open_as_target(target, target->in_our_root ? "/" : "root", path, &request, file);
}

void host_open_debug_path(const char *path, uint64_t limit, struct opened_file *file)
{
    struct file_request request = {.start = "/", .copy = COPY_ALL, .copy_limit = limit};
    *file = (struct opened_file){.status = FILE_UNAVAILABLE, .fd = -1};
    if (strncmp(path, DEBUG_DIR "/", strlen(DEBUG_DIR "/")) == 0 && !strstr(path, "/..") &&
        snprintf(request.path, sizeof request.path, "%s", path) < PATH_MAX)
        file_helper_open(&request, file);
}
