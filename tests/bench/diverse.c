/* Usage: diverse THREADS. No two threads are alike: up to 4,096 stacks, a name for every three, a
 * held mutex for every twenty, and one in fifty that keeps waking. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEPTH = 6, STACK_SIZE = 64 * 1024, MAX_THREADS = 20000 };

static pthread_mutex_t locks[MAX_THREADS / 20];
static int indexes[MAX_THREADS];
static volatile int returns; /* keeps calls from becoming jumps */

static void descend(int index, int path, int depth);

#define STEP(name)                                                                                 \
    __attribute__((noinline)) static void name(int index, int path, int depth)                     \
    {                                                                                              \
        descend(index, path, depth);                                                               \
        returns += __LINE__;                                                                       \
    }
STEP(parse)
STEP(plan)
STEP(fetch)
STEP(merge)

static void descend(int index, int path, int depth)
{
    static void (*const steps[])(int, int, int) = {parse, plan, fetch, merge};
    if (depth) {
        steps[path % 4](index, path / 4, depth - 1);
        return;
    }
    if (index % 20 < 4)
        pthread_mutex_lock(&locks[index / 20]);
    for (;;)
        usleep(index % 50 == 49 ? 20000 : 900000000);
}

static void *run(void *argument)
{
    int index = *(int *)argument, group = index / 3;
    char name[16];
    snprintf(name, sizeof name, "%c%c%c-%d", 'a' + group % 26, 'a' + group / 26 % 26,
             'a' + group / 676 % 26, index % 3);
    pthread_setname_np(pthread_self(), name);
    descend(index, index, DEPTH);
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MAX_THREADS)
        return 2;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    for (int i = 0; i < count; i++) {
        pthread_t thread;
        indexes[i] = i;
        if (pthread_create(&thread, &attributes, run, &indexes[i]))
            return 1;
    }
    puts("ready");
    fflush(stdout);
    pause();
}
