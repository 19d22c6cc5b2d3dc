/* Starts helper processes, waits for their answers, and keeps track of those that stall. */
#include "file_server.h"
#include "threadtop/base/file.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* The timeout is counted in polls, so that time spent stopped by a signal does not count. */
    POLL_MS = 100,
    TIMEOUT_POLLS = 5,
    MAX_DOUBLINGS = 4, /* of the timeout, one for each stalled helper that has returned */
    MAX_HELPERS = 32,
    STACK_SIZE = 1 << 20,
};

struct helper {
    pid_t pid; /* 0 in a free entry */
    bool stalled;
    dev_t device; /* that it stalled on */
};

/* Children belong to the whole process, so this list does too. */
static struct {
    pthread_mutex_t lock;
    struct helper helpers[MAX_HELPERS];
    unsigned recoveries;
} children = {PTHREAD_MUTEX_INITIALIZER};

static __thread struct {
    pid_t pid; /* 0 if this thread has no helper */
    int socket;
} own;

/* With the lock held. */
static void reap_if_ended(struct helper *helper)
{
    if (!helper->pid || waitpid(helper->pid, NULL, WNOHANG | __WALL) == 0)
        return;
    if (helper->stalled)
        children.recoveries++;
    *helper = (struct helper){0};
}

/* Returns how many helpers are stalled, and lists the file systems of as many as fit. */
static size_t list_stalled(dev_t devices[MAX_STALLED_HELPERS], unsigned *recoveries)
{
    size_t count = 0;
    pthread_mutex_lock(&children.lock);
    ARRAY_EACH (helper, children.helpers) {
        if (helper->stalled)
            reap_if_ended(helper);
        if (helper->stalled && count < MAX_STALLED_HELPERS)
            devices[count++] = helper->device;
    }
    *recoveries = children.recoveries;
    pthread_mutex_unlock(&children.lock);
    return count;
}

unsigned file_helper_recoveries(void)
{
    dev_t devices[MAX_STALLED_HELPERS];
    unsigned recoveries = 0;
    list_stalled(devices, &recoveries);
    return recoveries;
}

/* A fork without an exit signal: the child's end raises no SIGCHLD, and a wait for any child does
 * not see it. */
static pid_t fork_server(int socket)
{
    char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return -1;
    struct server_start start = {.socket = socket, .parent = getpid()};
    pid_t pid = clone(file_server_run, stack + STACK_SIZE, 0, &start);
    munmap(stack, STACK_SIZE);
    return pid;
}

/* The lock is held across the fork, so that no thread can see the child before it is listed. */
static bool start_helper(void)
{
    pthread_mutex_lock(&children.lock);
    struct helper *entry = NULL;
    ARRAY_EACH (helper, children.helpers) {
        reap_if_ended(helper);
        entry = helper->pid ? entry : helper;
    }
    int sockets[2];
    if (entry && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) == 0) {
        pid_t pid = fork_server(sockets[1]);
        close(sockets[1]);
        if (pid > 0) {
            entry->pid = pid;
            own.pid = pid;
            own.socket = sockets[0];
        } else {
            close(sockets[0]);
        }
    }
    pthread_mutex_unlock(&children.lock);
    return own.pid != 0;
}

/* The helper exits when it next uses the socket, or is killed when this thread ends. */
static void disconnect(bool stalled, dev_t device)
{
    close(own.socket);
    pthread_mutex_lock(&children.lock);
    ARRAY_EACH (helper, children.helpers) {
        if (helper->pid == own.pid) {
            *helper = (struct helper){.pid = own.pid, .stalled = stalled, .device = device};
            reap_if_ended(helper);
        }
    }
    pthread_mutex_unlock(&children.lock);
    own.pid = 0;
}

void file_helper_stop(void)
{
    if (!own.pid)
        return;
    shutdown(own.socket, SHUT_WR);
    /* Only a hangup shows that it is exiting, and thus that waitid will return. */
    if (poll(&(struct pollfd){.fd = own.socket}, 1, TIMEOUT_POLLS * POLL_MS) > 0)
        waitid(P_PID, (id_t)own.pid, &(siginfo_t){0}, WEXITED | WNOWAIT | __WALL);
    disconnect(false, 0);
}

static bool helper_is_runnable(void)
{
    char text[128];
    file_read(text, sizeof text, "/proc/%d/stat", own.pid);
    return strstr(text, ") R ") != NULL;
}

/* False on a timeout. Time that the helper spends waiting for a CPU does not count. */
static bool await_message(int polls)
{
    while (polls > 0) {
        if (poll(&(struct pollfd){.fd = own.socket, .events = POLLIN}, 1, POLL_MS) > 0)
            return true;
        if (!helper_is_runnable())
            polls--;
    }
    return false;
}

/* Returns the message's length. `fd` is -1 if no descriptor came with it, or none was free. */
static ssize_t receive(void *buffer, size_t size, int *fd)
{
    union descriptor_message control;
    struct msghdr message = {.msg_iov = &(struct iovec){buffer, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t len = recvmsg(own.socket, &message, MSG_CMSG_CLOEXEC);
    *fd = -1;
    if (len > 0 && CMSG_FIRSTHDR(&message) && control.header.cmsg_len == CMSG_LEN(sizeof *fd))
        memcpy(fd, CMSG_DATA(&control.header), sizeof *fd);
    return len;
}

/* A block device that is slow to answer is most likely busy, so it gets the longest timeout. */
static int timeout_polls(dev_t device, unsigned recoveries)
{
    return TIMEOUT_POLLS << (major(device) || recoveries > MAX_DOUBLINGS ? MAX_DOUBLINGS
                                                                         : recoveries);
}

static void await_answer(unsigned recoveries, dev_t device, struct opened_file *file)
{
    while (await_message(timeout_polls(device, recoveries))) {
        union {
            struct server_progress progress;
            struct opened_file file;
        } message;
        int fd = -1;
        ssize_t len = receive(&message, sizeof message, &fd);
        if (len == sizeof message.progress) {
            device = message.progress.device;
            continue;
        }
        if (len != sizeof message.file) {
            file_helper_stop();
        } else if (message.file.status != FILE_OPENED || fd >= 0) {
            *file = message.file;
            file->fd = fd;
        }
        return;
    }
    file->status = FILE_STALLED;
    disconnect(true, device);
}

void file_helper_open(const struct file_request *request, struct opened_file *file)
{
    *file = (struct opened_file){.status = FILE_UNAVAILABLE, .fd = -1};
    struct server_request message = {.file = *request};
    unsigned recoveries = 0;
    if (list_stalled(message.stalled, &recoveries) == MAX_STALLED_HELPERS) {
        file->status = FILE_STALLED;
        return;
    }
    /* The second attempt replaces a helper that has been killed. */
    for (int attempt = 0; attempt < 2 && (own.pid || start_helper()); attempt++) {
        if (send(own.socket, &message, sizeof message, MSG_NOSIGNAL) > 0) {
            await_answer(recoveries, request->device, file);
            return;
        }
        file_helper_stop();
    }
}
