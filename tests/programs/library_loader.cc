/* Waits in the dynamic loader. The argument is a library whose constructor never returns. */
#include "library_threads.h"

#include <dlfcn.h>
#include <semaphore.h>

#ifdef LIBRARY
extern sem_t in_constructor;

__attribute__((constructor)) static void construct()
{
    sem_post(&in_constructor);
    for (;;)
        sleep(1000);
}
#else
sem_t in_constructor;

int main(int, char **argv)
{
    sem_init(&in_constructor, 0, 0);
    start("constructor", [=] { dlopen(argv[1], RTLD_NOW); });
    sem_wait(&in_constructor);
    start("dlopen", [] { dlopen("libm.so.6", RTLD_NOW); });
    start("dlsym", [] { dlsym(RTLD_DEFAULT, "puts"); });
    ready();
}
#endif
