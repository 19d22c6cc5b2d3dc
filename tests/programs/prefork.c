/* Usage: prefork accept|work. Six children serve requests of 20 ms, and share a file lock.
 *
 *   accept   the lock covers accept(), and two clients keep two children busy
 *   work     the lock covers the work, and five clients queue for it */
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void serve(int listener, bool locks_accept)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    int lock = open("server.lock", O_RDWR | O_CREAT, 0600);
    for (char request[64];;) {
        if (locks_accept)
            flock(lock, LOCK_EX);
        int client = accept(listener, NULL, NULL);
        flock(lock, LOCK_UN);
        ssize_t len = read(client, request, sizeof request);
        if (!locks_accept)
            flock(lock, LOCK_EX);
        usleep(20000);
        flock(lock, LOCK_UN);
        if (len > 0)
            send(client, request, (size_t)len, MSG_NOSIGNAL);
        close(client);
    }
}

/* It is an orphan, so that it is not watched. It ends when the server does. */
static void start_client(int listener, const struct sockaddr_in *address)
{
    if (fork()) {
        wait(NULL);
        return;
    }
    if (fork())
        _exit(0);
    close(listener);
    for (char text[32] = "request";;) {
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        if (connect(fd, (const struct sockaddr *)address, sizeof *address) ||
            write(fd, text, sizeof text) <= 0 || read(fd, text, sizeof text) <= 0)
            _exit(0);
        close(fd);
    }
}

int main(int argc, char **argv)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (argc != 2 || bind(listener, (struct sockaddr *)&address, sizeof address) ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) ||
        listen(listener, 16))
        return 2;
    bool locks_accept = strcmp(argv[1], "accept") == 0;
    for (int i = 0; i < (locks_accept ? 2 : 5); i++)
        start_client(listener, &address);
    for (int i = 0; i < 6; i++)
        if (!fork())
            serve(listener, locks_accept);
    usleep(300000);
    puts("ready");
    fflush(stdout);
    wait(NULL);
    return 0;
}
