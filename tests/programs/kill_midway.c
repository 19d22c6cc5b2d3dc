/* Preloaded, it kills the process VICTIM just before the main thread's call to the kernel whose
 * number is KILL_AT, and waits until it is a zombie or, with REAPED=1, gone. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#undef _FILE_OFFSET_BITS

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long setting(const char *name)
{
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : 0;
}

static bool has_ended(pid_t pid)
{
    char text[4096] = "";
    snprintf(text, sizeof text, "/proc/%d/status", pid);
    int fd = (int)syscall(SYS_openat, AT_FDCWD, text, O_RDONLY);
    if (fd < 0)
        return true;
    bool zombie = read(fd, text, sizeof text - 1) > 0 && strstr(text, "(zombie)") &&
                  strstr(text, "Threads:\t1\n");
    close(fd);
    return zombie && !setting("REAPED");
}

/* A forked helper inherits the count, and its calls would kill the victim ahead of time. */
static pid_t main_thread;

__attribute__((constructor)) static void note_main_thread(void)
{
    main_thread = getpid();
}

static void count_call(void)
{
    static long calls;
    pid_t victim = (pid_t)setting("VICTIM");
    if (gettid() != main_thread || ++calls != setting("KILL_AT") || victim <= 0)
        return;
    int before = errno;
    kill(victim, SIGKILL);
    while (!has_ended(victim))
        usleep(100);
    errno = before;
}

int openat64(int dir, const char *path, int flags, ...)
{
    count_call();
    return (int)syscall(SYS_openat, dir, path, flags, 0600);
}

int open64(const char *path, int flags, ...)
{
    return openat64(AT_FDCWD, path, flags);
}

ssize_t pread64(int fd, void *buffer, size_t size, off64_t offset)
{
    count_call();
    return syscall(SYS_pread64, fd, buffer, size, offset);
}

int fstat64(int fd, struct stat64 *status)
{
    count_call();
    return (int)syscall(SYS_fstat, fd, status);
}

int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
    count_call();
    struct timespec left = timeout ? *timeout : (struct timespec){0};
    return (int)syscall(SYS_ppoll, fds, count, timeout ? &left : NULL, mask, _NSIG / 8);
}
