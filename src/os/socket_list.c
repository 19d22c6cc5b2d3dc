#include "threadtop/os/socket_list.h"

#include "socket_table.h"
#include "threadtop/base/file.h"
#include "threadtop/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define LINK_PREFIX "socket:["

enum { LINK_SIZE = 32 };

/* 0 if the link is not that of a socket. */
static uint64_t inode_of_link(const char *link)
{
    size_t len = strlen(LINK_PREFIX);
    return strncmp(link, LINK_PREFIX, len) == 0 ? strtoull(link + len, NULL, 10) : 0;
}

static int compare_inodes(const void *a, const void *b)
{
    return ORDER(((const struct socket_fd *)a)->inode, ((const struct socket_fd *)b)->inode);
}

static void remove_duplicates(socket_fd_list *sockets)
{
    VEC_SORT(*sockets, compare_inodes);
    size_t kept = 0;
    VEC_EACH (socket, *sockets)
        if (!kept || sockets->at[kept - 1].inode != socket->inode)
            sockets->at[kept++] = *socket;
    sockets->len = kept;
}

/* It reads the links and does not follow them, since a file's mount may not answer. */
bool socket_list_read(pid_t pid, socket_fd_list *sockets)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    sockets->len = 0;
    DIR *listing = opendir(path);
    if (!listing)
        return false;
    bool permitted = true;
    for (struct dirent *entry; permitted && (entry = readdir(listing));) {
        char link[LINK_SIZE] = "";
        if (*entry->d_name == '.')
            continue;
        if (readlinkat(dirfd(listing), entry->d_name, link, sizeof link - 1) < 0)
            permitted = errno != EACCES;
        else if (inode_of_link(link))
            VEC_PUSH(*sockets, (struct socket_fd){.inode = inode_of_link(link),
                                                  .fd = (int)strtol(entry->d_name, NULL, 10)});
    }
    closedir(listing);
    remove_duplicates(sockets);
    return permitted;
}

/* The soft limit; 0 if it cannot be read. prlimit() would take more privilege. */
static long descriptor_limit(pid_t pid)
{
    static const char label[] = "Max open files";
    char limits[2048];
    file_read(limits, sizeof limits, "/proc/%d/limits", pid);
    const char *line = strstr(limits, label);
    return line ? strtol(line + strlen(label), NULL, 10) : 0;
}

/* The kernel gives out the lowest free number, so a search from the top usually ends at once. */
bool socket_list_has_no_room(pid_t pid)
{
    long limit = descriptor_limit(pid);
    for (long fd = limit - 1; fd >= 0; fd--) {
        char path[64], link;
        snprintf(path, sizeof path, "/proc/%d/fd/%ld", pid, fd);
        if (readlink(path, &link, 1) < 0)
            return false;
    }
    return limit > 0;
}

/* The number may have been reused for a file, whose mount may not answer getxattr(). So the object
 * is pinned and checked first. O_PATH does not open it, and does not keep a socket open. */
bool socket_protocol_name(const char *path, uint64_t inode, char name[PROTOCOL_NAME_SIZE])
{
    memset(name, 0, PROTOCOL_NAME_SIZE);
    int pinned = open(path, O_PATH | O_CLOEXEC);
    if (pinned < 0)
        return false;
    char own_path[64], link[LINK_SIZE] = "";
    snprintf(own_path, sizeof own_path, "/proc/self/fd/%d", pinned);
    bool found = readlink(own_path, link, sizeof link - 1) > 0 && inode_of_link(link) == inode &&
                 getxattr(own_path, "system.sockprotoname", name, PROTOCOL_NAME_SIZE - 1) > 0;
    close(pinned);
    return found;
}

enum socket_protocol socket_protocol_of(pid_t pid, struct socket_fd socket)
{
    char path[64], name[PROTOCOL_NAME_SIZE];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, socket.fd);
    if (!socket_protocol_name(path, socket.inode, name))
        return PROTOCOL_UNKNOWN;
    if (text_listed("TCP TCPv6 MPTCP MPTCPv6", name))
        return PROTOCOL_TCP;
    return text_listed("UNIX*", name) ? PROTOCOL_UNIX : PROTOCOL_OTHER;
}

void socket_list_tcp(pid_t pid, tcp_visitor *visit, void *context)
{
    for (int ipv6 = 0; ipv6 <= 1; ipv6++) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/net/%s", pid, ipv6 ? "tcp6" : "tcp");
        FILE *file = fopen(path, "re");
        if (!file)
            continue;
        socket_table_scan(file, ipv6, visit, context);
        fclose(file);
    }
}

uint64_t socket_namespace_of(pid_t pid, pid_t tid)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/task/%d/ns/net", pid, tid);
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

unsigned socket_first_ephemeral(void)
{
    char range[32];
    file_read(range, sizeof range, "/proc/sys/net/ipv4/ip_local_port_range");
    return (unsigned)strtoul(range, NULL, 10);
}
