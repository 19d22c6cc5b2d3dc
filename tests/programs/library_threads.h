/* For the programs that block one named thread in each wait of a library. */
#pragma once

#include <cstdio>
#include <pthread.h>
#include <thread>
#include <unistd.h>

template <typename Function> static void start(const char *name, Function function)
{
    std::thread([=] {
        pthread_setname_np(pthread_self(), name);
        function();
    }).detach();
}

[[noreturn]] static void rest()
{
    for (;;)
        pause();
}

[[noreturn]] static void ready()
{
    puts("ready");
    fflush(stdout);
    rest();
}
