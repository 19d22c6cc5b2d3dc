/* Preloaded, it makes the kernel look as if it lacked what KERNEL_WITHOUT names. Without wchan,
 * kernel stacks are denied too, as they are to all but root, unless KERNEL_STACKS is set. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#undef _FILE_OFFSET_BITS

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool lacks(const char *what)
{
    const char *without = getenv("KERNEL_WITHOUT");
    return without && strcmp(what, without) == 0;
}

long syscall(long number, ...)
{
    if (number == SYS_perf_event_open && lacks("perf")) {
        errno = EACCES;
        return -1;
    }
    long arguments[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return real(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                arguments[5]);
}

int socket(int domain, int type, int protocol)
{
    if (domain == AF_NETLINK && lacks("sock_diag")) {
        errno = EPROTONOSUPPORT;
        return -1;
    }
    return (int)syscall(SYS_socket, domain, type, protocol);
}

int openat64(int dir, const char *path, int flags, ...)
{
    if (lacks("wchan") && strcmp(basename(path), "stack") == 0 && !getenv("KERNEL_STACKS")) {
        errno = EACCES;
        return -1;
    }
    if (!lacks(basename(path)))
        return (int)syscall(SYS_openat, dir, path, flags, 0600);
    if (!lacks("wchan")) {
        errno = ENOENT;
        return -1;
    }
    int fd = memfd_create("wchan", MFD_CLOEXEC);
    return write(fd, "0", 1) == 1 ? fd : -1;
}

int open64(const char *path, int flags, ...)
{
    return openat64(AT_FDCWD, path, flags);
}
