/* Usage: forwarder answering|stuck|leaking. A TCP proxy with a thread for each direction of each
 * connection. Its clients and its backend are child processes. */
#include <arpa/inet.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { CLIENTS = 4, MESSAGE = 100 };

static int listen_at(struct sockaddr_in *address)
{
    *address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(fd, (struct sockaddr *)address, sizeof *address) || listen(fd, 64))
        abort();
    getsockname(fd, (struct sockaddr *)address, &(socklen_t){sizeof *address});
    return fd;
}

static int connect_to(const struct sockaddr_in *address)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(fd, (const struct sockaddr *)address, sizeof *address))
        abort();
    return fd;
}

/* Returns 0 in the child, which ends with its parent. */
static pid_t start_child(void)
{
    pid_t pid = fork();
    if (!pid)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return pid;
}

static void answer(int fd, int answers)
{
    for (char data[MESSAGE]; read(fd, data, sizeof data) > 0 && answers--;)
        if (usleep(5000) || write(fd, data, sizeof data) < 0)
            break;
    pause();
}

static void ask(int fd)
{
    for (char data[MESSAGE] = ""; write(fd, data, sizeof data) > 0; usleep(400000))
        if (read(fd, data, sizeof data) <= 0)
            break;
    pause();
}

static void *relay(void *ends)
{
    const int *fds = ends;
    char data[MESSAGE];
    for (ssize_t len; (len = read(fds[0], data, sizeof data)) > 0;)
        if (write(fds[1], data, (size_t)len) < 0)
            break;
    return NULL;
}

static void forward(int client, int backend)
{
    for (int back = 0; back <= 1; back++) {
        int *ends = malloc(2 * sizeof *ends);
        ends[back] = client;
        ends[!back] = backend;
        pthread_create(&(pthread_t){0}, NULL, relay, ends);
    }
}

static void use_up_descriptors(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32});
    while (dup(STDOUT_FILENO) >= 0)
        continue;
}

static void *announce(void *unused)
{
    sleep(2);
    puts("ready");
    fflush(stdout);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    struct sockaddr_in back, front;
    int backend = listen_at(&back);
    for (int i = 0; i < CLIENTS; i++)
        if (!start_child())
            answer(accept(backend, NULL, NULL), strcmp(argv[1], "stuck") == 0 ? 1 : -1);
    close(backend);
    int listener = listen_at(&front);
    for (int i = 0; i < CLIENTS; i++)
        if (!start_child())
            ask(connect_to(&front));
    if (strcmp(argv[1], "leaking") == 0)
        use_up_descriptors();
    pthread_create(&(pthread_t){0}, NULL, announce, NULL);
    for (;;) {
        int client = accept(listener, NULL, NULL);
        if (client >= 0)
            forward(client, connect_to(&back));
        else
            usleep(100000);
    }
}
