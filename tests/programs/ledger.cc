// Three threads wait in post_entry, within inlined calls, for a mutex that main holds.
// Given a user id, it first drops its privileges, as a server does.
#include <cstdio>
#include <cstdlib>
#include <grp.h>
#include <mutex>
#include <pthread.h>
#include <unistd.h>

std::mutex ledger;
long entries;

__attribute__((noinline)) void post_entry()
{
    std::lock_guard<std::mutex> guard(ledger); // the wait
    entries++;
}

static void *serve(void *)
{
    for (;;)
        post_entry();
}

int main(int argc, char **argv)
{
    const gid_t staff = 61010;
    int id = argc > 1 ? atoi(argv[1]) : 0;
    if (id && (setgroups(1, &staff) || setgid(id) || setuid(id)))
        return 1;
    ledger.lock();
    pthread_t thread;
    for (int i = 0; i < 3; i++)
        pthread_create(&thread, nullptr, serve, nullptr);
    puts("ready");
    fflush(stdout);
    pause();
}
