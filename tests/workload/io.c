/* Threads that wait on descriptors. Files go in the working directory, and sockets on loopback. */
#include "workload.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/un.h>
#include <unistd.h>

static char block[1 << 16];

static int open_file(const char *name)
{
    return (int)must(open(name, O_RDWR | O_CREAT, 0600), name);
}

static void write_and_sync(int fd)
{
    must(pwrite(fd, block, sizeof block, 0), "write");
    must(fsync(fd), "fsync");
}

static void sync_own_file(int index)
{
    char name[32];
    snprintf(name, sizeof name, "data-%d", index);
    for (int fd = open_file(name);;)
        write_and_sync(fd);
}

static void sync_under_lock(int index)
{
    static pthread_mutex_t wal_lock = PTHREAD_MUTEX_INITIALIZER;
    for (int fd = open_file("wal");;) {
        pthread_mutex_lock(&wal_lock);
        write_and_sync(fd);
        pthread_mutex_unlock(&wal_lock);
    }
}

/* Each has its own descriptor, so they share only the inode's lock. */
static void write_shared_file(int index)
{
    static char large_block[4 << 20];
    for (int fd = open_file("journal");;)
        must(pwrite(fd, large_block, sizeof large_block, 0), "write");
}

/* Starts a process called "peer" that does `job` with `fd` and then nothing. */
static void start_peer(void (*job)(int fd), int fd, int unused_fd)
{
    int done[2];
    must(pipe(done), "pipe");
    if (must(fork(), "fork") == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NAME, "peer");
        close(STDOUT_FILENO);
        close(unused_fd);
        if (job)
            job(fd);
        close(done[1]);
        park();
    }
    close(done[1]);
    must(read(done[0], block, 1), "read");
    close(done[0]);
}

static int full_pipe[2], empty_pipe[2];

static void make_full_pipe(int count)
{
    must(pipe(full_pipe), "pipe");
    start_peer(NULL, 0, full_pipe[1]);
    close(full_pipe[0]);
}

static void write_pipe(int index)
{
    for (;;)
        must(write(full_pipe[1], block, sizeof block), "write");
}

static void make_empty_pipe(int count)
{
    must(pipe(empty_pipe), "pipe");
    start_peer(NULL, 0, empty_pipe[0]);
    close(empty_pipe[1]);
}

static void read_forever(int fd)
{
    for (char byte;;)
        must(read(fd, &byte, 1), "read");
}

static void read_pipe(int index)
{
    read_forever(empty_pipe[0]);
}

static int listen_on_loopback(struct sockaddr_in *address)
{
    int fd = (int)must(socket(AF_INET, SOCK_STREAM, 0), "socket");
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    must(bind(fd, (struct sockaddr *)address, sizeof *address), "bind");
    must(listen(fd, 8), "listen");
    must(getsockname(fd, (struct sockaddr *)address, &(socklen_t){sizeof *address}), "getsockname");
    return fd;
}

/* Returns the end that connected, or the end that was accepted. */
static int connect_to_self(bool accepted)
{
    struct sockaddr_in address;
    int listener = listen_on_loopback(&address);
    int client = (int)must(socket(AF_INET, SOCK_STREAM, 0), "socket");
    must(connect(client, (struct sockaddr *)&address, sizeof address), "connect");
    int server = (int)must(accept(listener, NULL, NULL), "accept");
    return accepted ? server : client;
}

static void read_server(int index)
{
    read_forever(connect_to_self(false));
}

static void poll_server(int index)
{
    for (struct pollfd server = {connect_to_self(false), POLLIN};;)
        poll(&server, 1, -1);
}

static void poll_slow_client(int index)
{
    struct pollfd client = {connect_to_self(true), POLLOUT};
    for (;; poll(&client, 1, -1))
        while (send(client.fd, block, sizeof block, MSG_DONTWAIT) > 0)
            continue;
}

static void read_client(int index)
{
    read_forever(connect_to_self(true));
}

static void read_unix_server(int index)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "socket-%d", index);
    int listener = (int)must(socket(AF_UNIX, SOCK_STREAM, 0), "socket");
    must(bind(listener, (struct sockaddr *)&address, sizeof address), "bind");
    must(listen(listener, 8), "listen");
    int client = (int)must(socket(AF_UNIX, SOCK_STREAM, 0), "socket");
    must(connect(client, (struct sockaddr *)&address, sizeof address), "connect");
    must(accept(listener, NULL, NULL), "accept");
    read_forever(client);
}

static void await_client(int index)
{
    struct sockaddr_in address;
    for (int listener = listen_on_loopback(&address);;)
        close(accept(listener, NULL, NULL));
}

static void await_epoll(int index)
{
    struct epoll_event event;
    for (int fd = (int)must(epoll_create1(0), "epoll_create1");;)
        epoll_wait(fd, &event, 1, 500);
}

static void await_select(int index)
{
    for (;;)
        select(1, &(fd_set){0}, NULL, NULL, &(struct timeval){.tv_sec = 1});
}

static void sleep_on(int index)
{
    for (;;)
        nap(1000);
}

static void take_flock(int unused)
{
    must(flock(open_file("lockfile"), LOCK_EX), "flock");
}

static void take_record_lock(int unused)
{
    must(fcntl(open_file("records"), F_SETLKW, &(struct flock){.l_type = F_WRLCK}), "fcntl");
}

static void start_flock_holder(int count)
{
    start_peer(take_flock, 0, -1);
}

static void start_record_holder(int count)
{
    start_peer(take_record_lock, 0, -1);
}

const struct part io_parts[] = {
    {"fsync", 4, NULL, sync_own_file, "write and fsync a file each"},
    {"wal", 4, NULL, sync_under_lock, "write and fsync one file under a mutex"},
    {"overwrite", 4, NULL, write_shared_file, "write to one file"},
    {"pipefull", 4, make_full_pipe, write_pipe, "write to a pipe that nobody reads"},
    {"pipeempty", 1, make_empty_pipe, read_pipe, "read a pipe that nobody writes"},
    {"tcp", 4, NULL, read_server, "read from a silent server"},
    {"tcppoll", 1, NULL, poll_server, "poll a silent server"},
    {"sendpoll", 1, NULL, poll_slow_client, "polls for room to write to a client"},
    {"unix", 1, NULL, read_unix_server, "read from a silent server on a Unix socket"},
    {"accepted", 2, NULL, read_client, "read from a silent client"},
    {"accept", 1, NULL, await_client, "wait for a connection"},
    {"epoll", 1, NULL, await_epoll, "loop in epoll_wait"},
    {"select", 1, NULL, await_select, "loop in select"},
    {"sleep", 1, NULL, sleep_on, "sleep"},
    {"flock", 4, start_flock_holder, take_flock, "wait for flock"},
    {"fcntl", 1, start_record_holder, take_record_lock, "wait for a record lock"},
    {0},
};
