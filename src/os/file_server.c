#include "file_server.h"

#include "threadtop/base/map.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define ZFS_MAGIC 0x2fc12fc1
#define BCACHEFS_MAGIC 0xca451a4e

enum { SOCKET = 0, MAX_PATH_STEPS = 1024 };

struct server {
    pid_t parent;
    struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3]; /* our own */
    struct server_request request;
    struct opened_file answer;
    dev_t device; /* the last one reported */
};

/* A change of credentials clears the parent-death signal, so this follows each. */
static void die_with_parent(const struct server *server)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != server->parent)
        _exit(0);
}

static bool set_capabilities(const struct server *server, uint64_t wanted)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct data[] = {server->capabilities[0], server->capabilities[1]};
    data[0].effective &= (uint32_t)wanted;
    data[1].effective &= (uint32_t)(wanted >> 32);
    return syscall(SYS_capset, &header, data) == 0;
}

/* Only the file system ids change, so that the user cannot signal or trace the helper. Without the
 * privilege to change groups, our own groups are accepted for a process of our own user. */
static bool assume_credentials(const struct server *server, const struct credentials *user)
{
    const uint64_t file_capabilities = 1U << CAP_DAC_OVERRIDE | 1U << CAP_DAC_READ_SEARCH;
    bool has_groups = syscall(SYS_setgroups, user->group_count, user->groups) == 0;
    setfsgid(user->gid);
    setfsuid(user->uid);
    /* These two report no errors. Given an invalid id, they return the present one. */
    has_groups &= (gid_t)setfsgid((gid_t)-1) == user->gid;
    bool done = (uid_t)setfsuid((uid_t)-1) == user->uid && (has_groups || user->uid == getuid()) &&
                set_capabilities(server, user->capabilities & file_capabilities);
    die_with_parent(server);
    return done;
}

static void restore_credentials(const struct server *server)
{
    setfsuid(geteuid());
    setfsgid(getegid());
    set_capabilities(server, UINT64_MAX);
    syscall(SYS_setgroups, 0, NULL);
    die_with_parent(server);
}

static void report_progress(void *context)
{
    const struct server *server = context;
    struct server_progress progress = {server->device};
    if (send(SOCKET, &progress, sizeof progress, MSG_NOSIGNAL) < 0)
        _exit(0);
}

/* False if the file system is known to be stalled. */
static bool enter_device(struct server *server, dev_t device)
{
    ARRAY_EACH (stalled, server->request.stalled) {
        if (device && *stalled == device) {
            server->answer.status = FILE_STALLED;
            return false;
        }
    }
    if (device != server->device) {
        server->device = device;
        report_progress(server);
    }
    return true;
}

/* An O_PATH descriptor, or -1. That does not open the file, so a FIFO or a device is not touched;
 * and AT_STATX_DONT_SYNC gives its file system without a request to the server. */
static int open_path_component(struct server *server, int directory, const char *name, int flags)
{
    int fd = openat(directory, name, O_PATH | flags);
    struct statx status;
    if (fd < 0 || statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status) ||
        enter_device(server, makedev(status.stx_dev_major, status.stx_dev_minor)))
        return fd;
    close(fd);
    return -1;
}

static bool join(char path[PATH_MAX], const char *first, const char *second)
{
    char joined[PATH_MAX];
    if (snprintf(joined, sizeof joined, "%s/%s", first, second) >= PATH_MAX)
        return false;
    memcpy(path, joined, strlen(joined) + 1);
    return true;
}

/* Resolves the request's path as if `root` were "/", and returns an O_PATH descriptor or -1. The
 * kernel is given one name at a time, and never follows a link or "..": those rewrite the path,
 * and the walk starts again. openat2 would not tell which file system a walk stalls on. */
static int resolve(struct server *server, int root)
{
    char *rest = server->request.file.path, *done = server->answer.path;
    int at = dup(root);
    for (int step = 0; at >= 0 && step < MAX_PATH_STEPS; step++) {
        char name[PATH_MAX], link[PATH_MAX] = "";
        const char *start = rest + strspn(rest, "/"), *end = strchrnul(start, '/');
        if (!*start)
            return at;
        *(char *)mempcpy(name, start, (size_t)(end - start)) = '\0';
        memmove(rest, end, strlen(end) + 1);
        if (strcmp(name, ".") == 0)
            continue;
        bool up = strcmp(name, "..") == 0;
        int next = up ? dup(root) : open_path_component(server, at, name, O_NOFOLLOW);
        close(at);
        at = next;
        if (!up && readlinkat(at, "", link, sizeof link - 1) <= 0) {
            if (!join(done, done, name))
                break;
            continue;
        }
        if (up && *done)
            *strrchr(done, '/') = '\0';
        if (!join(rest, link, rest) || (*link != '/' && !join(rest, done, rest)))
            break;
        *done = '\0';
        close(at);
        at = dup(root);
    }
    if (at >= 0)
        close(at);
    return -1;
}

/* Whether the file is on a local file system, as opposed to FUSE or a network one. */
static bool is_local(int fd)
{
    static const uint32_t types[] = {
        EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,    F2FS_SUPER_MAGIC, ZFS_MAGIC,
        BCACHEFS_MAGIC,   SQUASHFS_MAGIC,  EROFS_SUPER_MAGIC_V1, TMPFS_MAGIC,      RAMFS_MAGIC,
    };
    struct statfs status;
    if (fstatfs(fd, &status))
        return false;
    ARRAY_EACH (type, types)
        if ((uint32_t)status.f_type == *type)
            return true;
    /* An overlay passes FIEMAP to the layer that has the file, and FUSE and NFS do not have it. */
    return status.f_type == OVERLAYFS_SUPER_MAGIC &&
           ioctl(fd, FS_IOC_FIEMAP, &(struct fiemap){.fm_length = 1}) == 0;
}

/* Opening through /proc/self/fd checks the permissions of the very inode that was examined. */
static void open_found(struct server *server, int found)
{
    const struct file_request *request = &server->request.file;
    struct opened_file *answer = &server->answer;
    struct stat status;
    if (fstat(found, &status) || !S_ISREG(status.st_mode) || !status.st_size ||
        (request->inode && status.st_ino != request->inode))
        return;
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", found);
    int fd = open(path, O_RDONLY | O_NONBLOCK); /* which does not wait for a lease */
    if (fd < 0)
        return;
    answer->size = (uint64_t)status.st_size;
    const uint64_t parts[] = {status.st_dev, status.st_ino, answer->size,
                              (uint64_t)status.st_mtim.tv_sec, (uint64_t)status.st_mtim.tv_nsec};
    ARRAY_EACH (part, parts)
        answer->identity = hash_number(answer->identity, *part);
    if (is_local(fd)) {
        answer->status = FILE_OPENED;
        answer->fd = fd;
        return;
    }
    file_copy(fd, request, report_progress, server, answer);
    close(fd);
}

static void serve(struct server *server)
{
    const struct file_request *request = &server->request.file;
    server->answer = (struct opened_file){.status = FILE_UNAVAILABLE, .fd = -1};
    server->device = request->device;
    int start = enter_device(server, request->device)
                    ? open_path_component(server, AT_FDCWD, request->start, 0)
                    : -1;
    if (start < 0)
        return;
    bool permitted = !request->restricted || assume_credentials(server, &request->credentials);
    int found = permitted ? resolve(server, start) : -1;
    if (found >= 0) {
        open_found(server, found);
        close(found);
    }
    close(start);
    if (request->restricted)
        restore_credentials(server);
}

static void send_answer(struct opened_file *answer)
{
    union descriptor_message control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){answer, sizeof *answer}, .msg_iovlen = 1};
    if (answer->fd >= 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof answer->fd);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), &answer->fd, sizeof answer->fd);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    if (sendmsg(SOCKET, &message, MSG_NOSIGNAL) < 0)
        _exit(0);
    if (answer->fd >= 0)
        close(answer->fd);
}

int file_server_run(void *argument)
{
    const struct server_start *start = argument;
    struct server server = {.parent = start->parent};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setpgid(0, 0); /* a SIGSTOP to threadtop's group would raise SIGCHLD */
    if (dup2(start->socket, SOCKET) < 0)
        return EXIT_FAILURE;
    closefrom(SOCKET + 1);
    die_with_parent(&server);
    prctl(PR_SET_NAME, "threadtop-files");
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    if (chdir("/") || syscall(SYS_capget, &header, server.capabilities))
        return EXIT_FAILURE;
    while (recv(SOCKET, &server.request, sizeof server.request, 0) == sizeof server.request) {
        serve(&server);
        send_answer(&server.answer);
    }
    return EXIT_SUCCESS;
}
