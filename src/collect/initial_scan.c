/* A thread's first reading opens its files, and takes some 40 microseconds. The first screen waits
 * for it, so a second thread reads half of a large process. */
#include "initial_scan.h"

#include "threadtop/base/thread.h"

enum {
    MIN_PARALLEL_THREADS = 2000,
    SERIAL_THREADS = 16, /* read first, so that a denial is known before the work is split */
};

struct chunk {
    struct task **tasks;
    size_t count;
    struct task_dir *dir;
};

static void *poll_chunk(void *argument)
{
    const struct chunk *chunk = argument;
    for (size_t i = 0; i < chunk->count; i++)
        task_poll(chunk->tasks[i], chunk->dir, false);
    return NULL;
}

void initial_scan(struct task **tasks, size_t count, struct task_dir *dir)
{
    size_t first = count < MIN_PARALLEL_THREADS ? count : SERIAL_THREADS;
    poll_chunk(&(struct chunk){tasks, first, dir});
    if (first == count)
        return;

    /* The helper gets its own copy of all the state that a reading changes. */
    struct reader *reader = dir->reader, other_reader = *reader;
    struct task_dir other_dir = *dir;
    other_dir.reader = &other_reader;
    other_reader.symbols = (struct strings){0};
    other_reader.spare_fds /= 2;
    reader->spare_fds -= other_reader.spare_fds;

    size_t half = (count - first) / 2;
    struct chunk other = {tasks + count - half, half, &other_dir};
    pthread_t helper;
    bool helped = thread_start(&helper, poll_chunk, &other) == 0;
    poll_chunk(&(struct chunk){tasks + first, count - first - half, dir});
    if (helped)
        pthread_join(helper, NULL);
    else
        poll_chunk(&other);

    for (size_t i = 0; i < half; i++)
        other.tasks[i]->seen.wchan = strings_keep(&reader->symbols, other.tasks[i]->seen.wchan);
    reader->spare_fds += other_reader.spare_fds;
    strings_free(&other_reader.symbols);
}
