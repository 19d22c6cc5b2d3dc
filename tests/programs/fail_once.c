/* A stand-in for threadtop. It triggers the fault that FAULT names and creates the file MARK,
 * unless that file exists already. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int *volatile block;

static void *clear_block(void *unused)
{
    block = NULL;
    return NULL;
}

int main(void)
{
    const char *fault = getenv("FAULT"), *mark = getenv("MARK");
    if (!fault || !mark || (open(mark, O_CREAT | O_EXCL, 0600) < 0 && errno == EEXIST))
        return 0;
    if (strcmp(fault, "abort") == 0)
        abort();
    volatile int largest = INT_MAX;
    if (strcmp(fault, "overflow") == 0)
        return largest + 1;
    /* A stale copy of the last pointer may stay in a register, so leak several. */
    for (int i = 0; i < 10 && strcmp(fault, "leak") == 0; i++)
        block = malloc(sizeof *block);
    pthread_t thread;
    if (strcmp(fault, "race") == 0 && pthread_create(&thread, NULL, clear_block, NULL) == 0) {
        /* Nothing orders the two writes, however long this waits. */
        usleep(100000);
        clear_block(NULL);
        pthread_join(thread, NULL);
    }
    if (strcmp(fault, "freed") == 0) {
        block = malloc(sizeof *block);
        free(block);
        return *block; /* NOLINT(clang-analyzer-unix.Malloc): this is the fault */
    }
    return 0;
}
